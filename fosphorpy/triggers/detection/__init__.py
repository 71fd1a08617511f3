"""Finding signals with no level to set. detector.py says how the parts fit together."""
