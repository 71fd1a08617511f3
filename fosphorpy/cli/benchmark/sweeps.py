"""What sweeps cost: a HackRF's finest full sweep on a pipe, and a long log."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import DeviceError
from ...core.options import Input
from ...core.summary import Summary
from ...core.units import format_si, format_utc
from ...display.widget import FosphorWidget
from ...engines.devices.device import Device
from ...pipeline.analyzer import analyze
from ...sources.streams.pipe import PipeSource
from .examining import peak_memory
from .figure import Figure
from .yardsticks import median_rates

_FULL_ROWS, _FINEST_BINS, _HACKRF_SWEEPS_PER_S = 1452, 2045, 1.1
_LOG_ROWS, _LOG_BINS = 20, (5, 51, 2045)
_LOG_BYTES, _LARGE_LOG_BYTES = 50_000_000, 1_000_000_000
_SETTLING_SWEEPS, _MEASURING_S, _FRAME_S = 6, 3.0, 0.04
_PEAK_DB = -20
_STAMP = b"0000-00-00, 00:00:00.000000"
_TOOL = f"""
import sys, time
sweep = sys.stdin.buffer.read()
while True:
    stamp = time.strftime("%Y-%m-%d, %H:%M:%S") + ".%06d" % (time.time() % 1 * 1e6)
    sys.stdout.buffer.write(sweep.replace({_STAMP!r}, stamp.encode()))
"""


def _sweep(rows: int, bins: int, as_text: bool) -> bytes:
    """As hackrf_sweep writes it, with the same peak in every row."""
    levels = (10 * np.log10(np.random.default_rng(1).exponential(size=(16, bins))) - 70).astype("<f4")
    levels[:, 0] = _PEAK_DB
    texts, parts = [", ".join(f"{level:.2f}" for level in row) for row in levels.tolist()], []
    for row in range(rows):
        low = (row // 4 * 20 + (0, 10, 5, 15)[row % 4]) * 10**6
        edges: NDArray[np.uint64] = np.array([low, low + 5 * 10**6], "<u8")
        if as_text:
            parts.append(_STAMP + f", {low}, {edges[1]}, {5e6 / bins:.2f}, {4 * bins}, {texts[row % 16]}\n".encode())
        else:
            parts.append((16 + 4 * bins).to_bytes(4, "little") + edges.tobytes() + levels[row % 16].tobytes())
    return b"".join(parts)


def _check(summary: Summary, rows: int, sweeps: int) -> None:
    peaks = np.count_nonzero(np.abs(summary.mean_db - _PEAK_DB) < 0.01)
    if peaks != rows or summary.spectra < sweeps or summary.hits.sum(axis=0).min() < summary.spectra - 1:
        raise DeviceError(f"the benchmark's results are wrong for sweeps: {peaks} peaks in {summary.spectra} sweeps")


def _live(device: Device, as_text: bool) -> Figure:
    """The tool writes as fast as it is read. Each frame is laid out, and none is drawn."""
    with subprocess.Popen([sys.executable, "-c", _TOOL], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
        try:
            assert tool.stdin and tool.stdout
            with tool.stdin:
                tool.stdin.write(_sweep(_FULL_ROWS, _FINEST_BINS, as_text))
            with FosphorWidget(PipeSource("a tool", tool.stdout.fileno(), Input()), device=device.id) as widget:
                first, began = _look_until(widget, _SETTLING_SWEEPS, 0)
                last, ended = _look_until(widget, first + 2, began + _MEASURING_S)
                _check(widget.summary(), _FULL_ROWS, last)
        finally:
            tool.kill()
    name = f"a pipe of {format_si(_FULL_ROWS * _FINEST_BINS, 'bins', 2)}, {'text' if as_text else 'binary'}"
    return Figure(name, (last - first) / (ended - began), "sweeps/s", "a HackRF", _HACKRF_SWEEPS_PER_S)


def _look_until(widget: FosphorWidget, sweeps: int, earliest: float) -> tuple[int, float]:
    while True:
        spectra = widget._running().scene((1280, 800, 1.0)).frame.spectra
        if spectra >= sweeps and time.perf_counter() > earliest:
            return spectra, time.perf_counter()
        time.sleep(_FRAME_S)


def _write_log(path: Path, bins: int, size: int) -> int:
    """Returns its sweeps."""
    sweep = _sweep(_LOG_ROWS, bins, as_text=True)
    with open(path, "wb") as file:
        for number in range(sweeps := size // len(sweep)):
            stamp = format_utc(1.7e9 + number / 100)[:-1].replace("T", ", ")
            file.write(sweep.replace(_STAMP, stamp.encode()))
    return sweeps


def _log(device: Device, path: Path, bins: int, size: int) -> Figure:
    sweeps = _write_log(path, bins, size)

    def ours() -> int:
        _check(analyze(path, device=device.id), _LOG_ROWS, sweeps)
        return size

    def loadtxt() -> int:
        np.loadtxt(path, delimiter=",", usecols=range(2, 6 + bins))
        return size

    rate, other = median_rates([ours, loadtxt])
    return Figure(f"a log of {format_si(size, 'B')}, {bins} bins a row", rate, "B/s", "numpy.loadtxt", other)


def figures(device: Device, with_large_files: bool) -> Iterator[Figure]:
    yield from (_live(device, as_text) for as_text in (True, False))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        yield from (_log(device, path, bins, _LOG_BYTES) for bins in _LOG_BINS)
        if with_large_files:
            yield _log(device, path, _LOG_BINS[1], _LARGE_LOG_BYTES)
            with suppress(subprocess.CalledProcessError):  # only Linux tells
                large = peak_memory(device, path)
                _write_log(path, _LOG_BINS[1], _LARGE_LOG_BYTES // 10)
                yield Figure(
                    "memory to examine all of that log", large, "B", "a tenth of it", peak_memory(device, path)
                )
