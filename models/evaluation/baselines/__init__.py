"""Baselines that are fitted once on a history, for `askwho evaluate` alone."""
