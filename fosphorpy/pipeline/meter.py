"""What has gone through a pump, for the status line: arithmetic on given times, with no clock of its own."""

import math
from collections import deque
from typing import NamedTuple

from ..core.block import Block

_READING_S, _READINGS = 0.5, 4
_SPECTRUM_PARTS = 1024
"""Spectra are counted in fractions, since a block may be shorter than a hop."""


class _Reading(NamedTuple):
    time_s: float
    samples: int
    dropped: int
    spectrum_parts: int


class Recent(NamedTuple):
    """Over the last second or two."""

    spectra_per_s: float
    processed: float
    """The share of samples that was not dropped."""


class Meter:
    """One thread notes blocks, and any may read it."""

    def __init__(self, now: float) -> None:
        self.samples = self.dropped = self._spectrum_parts = 0
        self.arrived_at, self.clipped_at = now, -math.inf
        self._readings = deque([_Reading(now, 0, 0, 0)], maxlen=_READINGS)

    def note(self, now: float, block: Block, hop_samples: int) -> None:
        """`hop_samples` counts the input's. Each sweep is a spectrum, whatever that is."""
        self._spectrum_parts += block.counted * _SPECTRUM_PARTS // (1 if block.tuning.is_swept else hop_samples)
        self.samples += block.samples
        self.dropped += block.dropped
        if block.counted:
            self.arrived_at = now

    def recent(self, now: float) -> Recent:
        if now - self._readings[-1].time_s >= _READING_S:
            self._readings.append(_Reading(now, self.samples, self.dropped, self._spectrum_parts))
        first, last = self._readings[0], self._readings[-1]
        seconds, samples, dropped, parts = (later - earlier for earlier, later in zip(first, last, strict=True))
        return Recent(
            spectra_per_s=parts / _SPECTRUM_PARTS / seconds if seconds else 0,
            processed=samples / (samples + dropped) if samples + dropped else 1,
        )
