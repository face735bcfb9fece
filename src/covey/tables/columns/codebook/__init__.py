"""The codebook: a line for each column, which covey writes and the user edits and gives back."""
