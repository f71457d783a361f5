"""The ranker interface, the registry, and every ranker that can be served."""
