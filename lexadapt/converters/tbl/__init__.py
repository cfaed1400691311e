"""Transformation-based learning of ordered rules."""
