"""Reads folders, archives, compressed files and askwho's own event files."""
