"""Discourse: its API, saved topics, its webhooks and private messages."""
