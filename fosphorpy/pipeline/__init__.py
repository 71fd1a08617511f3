"""A running analysis: one Pipeline behind every way in."""
