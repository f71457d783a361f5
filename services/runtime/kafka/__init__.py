"""The Kafka runtime: each service in a Faust consumer group."""
