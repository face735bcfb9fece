"""Hierarchies built by merging the two nearest clusters, again and again."""
