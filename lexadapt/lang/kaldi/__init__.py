"""Kaldi's dict and lang directories."""
