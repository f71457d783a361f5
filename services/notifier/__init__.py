"""The notifier: decides who is invited, records it, and delivers it."""
