"""Logs, which have many rows for each id, rolled up to one."""
