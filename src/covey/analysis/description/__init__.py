"""From groups to findings: the profile, names, rules, outcomes and notes."""
