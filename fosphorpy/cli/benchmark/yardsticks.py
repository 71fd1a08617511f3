"""What the hardware does with nothing else to do. Each gives a function that works and returns its samples."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.threads import cores
from ...engines.backend import Backend

Work = Callable[[], int]
_CASE_S, _LEAST_ROUNDS = 0.4, 5
FFTW_SPINS_S = 0.04
"""Its threads spin on after each transform, and would take a core from whatever is timed next."""
_READ_BYTES = 8 << 20
_TRANSLATING_FILTERS = """
import sys, time
from gnuradio import blocks, filter, gr
stride, count, rates = int(sys.argv[1]), 1 << 24, []
taps = filter.firdes.low_pass_2(1, 1, 0.5 / stride, 0.2 / stride, 105)
for kind in [filter.freq_xlating_fir_filter_ccf, filter.freq_xlating_fft_filter_ccc] * 2:
    graph = gr.top_block()
    graph.connect(blocks.null_source(8), blocks.head(8, count), kind(stride, taps, 0.1, 1), blocks.null_sink(8))
    start = time.perf_counter()
    graph.run()
    rates.append(count / (time.perf_counter() - start))
print(max(rates))
"""


def bare_fftw(samples: NDArray[np.complex64], size: int) -> Work | None:
    """One measured plan over the whole block, out of place, on all cores. None without pyFFTW."""
    try:
        import pyfftw
    except ImportError:
        return None

    points, bins = (pyfftw.empty_aligned((len(samples) // size, size), np.complex64) for _ in range(2))
    plan = pyfftw.FFTW(points, bins, flags=("FFTW_MEASURE",), threads=cores(), planning_timelimit=0.3)
    points[:] = samples.reshape(points.shape)

    def work() -> int:
        plan.execute()
        return len(samples)

    return work


def bare_cufft(count: int, size: int) -> Work | None:
    """None without CuPy and a GPU that it can use."""
    try:
        import cupy

        points = cupy.random.standard_normal(2 * count, cupy.float32).view(cupy.complex64).reshape(-1, size)
        bins = cupy.empty_like(points)
        plan = cupy.cuda.cufft.Plan1d(size, cupy.cuda.cufft.CUFFT_C2C, len(points))
    except Exception:
        return None

    def work() -> int:
        for _ in range(32):
            plan.fft(points, bins, cupy.cuda.cufft.CUFFT_FORWARD)
        cupy.cuda.Device().synchronize()
        return 32 * count

    return work


def pinned_copy(backend: Backend) -> Work:
    def work() -> int:
        size = backend.block_bytes
        for each in [size] * 12 + [16] * 3:  # a block takes the slot of the third before it, once that is copied
            backend.load(backend.buffer(each))
        return 12 * size // backend.job.encoding.sample_bytes

    return work


def copying_pieces(samples: NDArray[np.complex64], size: int) -> Work:
    """One thread copies them, so many at a time, into memory that it has used before."""
    pairs = list(zip(samples.reshape(-1, size), samples.copy().reshape(-1, size), strict=True))

    def work() -> int:
        for piece, target in pairs:
            target[:] = piece
        return len(samples)

    return work


@contextmanager
def bare_read(path: Path) -> Iterator[Work]:
    """Every core reads its share of a cf32 file, into one block that is used again and again."""
    size, threads = path.stat().st_size, cores()
    block = np.ones(min(size, threads * _READ_BYTES), np.uint8)

    def read(thread: int) -> None:
        share = block[thread * _READ_BYTES :][:_READ_BYTES]
        with open(path, "rb", buffering=0) as file:
            for start in range(thread * _READ_BYTES, size, len(block)):
                file.seek(start)
                file.readinto(share.data)

    def work() -> int:
        list(pool.map(read, range(threads)))
        return size // 8

    with ThreadPoolExecutor(threads) as pool:
        yield work


def gnu_radio_filter(stride: int) -> float | None:
    """Samples a second through the faster of its two translating filters, with taps as good as ours.

    It usually belongs to the system's Python, so it runs in a process of its own. None without it.
    """
    for python in [sys.executable, "/usr/bin/python3"] if sys.platform == "linux" else [sys.executable]:
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            command = [python, "-c", _TRANSLATING_FILTERS, str(stride)]
            return float(subprocess.run(command, capture_output=True, check=True, timeout=60).stdout.split()[-1])
    return None


def median_rates(works: list[Work], longer: float = 1, pause_s: float = 0) -> list[float]:
    """In turns, so that a busy machine slows all alike. Uneven work needs a `longer` time."""
    rates: list[list[float]] = [[] for _ in works]
    for work in works:  # builds the kernels, and lets the waterfall's rows grow
        work()
        warm = time.perf_counter() + longer * _CASE_S / 4
        while time.perf_counter() < warm:
            work()
    stop = time.perf_counter() + longer * _CASE_S * len(works)
    while len(rates[0]) < _LEAST_ROUNDS or time.perf_counter() < stop:
        for work, found in zip(works, rates, strict=True):
            time.sleep(pause_s)
            start = time.perf_counter()
            found.append(work() / (time.perf_counter() - start))
    return list(map(statistics.median, rates))
