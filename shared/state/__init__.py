"""The current state of a thread and of a person, folded from their events."""
