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

_SETTLING_S, _MEASURING_S = 1.5, 3.0
_RADIO_RATE = 2.4e6
_RADIO = """
import os, sys, time
lump = bytes(112 + each % 32 for each in os.urandom(1 << 18))
rate, began, sent = float(sys.argv[1]), time.monotonic(), 0
while True:
    sys.stdout.buffer.write(lump)
    sent += len(lump) // 2
    time.sleep(max(0, began + sent / rate - time.monotonic()))
"""
"""It writes cu8 in the lumps that rtl_sdr does."""


def can_open_window() -> bool:
    try:
        with window.hidden():
            return True
    except DeviceError:
        return False


def figures(device: Device, path: Path) -> Iterator[Figure]:
    """`path` is a cached file of noise."""
    yield _pipe_load(device)
    if can_open_window():
        yield from _full_speed(device, path)


def _pipe_load(device: Device) -> Figure:
    described: dict[str, Any] = {"format": "cu8", "sample_rate": _RADIO_RATE}
    with subprocess.Popen([sys.executable, "-c", _RADIO, str(_RADIO_RATE)], stdout=subprocess.PIPE) as radio:
        try:
            assert radio.stdout
            pipe = PipeSource("a radio", radio.stdout.fileno(), Options().changed(described).input)
            with FosphorWidget(pipe, device=device.id, overlap=0, **described) as widget:
                time.sleep(_SETTLING_S)
                began_s, spent = widget.position_s, time.process_time()
                time.sleep(_MEASURING_S)
                load = (time.process_time() - spent) / (widget.position_s - began_s)
        finally:
            radio.kill()
    return Figure("a 2.4 MS/s pipe, not drawn: share of a core", load, "cores")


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
