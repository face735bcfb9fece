"""From typed columns to the rows that are fitted on: roles, encoders and scaling."""
