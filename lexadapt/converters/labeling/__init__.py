"""Converters that assign each source symbol a label, which is the chunk of target phones that replaces it."""
