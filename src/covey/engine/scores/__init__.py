"""How well labels fit rows, and each other."""
