"""The scorer: ranks who should answer each question, and learns from who did."""
