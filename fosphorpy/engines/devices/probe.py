"""The child process that takes the risks: it loads drivers, runs the real kernels, and tries GL sharing."""

import json
import os
import sys
import time
from typing import Any

import numpy as np

from ...core.axis import Tuning
from ...core.encoding import Encoding
from ...core.errors import DeviceError, first_line
from ...core.frame import Patch
from ...core.levels import Settings
from ...core.windows import window_values
from ...display.gl.gl import GL, generate
from ..backend import MakeBackend
from ..engine import Engine
from .choose import backend_for
from .device import FFTW, Device
from .drivers import load

_CF32 = Encoding.named("cf32")
_LIVE_TRACE = Patch("traces", np.arange(1024, dtype=np.int32), 1, np.array([[0, 1]], np.int32))


def _run_known_signal(make_backend: MakeBackend, spectra: int) -> Engine:
    settings = Settings(overlap=0)
    noise = np.random.default_rng(1).normal(0, 0.02, (1024 * spectra, 2)) @ (1, 1j)
    samples = (noise + 0.1 * np.exp(0.77j * np.arange(len(noise)))).astype(np.complex64)
    window = window_values(settings.window, 1024)
    powers = np.abs(np.fft.fftshift(np.fft.fft(samples.reshape(-1, 1024) * window), axes=1) / window.sum()) ** 2
    engine = Engine(settings, Tuning(), _CF32, make_backend, display=True)
    engine.feed(samples.view(np.uint8), _CF32)
    assert engine.display
    engine.display.step()
    summary, mean_db = engine.summary(), 10 * np.log10(powers.mean(axis=0))
    mean_row_db = (summary.level_edges_db[:-1] + 0.25) @ summary.hits / spectra
    checks: tuple[tuple[Any, Any, float], ...] = (
        (summary.mean_db, mean_db, 0.02),
        (summary.max_db, 10 * np.log10(powers.max(axis=0)), 0.02),
        (summary.hits.sum(axis=0), spectra, 0),
        (mean_row_db, 10 * np.log10(powers).mean(axis=0), 0.3),
        (engine.backend.present([_LIVE_TRACE])(), mean_db, 0.02),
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


def _compute(device: Device, context: Any) -> dict[str, Any]:
    # A simulator would take minutes over more than a few spectra.
    engine = _run_known_signal(backend_for(device, context), 2 if device.type == "simulator" else 300)
    if device.type != "cpu":
        return {}
    return {"rate": _rate(engine), "fftw_rate": _rate(_run_known_signal(backend_for(FFTW), 2))}


def _share(device: Device, handle: Any, api: str, renderer: str) -> dict[str, Any]:
    from ...display.gl import current, egl, window
    from ..opencl.sharing import SharedBuffer

    with egl.surfaceless(renderer) if api == "egl" else window.hidden():
        context = current.current()
        if (context.api, current.renderer()) != (api, renderer):
            raise DeviceError(f"cannot make a second context on {renderer} to test with")
        shared = SharedBuffer(handle, context.api, context.handle, context.display)
        buffer = generate("Buffers")
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
        seen = np.zeros(1024, np.float32)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, seen.nbytes, seen, GL.GL_STREAM_COPY)
        GL.glFinish()
        shared.attach(buffer)
        backend = _run_known_signal(backend_for(device, shared.context), 2).backend
        backend.present([_LIVE_TRACE], shared)()
        GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, seen.nbytes, seen)
        shared.detach()
        if not np.array_equal(seen, backend.present([_LIVE_TRACE])()):  # type: ignore[arg-type]
            raise DeviceError("GL does not see what OpenCL wrote")
    return {}


def _answer(task: str, vendors: list[str] | None, device: str = "", **details: str) -> dict[str, Any]:
    from ..opencl.runtime import cl

    found = load(vendors)
    if task == "load":
        return {}
    subject, handle = next(each for each in found.devices if each.id == device), found.handles[device]
    if task == "share":
        return _share(subject, handle, **details)
    return _compute(subject, cl.Context([handle]))


def main() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        verdict = {"error": None} | _answer(**json.loads(sys.argv[1]))
    except Exception as error:
        verdict = {"error": first_line(error)}
    print("\nVERDICT", json.dumps(verdict), flush=True)
    os._exit(0)  # some drivers hang while they are unloaded


if __name__ == "__main__":
    main()
