"""Spectral clustering: the leading eigenvectors of a graph, and clusters among them."""
