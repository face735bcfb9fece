"""Scores, the choice of k, stability and automatic clustering."""
