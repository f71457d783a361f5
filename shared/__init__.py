"""The wire contract, settings, text handling, metrics, the SQL store and the Kafka client."""
