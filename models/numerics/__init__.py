"""Compilation with numba, and the arrays and hash tables that compiled code works on."""
