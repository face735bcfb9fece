"""The first stage: from bytes to typed columns."""
