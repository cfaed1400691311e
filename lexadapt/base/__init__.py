"""Errors, text and table I/O, atomic output, parallel execution, and array and JIT utilities."""
