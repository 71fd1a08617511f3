"""Doing the slow part of a start ahead of time, on another thread."""

from .builders import plain_context
from .choose import likely_device
from .proofs import known_verdict


def start_known_device(spec: str | None) -> None:
    """It says nothing and tests nothing: drivers and devices that have yet to pass are left for their turn."""
    if (device := likely_device(spec)) and (verdict := known_verdict(device, retry=True)) and not verdict["error"]:
        plain_context(device.id)
