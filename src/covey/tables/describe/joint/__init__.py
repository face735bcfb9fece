"""What places, cycles and series show of the groups."""
