"""A recurrent network that labels source symbols."""
