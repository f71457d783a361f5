"""Offline evaluation: temporal splits, ranking metrics and fitted baselines."""
