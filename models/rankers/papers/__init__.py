"""The `clusters` and `domains` rankers, each after a published method."""
