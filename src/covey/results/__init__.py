"""What Python callers and the command line get: an analysis, and a model that labels new rows."""
