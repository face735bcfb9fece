"""Places, cycles and series: columns whose numbers mean something only together."""
