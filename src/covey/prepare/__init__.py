"""From a table's columns to the features that are clustered: roles, encoders and scaling."""
