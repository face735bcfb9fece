"""Giving every row of a table its group, and telling how later rows differ."""
