"""What the rankers other than HER are built from."""
