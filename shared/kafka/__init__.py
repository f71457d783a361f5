"""Kafka's topics, the connection settings, and the public client."""
