"""The child process that takes the risks: it loads drivers and runs the real kernels."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.axis import Tuning
from ...core.encoding import Encoding
from ...core.errors import DeviceError, first_line
from ...core.frame import Patch
from ...core.options import Settings
from ...core.windows import window_values
from ..backend import MakeBackend
from ..engine import Engine
from .choose import backend_for
from .device import FFTW
from .drivers import load

_CF32 = Encoding.named("cf32")
LIVE_TRACE = Patch("traces", np.arange(1024, dtype=np.int32), 1, np.array([[0, 1]], np.int32))


def run_known_signal(make_backend: MakeBackend, spectra: int) -> Engine:
    settings = Settings(overlap=0)
    noise = np.random.default_rng(1).normal(0, 0.02, (1024 * spectra, 2)) @ (1, 1j)
    samples = (noise + 0.1 * np.exp(0.77j * np.arange(len(noise)))).astype(np.complex64)
    window = window_values(settings.window, 1024)
    powers = np.abs(np.fft.fftshift(np.fft.fft(samples.reshape(-1, 1024) * window), axes=1) / window.sum()) ** 2
    engine = Engine(settings, Tuning(), _CF32, make_backend, display=True)
    engine.feed(samples.view(np.uint8), _CF32)
    assert engine.picture
    engine.picture.step()
    summary, mean_db = engine.summary(), 10 * np.log10(powers.mean(axis=0))
    mean_row_db = (summary.level_edges_db[:-1] + 0.25) @ summary.hits / spectra
    checks: tuple[tuple[Any, Any, float], ...] = (
        (summary.mean_db, mean_db, 0.02),
        (summary.max_db, 10 * np.log10(powers.max(axis=0)), 0.02),
        (summary.hits.sum(axis=0), spectra, 0),
        (mean_row_db, 10 * np.log10(powers).mean(axis=0), 0.3),
        (engine.backend.present([LIVE_TRACE])(), mean_db, 0.02),
    )
    if not all(np.abs(found - wanted).max() <= tolerance for found, wanted, tolerance in checks):
        raise DeviceError("computes a known signal wrongly")
    return engine


def _rate(engine: Engine) -> float:
    block = np.random.default_rng(1).standard_normal(1 << 22, np.float32).view(np.uint8)
    times = []
    for _ in range(12):
        start = time.perf_counter()
        engine.feed(block, _CF32)
        engine.bad_samples()
        times.append(time.perf_counter() - start)
        if sum(times) > 2:
            break
    return len(block) / _CF32.sample_bytes / min(times)


def _answer(task: str, vendors: list[str] | None, device: str = "") -> dict[str, Any]:
    from ..opencl.runtime import cl

    found = load(vendors)
    if task == "load":
        return {}
    subject, context = found.find(device), cl.Context([found.handles[device]])
    # A simulator would take minutes over more than a few spectra.
    engine = run_known_signal(backend_for(subject, context), 2 if subject.type == "simulator" else 300)
    if subject.type != "cpu":
        return {}
    return {"rate": _rate(engine), "fftw_rate": _rate(run_known_signal(backend_for(FFTW), 2))}


def report(answer: Callable[..., dict[str, Any]]) -> None:
    """Answers the parent's question, and ends the process."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        verdict = {"error": None} | answer(**json.loads(sys.argv[1]))
    except Exception as error:
        verdict = {"error": first_line(error)}
    print("\nVERDICT", json.dumps(verdict), flush=True)
    os._exit(0)  # some drivers hang while they are unloaded


if __name__ == "__main__":
    report(_answer)
