"""Downloads, data preparation, scoring and benchmarks for the Makefile and the recipes."""
