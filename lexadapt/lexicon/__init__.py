"""Lexicons, their file formats, and phone alphabets and features."""
