"""Plain values and helpers that every layer shares."""

__version__ = "1.1.0"
