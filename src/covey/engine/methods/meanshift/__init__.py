"""Mean shift: rows climb their density, and those that reach one mode are a cluster."""
