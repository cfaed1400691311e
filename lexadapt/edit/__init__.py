"""Alignment of symbol sequences."""
