"""Dialectometry: distances between the sites of an atlas, and analyses of the distance matrix."""
