"""GitHub Discussions: its webhooks."""
