"""Signals planted in noise, and the scoring of events against them. scripts/score-detection uses these too.

Times are in FFT lengths and frequencies in bins from the centre. The rate is SIZE, so those are also seconds and Hz.
"""

from typing import NamedTuple

import numpy as np

import fosphorpy

SIZE = 1024
NOISE_DB = -80
"""In one bin's width, at the centre."""
CARRIER_BIN = 131.3


class Burst(NamedTuple):
    start: float
    length: float
    center: float
    width: float
    """Zero for a tone."""
    snr_db: float
    """Over the noise in its own band, or in 8 bins if it is narrower."""


class Band:
    """Sloping noise, to add signals to."""

    def __init__(self, lengths, seed=1, slope_db=12):
        self.rng, self._slope_db = np.random.default_rng(seed), slope_db
        count = round(lengths * SIZE)
        bins = np.fft.fftfreq(count) * SIZE
        spectrum = self._gaussian(count) * np.sqrt(self.density(bins) * SIZE * count)
        self.samples = np.fft.ifft(spectrum).astype(np.complex64)

    def _gaussian(self, count):
        return self.rng.standard_normal(2 * count).view(complex) / 2**0.5

    def density(self, bins):
        return 10 ** ((NOISE_DB + self._slope_db * bins / SIZE) / 10)

    def power(self, burst):
        return self.density(burst.center) * max(8, burst.width) * 10 ** (burst.snr_db / 10)

    def add(self, burst, shape=None):
        """`shape` is its samples at the centre frequency, at a power of one. Otherwise it is noise, or a tone."""
        first, count = round(burst.start * SIZE), round(burst.length * SIZE)
        if shape is None and burst.width:
            padded = 1 << (count - 1).bit_length()
            is_inside = np.abs(np.fft.fftfreq(padded) * SIZE) <= burst.width / 2
            shape = np.fft.ifft(self._gaussian(padded) * is_inside)[:count]
            shape /= np.sqrt(np.mean(np.abs(shape) ** 2))
        turns = burst.center / SIZE * np.arange(count) + self.rng.random()
        values = np.exp(2j * np.pi * turns) * self.power(burst) ** 0.5 * (1 if shape is None else shape[:count])
        self.samples[first : first + count] += values
        return burst

    def add_carrier(self, center=CARRIER_BIN, snr_db=35):
        return self.add(Burst(0, len(self.samples) / SIZE, center, 0, snr_db))

    def add_fsk(self, burst, symbol):
        """Random data on two tones at its edges, with a symbol of so many FFT lengths."""
        count = round(burst.length * SIZE)
        bits = self.rng.choice([-1, 1], int(burst.length / symbol) + 2)
        bits[:3] = -1, 1, -1
        offsets = bits[(np.arange(count) / (symbol * SIZE)).astype(int)] * burst.width / 2
        self.add(burst._replace(width=0), np.exp(2j * np.pi * np.cumsum(offsets) / SIZE))
        return burst


def detect(samples, trigger=None, **options):
    events = []
    trigger = fosphorpy.Trigger(detect=True, **trigger or {})
    fosphorpy.analyze(samples, trigger=trigger, on_event=events.append, **{"sample_rate": SIZE} | options)
    return events


def is_found_as(burst, event):
    """Start and stop within four FFT lengths, on its frequency, and at most 1.5 times as wide plus 12 bins."""
    start, stop = event.start_sample / SIZE, event.stop_sample / SIZE
    is_in_time = abs(start - burst.start) <= 4 and abs(stop - burst.start - burst.length) <= 4
    is_in_band = event.low_hz <= burst.center <= event.high_hz
    return is_in_time and is_in_band and event.high_hz - event.low_hz <= 1.5 * burst.width + 12


def score(bursts, events):
    """The bursts that were missed, and the events that are left over."""
    missed, extra = [], list(events)
    for burst in bursts:
        if event := next((each for each in extra if is_found_as(burst, each)), None):
            extra.remove(event)
        else:
            missed.append(burst)
    return missed, extra


def planted_band(snr_db, lengths, seed):
    """Bursts of many widths and lengths at random places, several at a time, beside a carrier, which comes first."""
    band = Band(lengths, seed)
    rng, bursts = band.rng, [band.add_carrier()]
    for _ in range(lengths // 4):
        width = rng.choice([0, 4, 8, 16, 32, 64, 128, 250])
        length = rng.choice([4, 5, 8, 16, 50, 150, 600], p=[0.25, 0.2, 0.2, 0.15, 0.12, 0.06, 0.02])
        reach = SIZE / 2 - 8 - width / 2
        new = Burst(rng.uniform(0, lengths - length), length, rng.uniform(-reach, reach), width, snr_db)
        if not any(
            abs(new.center - old.center) < (new.width + old.width) / 2 + (16 if old is bursts[0] else 32)
            and old.start - length - 10 < new.start < old.start + old.length + 10
            for old in bursts
        ):
            bursts.append(band.add(new))
    return band, bursts
