"""Timing a device: how much a GPU may be given at once, and how fast a CPU is."""

import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from ...core.axis import Tuning
from ...core.block import Block
from ...core.encoding import CF32, Encoding
from ...core.options import Settings
from ..backend import Backend, Batch, Cursor, MakeBackend, floor_power_of_two
from ..down_converter import DownConverter, MakeFilters
from ..engine import Engine
from .self_test import known_signal

BATCH_S = 0.005
"""Many GPUs draw nothing while a kernel runs. A third of a frame leaves the desktop smooth."""
_LEAST_POINTS, _MOST_POINTS = 1 << 17, 1 << 22


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timely_points(seconds_for: Callable[[int], float], most: int) -> int:
    """The power of two that takes at most BATCH_S. It works up from a few, so that it stalls nothing itself."""

    def least_of_some(points: int) -> float:
        return min(seconds_for(points) for _ in range(4))

    points, launch_s = min(_LEAST_POINTS, most), least_of_some(1)
    while True:
        seconds = least_of_some(points)
        busy_s = max(seconds - launch_s, seconds / 8)  # on a fast GPU the difference is mostly noise
        if busy_s > 2 * BATCH_S or points >= most:
            return max(_LEAST_POINTS, floor_power_of_two(points * BATCH_S / busy_s))
        points *= 2


def time_kernels(backend: Backend) -> int:
    size = backend.job.settings.fft_size
    most = min(backend.batch_spectra, _MOST_POINTS // size)
    backend.load(np.tile(known_signal(backend.job.encoding, size, with_bad=False), most))

    def run(spectra: int) -> None:
        backend.run(Batch(0, size, spectra, backend.slice_length(spectra), 0, Cursor(), Cursor()), None)
        backend.take_bad_samples()

    return timely_points(lambda points: _seconds(lambda: run(max(1, points // size))), most * size)


def time_filters(make_filters: MakeFilters, encoding: Encoding) -> int:
    """With a wide span, which is the slowest."""
    with closing(DownConverter((0.1, 0.19), Tuning(), make_filters)) as converter:
        whole = Block(np.zeros(converter.most_samples * encoding.sample_bytes, np.uint8), encoding, Tuning(), 0)
        converter.apply(whole)

        def run(points: int) -> None:
            converter.reset()
            converter.apply(whole.part(0, points), is_loaded=True)

        return timely_points(lambda points: _seconds(lambda: run(points)), converter.most_samples)


def samples_per_s(make_backend: MakeBackend) -> float:
    block = np.random.default_rng(1).standard_normal(1 << 22, np.float32).view(np.uint8)
    times: list[float] = []
    with closing(Engine(Settings(overlap=0), Tuning(), CF32, make_backend, display=True)) as engine:
        while len(times) < 12 and sum(times[1:]) < 2:  # the first may include a build
            start = time.perf_counter()
            engine.feed(block, CF32)
            engine.wait()
            times.append(time.perf_counter() - start)
    return len(block) / CF32.sample_bytes / min(times)
