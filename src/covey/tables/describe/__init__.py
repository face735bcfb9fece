"""The fourth stage: from groups to findings, which are numbers and typed notes."""
