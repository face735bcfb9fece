"""How many rows a figure or a level must stand for, before a report or a model may show it."""

FEW_ROWS = 5  # Statistical offices commonly suppress the cells of a table that count fewer.
