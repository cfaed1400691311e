"""icefall's lang directories, and graphs for k2."""
