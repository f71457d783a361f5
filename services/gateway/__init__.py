"""The gateway: the HTTP API, the webhooks' endpoints and the console."""
