"""The definitions of docs/measuring.md, in float64 with scipy, and signals to try them on."""

import numpy as np
import scipy  # which loads its parts when they are used; most of the tests' processes need none

SCIPY_NAMES = {"blackman-harris": "blackmanharris", "rectangular": "boxcar", "kaiser": ("kaiser", 6.76)}
TOLERANCE_DB = 0.02


def noise(count, power_db=-40.0, seed=1):
    values = np.random.default_rng(seed).standard_normal(2 * count, np.float32)
    return (values * np.float32(10 ** (power_db / 20) / np.sqrt(2))).view(np.complex64)


def tone(count, cycles, amplitude=0.1):
    return (amplitude * np.exp(2j * np.pi * cycles * np.arange(count))).astype(np.complex64)


def scene(count, seed=1):
    """Noise, a tone between bins, and a burst."""
    samples = noise(count, seed=seed) + tone(count, 0.1234)
    samples[count // 3 : count // 2] += tone(count // 2 - count // 3, -0.31, 0.4)
    return samples


def spectra_db(samples, size=1024, hop=256, window="blackman-harris"):
    weights = scipy.signal.get_window(SCIPY_NAMES.get(window, window), size) if isinstance(window, str) else window
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[::hop]
    if np.iscomplexobj(samples):
        bins = np.abs(scipy.fft.fftshift(scipy.fft.fft(frames.astype(complex) * weights), axes=1))
    else:
        bins = np.abs(scipy.fft.rfft(frames.astype(float) * weights))
        bins[:, 1:-1] *= 2
    return 20 * np.log10(np.maximum(bins / weights.sum(), 1e-10))


def mean_db(levels, hops=None):
    return 10 * np.log10(np.average(10 ** (levels / 10), axis=0, weights=hops))


def bounds(levels):
    """The least and most that an engine may read: exact within 80 dB of the strongest bin, loose below."""
    limit = levels.max(axis=1, keepdims=True) - 80
    return np.where(levels >= limit, levels - TOLERANCE_DB, -200), np.maximum(levels, limit) + TOLERANCE_DB


def assert_between(name, values, low, high):
    worst = np.maximum(low - values, values - high).max()
    assert worst <= 1e-4, f"{name} is {worst:.4f} out of bounds"


def hits_below(levels, edges):
    rows = np.clip(np.searchsorted(edges, levels, "right") - 1, 0, len(edges) - 2)
    bins = levels.shape[1]
    hits = np.bincount((rows * bins + np.arange(bins)).ravel(), minlength=(len(edges) - 1) * bins)
    return hits.reshape(-1, bins).cumsum(axis=0)


def assert_agrees(summary, levels, hops=None):
    """Every trace, hit and waterfall row of a summary against the spectra they should come from."""
    low, high = bounds(levels)
    assert summary.spectra == len(levels)
    assert_between("max", summary.max_db, low.max(axis=0), high.max(axis=0))
    assert_between("min", summary.min_db, low.min(axis=0), high.min(axis=0))
    assert_between("mean", summary.mean_db, mean_db(low, hops), mean_db(high, hops))
    assert (summary.hits.sum(axis=0) == len(levels)).all()
    some = slice(None, None, max(1, levels.shape[1] // 4096) | 1)
    edges = summary.level_edges_db
    below = summary.hits[:, some].cumsum(axis=0)
    assert_between("hits", below, hits_below(high[:, some], edges), hits_below(low[:, some], edges))
    assert summary.row_spectra.sum() == len(levels)
    starts = np.cumsum(summary.row_spectra) - summary.row_spectra
    if summary.waterfall_mode == "max":
        low, high = np.maximum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    else:
        weights = np.ones((len(levels), 1)) if hops is None else hops[:, None]
        low, high = (
            10 * np.log10(np.add.reduceat(weights * 10 ** (x / 10), starts) / np.add.reduceat(weights, starts))
            for x in (low, high)
        )
    assert_between("waterfall", summary.waterfall_db, low, high)


def far_tone(first, count, numerator, denominator, amplitude=0.1):
    """Of numerator / denominator cycles a sample, with its exact phase from any first sample on."""
    turns = (first % denominator + np.arange(count, dtype=object)) * numerator % denominator
    return amplitude * np.exp(2j * np.pi * turns.astype(float) / denominator)


def down_converted(samples, middle, width, stride):
    """By one long filter of scipy's. It agrees with any other that is right wherever the skirts are empty."""
    count, beta = scipy.signal.kaiserord(140, width / 2)
    taps = scipy.signal.firwin(count | 1, 0.625 * width, window=("kaiser", beta), fs=1)
    mixed = samples.astype(complex) * np.exp(-2j * np.pi * middle * np.arange(len(samples)))
    return scipy.signal.fftconvolve(mixed, taps, "same")[::stride] * (1 if np.iscomplexobj(samples) else 2)


def noise_in(count, low, high, power_db=-20.0, seed=1):
    """Noise with nothing outside a band."""
    cycles, bins = scipy.fft.fftfreq(count), scipy.fft.fft(noise(count, 0, seed).astype(complex))
    samples = scipy.fft.ifft(bins * ((low <= cycles) & (cycles <= high)))
    return samples * 10 ** (power_db / 20) / samples.std()
