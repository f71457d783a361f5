"""The state of a thread and of a person, folded from events; and what may be shown to whom."""
