"""The engine at work with every output on, fed in each of the ways that users feed it."""

import math
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...core.axis import Tuning
from ...core.block import Block
from ...core.encoding import Bytes, Encoding
from ...core.errors import DeviceError
from ...core.levels import FFT_SIZES, Settings, to_power
from ...engines.devices.device import FFTW, Device
from ...pipeline.processor import Processor
from ...pipeline.pump import Pipeline
from ...sources.base import Options, Source
from ...sources.opening import open_source
from ...sources.streams.pipe import PipeSource
from ...triggers.trigger import Trigger
from ...triggers.watch import Watch
from . import yardsticks
from .yardsticks import Work

_POWER_DB = -15.0
_PERIOD = 1 << 20
_CASE_S, _LEAST_ROUNDS = 0.4, 5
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
    return cases + [Case("array", fftw=True)] * (device.id != FFTW.id)


@lru_cache(maxsize=1)
def _signal(signal: str, name: str, count: int) -> Bytes:
    if signal == "tone":
        values = np.exp(2j * np.pi * 123456 / _PERIOD * np.arange(_PERIOD)).view(np.float64)
    else:
        values = np.random.default_rng(1).standard_normal(2 * _PERIOD) / np.sqrt(2)
    encoding = Encoding.named(name)
    values = values * 10 ** (_POWER_DB / 20) * encoding.full_scale + encoding.zero
    if encoding.dtype.kind != "f":
        values = np.clip(np.rint(values), np.iinfo(encoding.dtype).min, np.iinfo(encoding.dtype).max)
    return np.tile(values.astype(encoding.dtype), -(-count // _PERIOD))[: 2 * count].view(np.uint8)


class _Bench:
    """A display's processor, stepped as often as a window would step it."""

    def __init__(self, case: Case, device: Device, stack: ExitStack) -> None:
        self._case, self._stack, self._gpu = case, stack, device.type != "cpu"
        self._encoding = Encoding.named(case.format)
        # About the rate that it runs at, so that the waterfall scrolls as it would for a stream this fast.
        self._tuning = Tuning(1e11 if case.route == "device" else 1e10 if self._gpu else 5e8)
        settings = Settings(case.fft_size, overlap=case.overlap)
        self.processor = stack.enter_context(
            closing(Processor(settings, self._tuning, self._encoding, device.id, True))
        )
        self.processor.watcher = self._watch = Watch(Trigger(level_db=0), None) if case.trigger else None
        backend = self.processor.engine.backend
        self.count = backend.batch_spectra * case.fft_size if self._gpu else 1 << 23
        if case.route in ("array", "file") and self._gpu:
            self.count = 4 * backend.block_bytes // self._encoding.sample_bytes
        elif case.route == "pinned":
            self.count = backend.block_bytes // self._encoding.sample_bytes
        self.data = _signal(case.signal, case.format, self.count)
        self._step_due = 0.0
        self._route: Work = getattr(self, f"_from_{case.route}")()

    def work(self) -> int:
        # On a GPU the last copy of a round overlaps nothing, so rounds must be long.
        samples = sum(self._route() for _ in range(4 if self._gpu and self._case.route in ("array", "file") else 1))
        self.processor.flush()
        self.processor.engine.bad_samples()  # waits for the device
        return samples

    def _step(self, _: object = None) -> None:
        display = self.processor.engine.display
        if display and time.monotonic() > self._step_due:
            display.step()
            self._step_due = time.monotonic() + _STEP_S

    def _feed(self, data: Bytes) -> int:
        block = Block(data, self._encoding, self._tuning, self.processor.engine.position)
        self.processor.process(block)
        self._step()
        return block.samples

    def _from_array(self) -> Work:
        return lambda: self._feed(self.data)

    def _from_device(self) -> Work:
        engine = self.processor.engine
        engine.backend.block_bytes = len(self.data)
        self._feed(self.data)

        def work() -> int:
            for _ in range(32):
                engine.repeat(self.count)
                self._step()
            return 32 * self.count

        return work

    def _from_pinned(self) -> Work:
        backend = self.processor.engine.backend
        for _ in range(3):
            buffer = backend.buffer(backend.block_bytes)
            buffer[:] = self.data[: len(buffer)]
        return lambda: sum(self._feed(backend.buffer(backend.block_bytes)) for _ in range(12))

    def _drain(self, source: Source) -> int:
        pipeline = Pipeline(source, self.processor, paced=False)
        pipeline.on_block = self._step
        pipeline.run()
        return pipeline.position

    def _from_file(self) -> Work:
        path = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), f"signal.{self._case.format}")
        path.write_bytes(self.data.data)
        source = self._stack.enter_context(closing(open_source(path, Options(sample_rate=self._tuning.sample_rate))))

        def work() -> int:
            source.seek(0)
            return self._drain(source)

        return work

    def _from_pipe(self) -> Work:
        def write(descriptor: int) -> None:
            with suppress(OSError), open(descriptor, "wb") as file:
                for _ in range(4):
                    file.write(self.data.data)

        def work() -> int:
            reader, writer = os.pipe()
            with closing(PipeSource("pipe", reader, Options(self._case.format, self._tuning.sample_rate))) as source:
                os.close(reader)
                threading.Thread(target=write, args=(writer,), daemon=True).start()
                return self._drain(source)

        return work

    def yardstick(self, device: Device) -> tuple[str, Work | None]:
        case = self._case
        if case.trigger or case.route == "pipe":
            other = Case("file", case.format) if case.route == "pipe" else Case(case.route)
            return "no trigger" if case.trigger else "a file", _Bench(other, device, self._stack).work
        if case.route == "pinned":
            return "pinned copy", yardsticks.pinned_copy(self.processor.engine.backend)
        if case.overlap or case.format != "cf32":
            return "", None
        if case.route == "device":
            nvidia = "nvidia" in device.vendor.lower()
            return "cuFFT", yardsticks.bare_cufft(self.count, case.fft_size) if nvidia else None
        bare = case.route == "array" and not self._gpu
        return "pyFFTW", yardsticks.bare_fftw(self.data.view(np.complex64), case.fft_size) if bare else None

    def check(self) -> None:
        summary = self.processor.summary()
        power_db = 10 * math.log10(
            to_power(summary.mean_db).sum() * summary.sample_rate / summary.fft_size / summary.rbw_hz
        )
        covered = summary.spectra * summary.hop / summary.samples
        if abs(power_db - _POWER_DB) > 0.1 or covered < 0.999 or (summary.hits.sum(axis=0) != summary.spectra).any():
            raise DeviceError(f"the benchmark's results are wrong for {self._case}: the power reads {power_db:.2f} dB")


def _median_rates(works: list[Work]) -> list[float]:
    """In turns, so that a busy machine slows all alike."""
    rates: list[list[float]] = [[] for _ in works]
    for work in works:  # builds the kernels, and lets the waterfall's rows grow
        work()
        warm = time.perf_counter() + _CASE_S / 4
        while time.perf_counter() < warm:
            work()
    stop = time.perf_counter() + _CASE_S * len(works)
    while len(rates[0]) < _LEAST_ROUNDS or time.perf_counter() < stop:
        for work, found in zip(works, rates, strict=True):
            start = time.perf_counter()
            found.append(work() / (time.perf_counter() - start))
    return list(map(statistics.median, rates))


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
            name, other = bench.yardstick(device)
            rate, *others = _median_rates([bench.work, *filter(None, [other])])
            bench.check()
        hop = bench.processor.engine.hop
        yield Result(case, rate, rate / hop, name if other else None, others[0] if other else None)
    _signal.cache_clear()
