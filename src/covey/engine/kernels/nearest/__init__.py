"""Distances from rows to points, and the search for the nearest."""
