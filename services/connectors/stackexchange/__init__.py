"""Reads Stack Exchange's tables, from a dump's XML or from CSV."""
