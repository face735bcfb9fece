"""Communities of the neighbour graph, by the Leiden method."""
