"""Where results are written, and which earlier files they may replace."""
