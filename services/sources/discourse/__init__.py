"""Discourse's topics and posts, alike from files, its API and its webhooks."""
