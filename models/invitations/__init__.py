"""Who is invited: eligibility, prices, allocation and reasons. The time is passed in."""
