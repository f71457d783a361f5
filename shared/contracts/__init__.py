"""The messages that askwho takes in, passes between its services, and publishes."""
