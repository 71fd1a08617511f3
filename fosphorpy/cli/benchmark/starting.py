"""How long the command takes to answer, and to show its first picture, with warm caches."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.errors import DeviceError
from ...engines.devices.device import Device
from .figure import Figure
from .window import can_open_window

_ROUNDS = 5
_UNTIL_FIRST_PICTURE = """
import os, runpy, sys
from fosphorpy.display.gl import window
def swap_buffers(handle):
    if sys._getframe(1).f_locals["self"]._viewer.last_scene.frame.spectra:
        print("shown", flush=True)
        os._exit(0)
def load_glfw(load=window.load_glfw):
    glfw = load()
    glfw.swap_buffers = swap_buffers
    return glfw
window.load_glfw = load_glfw
runpy.run_module("fosphorpy", run_name="__main__")
"""
"""The first that has spectra in it."""


def figures(device: Device, path: Path) -> Iterator[Figure]:
    commands = {flag: ["-m", "fosphorpy", flag] for flag in ("--help", "--version")}
    commands["--info"] = ["-m", "fosphorpy", "--info", str(path)]
    if can_open_window():
        commands["first picture"] = ["-c", _UNTIL_FIRST_PICTURE, str(path), "--rate", "2M", "--device", device.id]
    numpy_s, *times = _median_times([["-c", "import numpy; print()"], *commands.values()])
    for name, seconds in zip(commands, times, strict=True):
        yield Figure(name, seconds, "s", "importing numpy", numpy_s)


def _median_times(commands: Sequence[Sequence[str]]) -> list[float]:
    """In turns, after one round that warms the caches."""
    rounds = [[_time_to_answer(command) for command in commands] for _ in range(1 + _ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def _time_to_answer(arguments: Sequence[str]) -> float:
    """From starting the interpreter to its first line of output."""
    start, command = time.perf_counter(), [sys.executable, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout
        child.stdout.readline()
        seconds = time.perf_counter() - start
        _, complaint = child.communicate()
    if child.returncode:
        raise DeviceError(f"the command could not be timed: {complaint.decode(errors='replace').strip()[-200:]}")
    return seconds
