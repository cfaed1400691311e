"""Utterances, speakers, regions, audio and alignments, and their file formats."""
