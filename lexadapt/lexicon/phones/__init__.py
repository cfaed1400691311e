"""Phone alphabets, features and maps."""
