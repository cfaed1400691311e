"""Forced alignment of waveforms and corpora, and its output files."""
