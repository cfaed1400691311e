"""Error rates, pronunciation accuracy, lexicon overlap, error attribution and statistical tests."""
