"""The two ways to drive the services: in one process, or over Kafka."""
