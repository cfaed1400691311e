"""The rule language: its records, parser, MFA translation and beam search."""
