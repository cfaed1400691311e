"""One module per family of lexicon file formats. `lexadapt.lexicon.io` selects among them."""
