"""Simulates a community, for the demo and the tests."""
