"""What each person has done, as running sums and their latest answers. Needs no torch."""
