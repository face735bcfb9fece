"""The third stage: fitting the groups, and the model that labels a table with them."""
