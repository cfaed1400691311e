"""Model-independent forced alignment and decoding over emission matrices."""
