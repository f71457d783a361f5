"""What a service is, and how a worker hosts it for many communities and checkpoints its model."""
