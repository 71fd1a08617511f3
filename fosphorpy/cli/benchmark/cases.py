"""The engine at work with every output on, fed in each of the ways that users feed it."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.block import Block, Info
from ...core.encoding import Bytes, Encoding
from ...core.options import FFT_SIZES, Options
from ...engines.backend import Job
from ...engines.devices.builders import backend_for, prove
from ...engines.devices.device import FFTW, Device
from ...engines.opencl.shape import choose_shape
from ...pipeline.pipeline import Pipeline
from ...sources.base import Source
from ...sources.streams.pipe import PipeSource
from ...triggers.trigger import Trigger
from . import yardsticks
from .signals import check_totals, signal_bytes
from .yardsticks import Work, median_rates

_STEP_S = 1 / 60


@dataclass(frozen=True)
class Case:
    route: str
    """Where the samples are: "device", "pinned", "array", "file" or "pipe"."""
    format: str = "cf32"
    fft_size: int = 1024
    overlap: float = 0.0
    signal: str = "noise"
    trigger: bool = False
    fftw: bool = False
    """On the FFTW engine, whatever the device."""


def plan(device: Device, every_size: bool) -> list[Case]:
    gpu = device.type != "cpu"
    near = "device" if gpu else "array"
    sizes = FFT_SIZES if every_size else (64, 4096, 65536) if gpu else (256, 8192)
    cases = [Case(near), Case(near, signal="tone"), Case(near, trigger=True), Case(near, overlap=0.75)]
    cases += [Case(near, fft_size=size) for size in sizes if size != 1024]
    if gpu:
        cases += [Case("pinned", name, overlap=0.75) for name in ("cf32", "cs16", "cs8")]
        cases += [Case(route, name) for route in ("array", "file") for name in ("cf32", "cs8")]
    else:
        cases += [Case("array", "cs16"), Case("file"), Case("file", "cu8"), Case("pipe", "cu8")]
    return cases if device.id == FFTW.id else [*cases, Case("array", fftw=True)]


class _Rounds(Source):
    """Ends after each `count` samples, and then goes on. With no `stream`, it leaves the samples that a buffer has."""

    kind = "pipe"

    def __init__(self, info: Info, count: int, data: Bytes, stream: Source | None) -> None:
        super().__init__()
        self.info, self._count, self._data, self._stream = info, count, data, stream
        self._position, self._stop = 0, count
        self._filled: set[int] = set()

    def read(self, buffer: Bytes) -> Block | None:
        if self._position >= self._stop:
            self._stop = self._position + self._count
            return None
        if not self._stream and buffer.ctypes.data not in self._filled:
            buffer[:] = self._data[: len(buffer)]
            self._filled.add(buffer.ctypes.data)
        block = (
            self._stream.read(buffer)
            if self._stream
            else Block(buffer, self.info.encoding, self.info.tuning, self._position)
        )
        self._position += block.samples if block else 0
        return block


class _Bench:
    """A display's pipeline, stepped as often as a window would step it."""

    def __init__(self, case: Case, device: Device, stack: ExitStack) -> None:
        self._case, self._device, self._stack, self._gpu = case, device, stack, device.type != "cpu"
        # About the rate that it runs at, so that the waterfall scrolls as it would for a stream this fast.
        rate = 1e11 if case.route == "device" else 1e10 if self._gpu else 5e8
        keywords = {"fft_size": case.fft_size, "overlap": case.overlap, "format": case.format, "sample_rate": rate}
        trigger = Trigger(level_db=0) if case.trigger else None
        self.options = Options().changed(keywords | {"device": device.id, "trigger": trigger})
        self._encoding, self._count = Encoding.named(case.format), 1 << 23
        if self._gpu:
            limits = prove(device, Job(self.options.settings, self._encoding, display=True), retry=False)
            shape = choose_shape(limits, case.fft_size, self._encoding.sample_bytes)
            block = shape.block_bytes // self._encoding.sample_bytes
            self._count = {"device": shape.batch_points, "pinned": block}.get(case.route, 4 * block)
        self._data = signal_bytes(case.signal, case.format, self._count)
        self._pipeline = stack.enter_context(closing(Pipeline(self._source(), self.options, display=True)))
        self._tap, self._step_due, self._samples = self._pipeline.tap(lambda event: None), 0.0, 0

    def _source(self) -> Source | Path | None:
        route, given = self._case.route, self.options.input
        info = Info(route, self._encoding, given.tuning(), 1 << 40)
        if route == "file":
            self._path = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), f"signal.{self._case.format}")
            self._path.write_bytes(self._data.data)
            return self._path
        if route == "pipe":
            reader, writer = os.pipe()
            pipe = self._stack.enter_context(closing(PipeSource("pipe", reader, given)))
            os.close(reader)
            threading.Thread(target=self._write_for_ever, args=(writer,), daemon=True).start()
            return _Rounds(info, 4 * self._count, self._data, pipe)
        return _Rounds(info, 12 * self._count, self._data, None) if route == "pinned" else None

    def _write_for_ever(self, descriptor: int) -> None:
        with suppress(OSError), open(descriptor, "wb") as file:
            while True:
                file.write(self._data.data)

    def work(self) -> int:
        route, pipeline, self._samples = self._case.route, self._pipeline, 0
        # On a GPU the last copy of a round overlaps nothing, so rounds must be long.
        for _ in range(32 if route == "device" else 4 if self._gpu and route in ("array", "file") else 1):
            if route == "device":
                pipeline.repeat(self._data)
            elif route == "array":
                pipeline.push(self._data.view(self._encoding.dtype))
            else:
                pipeline.pump.seek(0)
                pipeline.pump.run(lambda block: self._count_and_step(block.samples))
                continue
            self._count_and_step(self._count)
        pipeline.wait_for_device()
        return self._samples

    def _count_and_step(self, samples: int) -> None:
        self._samples += samples
        if time.monotonic() > self._step_due:
            self._tap.step()
            self._step_due = time.monotonic() + _STEP_S

    def yardstick(self) -> tuple[str, Work | None]:
        case, device = self._case, self._device
        if case.trigger or case.route == "pipe":
            other = Case("file", case.format) if case.route == "pipe" else Case(case.route)
            return "no trigger" if case.trigger else "a file", _Bench(other, device, self._stack).work
        if case.route == "pinned":
            backend = backend_for(device)(Job(self.options.settings, self._encoding, display=False))
            return "pinned copy", yardsticks.pinned_copy(self._stack.enter_context(closing(backend)))
        if case.overlap or case.format != "cf32":
            return "", None
        if case.route == "file":
            return "a bare read", self._stack.enter_context(yardsticks.bare_read(self._path))
        if case.route == "device":
            nvidia = "nvidia" in device.vendor.lower()
            return "cuFFT", yardsticks.bare_cufft(self._count, case.fft_size) if nvidia else None
        bare = case.route == "array" and not self._gpu
        return "pyFFTW", yardsticks.bare_fftw(self._data.view(np.complex64), case.fft_size) if bare else None

    def check(self) -> None:
        check_totals(self._pipeline.summary(), self._case)


@dataclass(frozen=True)
class Result:
    case: Case
    samples_per_s: float
    spectra_per_s: float
    yardstick: str | None
    yardstick_samples_per_s: float | None


def run(device: Device, cases: list[Case]) -> Iterator[Result]:
    for case in cases:
        with ExitStack() as stack:
            bench = _Bench(case, FFTW if case.fftw else device, stack)
            name, other = bench.yardstick()
            longer, pause_s = (2, yardsticks.FFTW_SPINS_S) if name == "pyFFTW" else (1, 0)
            rate, *others = median_rates([bench.work, *filter(None, [other])], longer, pause_s)
            bench.check()
        hop = bench.options.settings.hop
        yield Result(case, rate, rate / hop, name if other else None, others[0] if other else None)
    signal_bytes.cache_clear()
