"""The detector of sweeps, on signals that are planted in each kind of noise."""

import numpy as np
import pytest

from fosphorpy.core.levels import CODES_PER_DB, FLOOR_DB
from fosphorpy.core.sweep_block import SweepBlock
from fosphorpy.core.sweeps import Bins, SweepAxis, SweepTuning
from fosphorpy.triggers.detection.sweep_detector import SweepDetector
from fosphorpy.triggers.runs import Rules

PERIOD = 1_000_000
KINDS = ["raw", "maximum", "averaged", "normal", "constant"]


def noise(kind, shape, rng):
    """Powers whose mean is about 1."""
    if kind == "raw":
        values = rng.normal(size=(shape[0], shape[1] + 2, 2)) @ [1, 1j]
        return np.abs(values[:, 1:-1] - (values[:, 2:] + values[:, :-2]) / 2) ** 2 / 3
    if kind == "maximum":
        return -np.log1p(-(rng.random(shape) ** (1 / 16))) / 3.38
    if kind == "averaged":
        return rng.gamma(600, 1 / 600, shape)
    return 10 ** (rng.normal(0, {"normal": 1, "constant": 0}[kind], shape) / 10)


def passband(bins):
    """It slopes, ripples, and dips at the edges of hops of 50 bins."""
    place = np.arange(bins)
    return -70 + 10 * place / max(bins, 500) + np.sin(place / 11) - 4 * np.isin(place % 50, (0, 49))


def scene(kind, sweeps, bins, *signals, seed=1):
    """A signal is its first sweep, the one after its last, the same of its bins, and its SNR. Narrow ones are steady."""
    rng = np.random.default_rng(seed)
    power = noise(kind, (sweeps, bins), rng)
    for first, stop, low, high, snr_db in signals:
        fading = noise(kind, (stop - first, high - low), rng) if high - low > 3 else 1
        power[first:stop, low:high] += 10 ** (snr_db / 10) * fading
    return (10 * np.log10(power) + passband(bins)).astype(np.float32)


def axis_of(bins, gap_at=None, step_hz=1e5):
    centers = 1e8 + step_hz * (np.arange(bins) + 100 * (np.arange(bins) >= (gap_at or bins)))
    tuning = SweepTuning.of(Bins(centers, step_hz), PERIOD)
    return SweepAxis(tuning, tuning.points, False)


def block_of(axis, levels, first=0, length=PERIOD):
    starts = PERIOD * np.arange(first, first + len(levels))
    stop = PERIOD * (first + len(levels))
    return SweepBlock.of(axis.tuning, PERIOD * first, stop, levels, starts, np.full(len(levels), length))


def detect(levels, axis=None, cuts=(), length=PERIOD, **rules):
    axis, runs = axis or axis_of(levels.shape[1]), []
    detector = SweepDetector(axis, Rules(PERIOD, **{"min_samples": 0, "holdoff_samples": 0} | rules), runs.append, 0)
    for first, part in zip((0, *cuts), np.split(levels, cuts), strict=True):
        detector.take_sweeps(block_of(axis, part, first, length))
    detector.close()
    return runs


def boxes(runs):
    return sorted((run.start_sample / PERIOD, run.stop_sample / PERIOD, run.low_bin, run.high_bin + 1) for run in runs)
