"""Sources of frame-level log probabilities for alignment and decoding."""
