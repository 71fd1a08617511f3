"""What detection costs: on a file with a carrier and bursts, and in a storm of events."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import DeviceError
from ...engines.devices.device import Device
from ...pipeline.analyzer import Analyzer, analyze
from ...triggers.trigger import Event, Trigger
from .figure import Figure
from .signals import POWER_DB, noise, noise_file
from .yardsticks import median_rates

_SIZE, _RATE = 1024, 20e6
_OVERLAPS = 0.75, 0
_EVENTS_PER_S = 100
_BURST_SAMPLES, _BURST_BINS, _SNR_DB = 20 * _SIZE, 40, 20
_PIECE = 1 << 23
STORM_EVENTS = 10_000, 100_000
_STORM_LANES, _STORM_ROWS = 16, 16


def _amplitude(bins: int) -> float:
    return float((10 ** ((POWER_DB + _SNR_DB) / 10) * bins / _SIZE) ** 0.5)


def _tone(count: int, center_bin: float) -> NDArray[np.complex64]:
    return np.exp(2j * np.pi * center_bin / _SIZE * np.arange(count)).astype(np.complex64)


def _burst(center_bin: float) -> NDArray[np.complex64]:
    is_inside = np.abs(np.fft.fftfreq(_BURST_SAMPLES) * _SIZE) < _BURST_BINS / 2
    shaped = np.fft.ifft(noise(_BURST_SAMPLES) * is_inside)
    return np.asarray(shaped / shaped.std() * _amplitude(_BURST_BINS) * _tone(_BURST_SAMPLES, center_bin), np.complex64)


def _plant(path: Path, spacing: int) -> int:
    """Writes the file anew with a carrier, and a burst every so many samples. It gives the number of signals."""
    band, bursts = noise(_PIECE) + _amplitude(8) * _tone(_PIECE, 131), [_burst(-400 + 50 * step) for step in range(9)]
    samples = np.memmap(path, np.complex64, "r+")
    samples.reshape(-1, _PIECE)[:] = band
    starts = range(spacing // 2, len(samples) - _BURST_SAMPLES, spacing)
    for number, start in enumerate(starts):
        samples[start : start + _BURST_SAMPLES] += bursts[number % len(bursts)]
    samples.flush()
    return 1 + len(starts)


def _on_file(device: Device, path: Path, overlap: float) -> Iterator[Figure]:
    events: list[Event] = []

    def run(trigger: Trigger | None) -> int:
        events.clear()
        found = analyze(
            path, sample_rate=_RATE, overlap=overlap, device=device.id, trigger=trigger, on_event=events.append
        )
        return found.samples

    (plain_rate,) = median_rates([lambda: run(None)])
    for second, spacing in (("running", plain_rate / _EVENTS_PER_S / 1.5), ("20 MS/s", _RATE / _EVENTS_PER_S)):
        planted = _plant(path, max(4 * _BURST_SAMPLES, round(spacing)))
        rate, without = median_rates([lambda: run(Trigger(detect=True)), lambda: run(None)])
        run(Trigger(detect=True))
        _check_count(len(events), planted)
        yield Figure(f"detect, {overlap:.0%} overlap, 100 a second of {second}", rate, "S/s", "no trigger", without)


def _storm(device: Device, count: int) -> float:
    """Events a second, of short tones on many frequencies at once."""
    samples = noise(1 << 20).copy().reshape(-1, _STORM_ROWS * _SIZE)
    for lane in range(_STORM_LANES):
        first = lane % 4 * 2 * _SIZE
        samples[:, first : first + 5 * _SIZE] += _amplitude(8) * _tone(5 * _SIZE, 60 * lane - 450)
    rounds, raised = -(-count // (_STORM_LANES * len(samples))), 0

    def note(event: Event) -> None:
        nonlocal raised
        raised += 1

    with Analyzer(sample_rate=_RATE, device=device.id, trigger=Trigger(detect=True), on_event=note) as analyzer:
        started = time.perf_counter()
        for _ in range(rounds):
            analyzer.feed(samples.ravel())
    _check_count(raised, rounds * _STORM_LANES * len(samples))
    return raised / (time.perf_counter() - started)


def _check_count(raised: int, planted: int) -> None:
    if abs(raised - planted) > 0.02 * planted:
        raise DeviceError(f"the benchmark's results are wrong for detection: {raised} events from {planted} signals")


def figures(device: Device) -> Iterator[Figure]:
    with noise_file(device) as path:
        for overlap in _OVERLAPS:
            yield from _on_file(device, path, overlap)
    fewer, more = STORM_EVENTS
    yardstick = f"a storm of {fewer:,}", _storm(device, fewer)
    yield Figure(f"detect, a storm of {more:,} events", _storm(device, more), "events/s", *yardstick)
