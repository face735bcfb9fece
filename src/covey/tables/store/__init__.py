"""The last stage: the output folder, and which earlier files a run may replace."""
