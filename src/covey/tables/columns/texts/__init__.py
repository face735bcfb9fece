"""Free text as features: from its own words, or from a sentence model."""
