"""Colour quantisation: an image in, a palette and an index per pixel out."""
