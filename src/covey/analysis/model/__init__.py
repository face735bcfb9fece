"""The saved model: its file, the options and baseline that it keeps, and edits to its groups."""
