"""Rankers by answer counts and BM25, and the base classes of all rankers but HER."""
