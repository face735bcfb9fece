"""The second stage: from typed columns to a schema, with a role and an encoder for each column."""
