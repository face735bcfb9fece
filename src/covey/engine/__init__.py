"""Arrays in, models out. The engine knows nothing of tables, files or reports."""
