"""The features of a candidate for a question: their catalogue, and their extraction."""
