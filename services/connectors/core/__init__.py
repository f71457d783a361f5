"""What connectors share: building events, counting rows, and notes between requests."""
