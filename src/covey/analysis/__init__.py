"""From a table to its groups: prepare, fit, describe and save."""
