"""Read-only questions to a deployment: ask, why-not and the holdout report."""
