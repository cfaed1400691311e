"""Lexicon adaptation, cross-validation, outlier detection and active learning."""
