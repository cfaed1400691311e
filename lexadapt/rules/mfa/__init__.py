"""The Montreal Forced Aligner's rule YAML."""
