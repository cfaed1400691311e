"""Tokenization of transcripts, and matching of words across case and Unicode normalization forms."""
