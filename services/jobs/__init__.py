"""Work that a command runs to its end: replay, import, rebuild, backup, evaluate and demo."""
