"""Decision trees that label source symbols, and the production rules extracted from them."""
