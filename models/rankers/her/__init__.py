"""HER, the default ranker. docs/ranking.md explains it."""
