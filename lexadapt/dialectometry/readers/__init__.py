"""Readers of dialect atlases and of their site metadata."""
