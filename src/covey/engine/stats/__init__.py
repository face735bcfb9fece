"""Statistics of rows that several methods and figures share."""
