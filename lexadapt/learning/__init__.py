"""Estimation of variant weights from audio."""
