"""The console: its pages, and the endpoints that they read."""
