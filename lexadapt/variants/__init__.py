"""Weighted pronunciation variants: expansion, counting, estimation and pruning."""
