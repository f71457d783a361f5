"""The embedded runtime: every service in one process, with no broker."""
