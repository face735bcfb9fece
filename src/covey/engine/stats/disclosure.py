"""How many rows a figure or a level must stand for, before a report or a model may show it."""

FEW_ROWS = 5  # Statistical offices commonly suppress the cells of a table that count fewer.


def fewest_to_name(rows: int) -> float:
    """For a level. In a tiny table every level would otherwise be too rare to fit on."""
    return min(FEW_ROWS, rows / FEW_ROWS)
