"""Spectra to events."""
