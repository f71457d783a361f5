"""Real servers, askwho's own processes, and a forum's events, for tests to use."""
