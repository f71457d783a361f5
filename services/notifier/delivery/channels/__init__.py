"""One module for each delivery channel."""
