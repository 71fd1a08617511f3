"""Inputs that can be read only once: pipes, networks, radios and pushed samples."""
