"""A reader for each kind of file, and for frames in memory."""
