"""What a frame costs, with everything switched on."""

import statistics
import sys
import time
from typing import Any

import numpy as np

from ...core.frame import TRACES
from ...core.options import Input
from ...display.gl import offscreen
from ...display.gl.gl import GL
from ...display.widget import FosphorWidget
from ...pipeline.keywords import ConfigureKeywords
from ...sources.demo import DemoRecording
from ...triggers.trigger import Trigger

_WIDTH, _HEIGHT, _FRAMES, _SAMPLES = 1280, 800, 50, 40_000
_EVERYTHING: ConfigureKeywords = {
    "sample_rate": 2.4e6,
    "center_hz": 433.92e6,
    "traces": TRACES,
    "zoom_range": (434.0e6, 434.4e6),
    "markers": (434.0325e6, 433.3e6),
    "band": (433.0e6, 433.6e6),
    "channels": ((434.2e6, 434.25e6, "channel 1"),),
    "trigger": Trigger(mask=((433e6, -20), (434e6, -10), (435e6, -35))),
}
_own_time = time.perf_counter if sys.platform == "win32" else time.thread_time
"""Windows counts a thread's time only in ticks that are longer than a frame's work."""


def measure(device: str) -> dict[str, Any]:
    """`python_ms` leaves out the time inside the drivers, which on software GL is most of a frame."""
    return offscreen.in_context(lambda: _measure(device))


def _measure(device: str) -> dict[str, Any]:
    from ...display.gl import current

    offscreen.bind_target(_WIDTH, _HEIGHT)
    demo, buffer = DemoRecording(Input()), np.empty(8 * _SAMPLES, np.uint8)
    whole, python = [], []
    with FosphorWidget(device=device, gl_sharing="off", **_EVERYTHING) as widget:
        for frame in range(_FRAMES):
            demo.read(frame * _SAMPLES, _SAMPLES, buffer)
            widget.push(buffer.view(np.complex64))
            widget._pipeline.drain()
            widget._pipeline.wait_for_device()
            widget.handle("move", 300 + frame // 10, 200)
            if frame == 1:
                widget.handle("key", key="t")
            with _DriverClock(GL) as inside:
                start, spent = time.perf_counter(), _own_time()
                widget.paint(_WIDTH, _HEIGHT)
                python.append(_own_time() - spent - inside.seconds)
            GL.glFinish()
            whole.append(time.perf_counter() - start)
    # Means, because the readouts are made only in some frames.
    times = {"python_ms": 1e3 * statistics.mean(python[10:]), "frame_ms": 1e3 * statistics.mean(whole[10:])}
    return times | {"size": f"{_WIDTH}x{_HEIGHT}", "renderer": current.renderer()}


class _DriverClock:
    """Adds up this thread's time in the GL calls that move or draw pixels."""

    _CALLS = ("glDrawArrays", "glDrawArraysInstanced", "glTexSubImage2D", "glClearBufferfv")

    def __init__(self, module: object) -> None:
        self._module, self.seconds = module, 0.0
        self._real = {name: getattr(module, name) for name in self._CALLS}

    def __enter__(self) -> "_DriverClock":
        for name in self._CALLS:

            def timed(*args: object, name: str = name) -> None:
                start = _own_time()
                self._real[name](*args)
                self.seconds += _own_time() - start

            setattr(self._module, name, timed)
        return self

    def __exit__(self, *_: object) -> None:
        for name, call in self._real.items():
            setattr(self._module, name, call)
