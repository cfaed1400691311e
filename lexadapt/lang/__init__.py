"""Reading, writing, updating and validating Kaldi and icefall lang directories."""
