"""Candidate retrieval: the people worth scoring for a question."""
