"""FSTs as arrays, OpenFst I/O, and the lexicon, grammar and transcript graphs."""
