"""What askwho measures of itself while it serves, for Prometheus and for the console."""
