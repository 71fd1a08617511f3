"""Triggers, the events they raise and the recordings they make."""
