"""What the hardware does with nothing else to do. Each gives a function that works and returns its samples."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...core.threads import cores
from ...engines.backend import Backend

Work = Callable[[], int]


def bare_fftw(samples: NDArray[np.complex64], size: int) -> Work:
    """One measured plan over the whole block, out of place, on all cores."""
    import pyfftw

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
        for _ in range(12):
            backend.load(backend.buffer(backend.block_bytes))
        for _ in range(3):  # asking for a slot waits for its copy
            backend.buffer(backend.block_bytes)
        return 12 * backend.block_bytes // backend.job.encoding.sample_bytes

    return work
