"""The simulated community of the demo and the tests."""
