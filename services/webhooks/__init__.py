"""Live events from Discourse and from GitHub Discussions."""
