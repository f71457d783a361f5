"""Files, folders and archives, and askwho's own event files."""
