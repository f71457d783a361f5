"""What every part of askwho uses: contracts, settings, text, metrics, Kafka and the SQL store."""
