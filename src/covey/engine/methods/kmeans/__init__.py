"""K-means: Lloyd's algorithm, the search for a good start, and mini-batches."""
