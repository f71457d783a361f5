"""The fault run: kill things, then let an independent verifier compare input with output."""
