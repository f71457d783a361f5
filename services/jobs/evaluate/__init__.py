"""`askwho evaluate`: compares rankers on one community's history."""
