"""SQL expressions that add columns to a table, or choose its rows."""
