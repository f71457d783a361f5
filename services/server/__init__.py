"""A serving process: a runtime, its HTTP port and its background tasks."""
