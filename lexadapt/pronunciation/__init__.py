"""Lookup of the pronunciation variants of transcript words."""
