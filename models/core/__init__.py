"""The interface of every model, and how models are fed and trained in the background."""
