"""Finding the nearest of some points to each row, under any metric."""
