"""Delivery outside Kafka: the outbox relay, and a module for each channel."""
