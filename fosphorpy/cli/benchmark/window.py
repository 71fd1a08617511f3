"""A widget at work: a real window fed at full speed, and the load of a radio's pipe."""

import math
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.errors import DeviceError
from ...core.options import Options
from ...display.gl import window
from ...display.widget import FosphorWidget
from ...engines.devices.device import Device
from ...sources.streams.pipe import PipeSource
from .figure import Figure
from .signals import check_totals, signal_bytes

_SETTLING_S, _MEASURING_S = 1.5, 3.0
_RADIO_RATE = 2.4e6
_RADIO = """
import sys, time
rate, count, lump = float(sys.argv[1]), int(sys.argv[2]), sys.stdin.buffer.read()
began, sent = time.monotonic(), 0
while True:
    sys.stdout.buffer.write(lump)
    sent += count
    time.sleep(max(0, began + sent / rate - time.monotonic()))
"""
_LUMP_SAMPLES = 1 << 14


def can_open_window() -> bool:
    try:
        with window.hidden():
            return True
    except DeviceError:
        return False


def figures(device: Device, path: Path) -> Iterator[Figure]:
    """`path` is a cached file of noise."""
    for name, overlap, frames_per_s in (("cf32", 0, 25), ("cf32", 0, 60), ("cu8", 0.75, 25)):
        yield _pipe_load(device, name, overlap, frames_per_s)
    if can_open_window():
        yield from _full_speed(device, path)


def _pipe_load(device: Device, name: str, overlap: float, frames_per_s: int) -> Figure:
    """On the widget's own threads. They work in smaller blocks for a host that asks for more frames."""
    described: dict[str, Any] = {"format": name, "sample_rate": _RADIO_RATE}
    FosphorWidget(device=device.id, overlap=overlap, **described).close()  # any self-test comes before the radio starts
    command = [sys.executable, "-c", _RADIO, str(_RADIO_RATE), str(_LUMP_SAMPLES)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as radio:
        try:
            assert radio.stdin and radio.stdout
            with radio.stdin:
                radio.stdin.write(signal_bytes("noise", name, _LUMP_SAMPLES).data)
            pipe = PipeSource("a radio", radio.stdout.fileno(), Options().changed(described).input)
            with FosphorWidget(pipe, device=device.id, overlap=overlap, **described) as widget:
                _look(widget, frames_per_s, _SETTLING_S)
                began, spent = time.perf_counter(), time.process_time() - time.thread_time()
                _look(widget, frames_per_s, _MEASURING_S)
                load = (time.process_time() - time.thread_time() - spent) / (time.perf_counter() - began)
                check_totals(widget.summary(), "a pipe")
        finally:
            radio.kill()
    return Figure(f"2.4 MS/s pipe: {name}, {overlap:.0%} overlap, {frames_per_s} fps", load, "cores")


def _look(widget: FosphorWidget, frames_per_s: int, seconds: float) -> None:
    """Asks for new pictures as a host would, and draws none."""
    for _ in range(round(seconds * frames_per_s)):
        _ = widget.needs_paint
        time.sleep(1 / frames_per_s)


class _Timed(FosphorWidget):
    """Notes the time of each frame and the samples so far, and closes its window when it has enough."""

    frames: list[tuple[float, int]]

    def paint(self, *args: Any, **keywords: Any) -> None:
        super().paint(*args, **keywords)
        self.frames.append((time.perf_counter(), self._pipeline.status().samples))
        if self.frames[-1][0] - self.frames[0][0] > _SETTLING_S + _MEASURING_S and len(self.frames) > 2:
            self.handle("key", key="escape")


def _full_speed(device: Device, path: Path) -> Iterator[Figure]:
    rate = 3e9 if device.type == "gpu" else 3e8  # about what it runs at, so that the waterfall scrolls as it would
    with _Timed(path, sample_rate=rate, overlap=0, speed=math.inf, device=device.id) as widget:
        widget.frames = []
        widget.show(1920, 1080)
    settling = sum(when < widget.frames[0][0] + _SETTLING_S for when, _ in widget.frames[:-2])
    if len(frames := widget.frames[settling:]) > 1:  # or the user has closed the window
        seconds, samples = (last - first for first, last in zip(frames[0], frames[-1], strict=True))
        yield Figure("a 1920x1080 window at full speed", (len(frames) - 1) / seconds, "fps")
        yield Figure("the same, in samples", samples / seconds, "S/s")
