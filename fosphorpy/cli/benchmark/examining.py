"""What spans and examining cost."""

import itertools
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from ...core.axis import Tuning
from ...core.block import Block
from ...core.encoding import CF32
from ...core.errors import DeviceError
from ...core.span import HEADROOM
from ...display.widget import FosphorWidget
from ...engines.devices.builders import filters_for
from ...engines.devices.device import Device
from ...engines.down_converter import DownConverter
from ...pipeline.analyzer import analyze
from .figure import Figure
from .signals import POWER_DB, signal_bytes
from .yardsticks import gnu_radio_filter, median_rates

_RATE = 20e6
_SIZE = 1280, 800, 1.0
_PEAK_MEMORY = """
import sys, fosphorpy
path, device, rate = sys.argv[1:]
with fosphorpy.FosphorWidget(path, sample_rate=float(rate) or None, paused=True, device=device) as widget:
    widget.handle("key", key="A")
    widget.wait()
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024)
"""
"""Not through getrusage, whose peak a child inherits from its parent."""


def figures(device: Device, path: Path, with_large_files: bool) -> Iterator[Figure]:
    """`path` is a cached file of noise, which `with_large_files` changes."""
    for stride in (8, 64):
        yield from _down_conversion(device, stride)
    yield from _whole_file(device, path)
    yield from _stretches(device, path)
    if with_large_files and sys.platform == "linux":
        small, large = (_peak_memory(device, path, size) for size in (10**9, 10**10))
        yield Figure("memory, all of 10 GB examined", large, "B", "1 GB", small)


def _down_conversion(device: Device, stride: int) -> Iterator[Figure]:
    tuning, on_gpu = Tuning(_RATE, 0.0), device.type == "gpu"
    with closing(DownConverter((1e6, 1e6 + _RATE / HEADROOM / stride), tuning, filters_for(device))) as converter:
        data, places = signal_bytes("noise", "cf32", max(1 << 23, converter.most_samples)), itertools.count()
        last = Block(data[:0], CF32, tuning, 0)

        def from_host() -> int:
            nonlocal last
            whole = Block(data, CF32, tuning, next(places) * len(data) // 8)
            for start in range(0, whole.samples, converter.most_samples):
                last = converter.apply(whole.part(start, start + converter.most_samples))
            return whole.samples

        def from_device() -> int:
            nonlocal last
            block = Block(data, CF32, tuning, next(places) * len(data) // 8)
            last = converter.apply(block, is_loaded=True)
            return block.samples

        for where, work in [("array", from_host), *([("device", from_device)] if on_gpu else [])]:
            (rate,), other = median_rates([work]), None if on_gpu else gnu_radio_filter(stride)
            power_db = 10 * math.log10(float(np.mean(np.abs(last.data.view(np.complex64)) ** 2)) * stride)
            if abs(power_db - POWER_DB) > 1:
                raise DeviceError(f"the down-converter's results are wrong: the power reads {power_db:.2f} dB")
            yield Figure(f"down-converter by {stride}, {where}", rate, "S/s", "GNU Radio" if other else None, other)


def _open(device: Device, path: Path) -> FosphorWidget:
    """Paused, and with so short a waterfall that the first stretch costs nothing."""
    return FosphorWidget(path, sample_rate=_RATE, waterfall_span_s=1e-3, paused=True, device=device.id)


def _whole_file(device: Device, path: Path) -> Iterator[Figure]:
    samples, rough, exact, plain = path.stat().st_size // 8, [], [], []
    for _ in range(4):
        with _open(device, path) as widget:
            start = time.perf_counter()
            while widget._viewer.scene(_SIZE).examined.whole is None:
                time.sleep(0.005)
            rough.append(time.perf_counter() - start)
            widget.wait()
            exact.append(samples / (time.perf_counter() - start))
        start = time.perf_counter()
        plain.append(analyze(path, sample_rate=_RATE, device=device.id).samples / (time.perf_counter() - start))
    yield Figure("whole-file picture, rough", statistics.median(rough[1:]), "s")
    yield Figure(
        "whole-file picture, exact", statistics.median(exact[1:]), "S/s", "no window", statistics.median(plain[1:])
    )


def _stretches(device: Device, path: Path) -> Iterator[Figure]:
    def wait_s(widget: FosphorWidget, number: int, interrupts: bool) -> float:
        if interrupts:
            widget.configure(time_range=(0, path.stat().st_size / 8 / _RATE))
            time.sleep(0.04)
        start = time.perf_counter()
        widget.configure(time_range=(0.1 * number, 0.1 * number + 1e6 / _RATE))
        widget.wait()
        return time.perf_counter() - start

    with _open(device, path) as widget:
        widget.wait()
        for name, interrupts in (
            ("a new stretch of a million samples", False),
            ("the same, cancelling a long one", True),
        ):
            yield Figure(name, statistics.median(wait_s(widget, number, interrupts) for number in range(9)), "s")


def _peak_memory(device: Device, path: Path, size: int) -> float:
    with open(path, "r+b") as file:
        file.truncate(size)  # what is added takes no room on most disks
    return peak_memory(device, path, _RATE)


def peak_memory(device: Device, path: Path, rate: float = 0) -> float:
    """Of a process that examines all of a file."""
    command = [sys.executable, "-c", _PEAK_MEMORY, str(path), device.id, str(rate)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)
