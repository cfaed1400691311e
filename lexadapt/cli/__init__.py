"""The command line: parse the arguments, call one job, and print its result."""
