"""Learners that map a word and its source pronunciation to weighted variants."""
