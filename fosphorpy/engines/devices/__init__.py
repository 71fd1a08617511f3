"""Finding, scoring and proving compute devices."""
