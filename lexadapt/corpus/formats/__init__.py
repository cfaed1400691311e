"""Readers and writers of corpus and alignment formats."""
