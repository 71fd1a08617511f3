"""The child process that tries whether GL sees what OpenCL writes."""

from typing import Any

import numpy as np

from ...core.encoding import CF32
from ...core.errors import DeviceError
from ...core.frame import Patch
from ...core.options import Settings
from ...engines.backend import Job
from ...engines.devices.builders import limits_of
from ...engines.devices.drivers import load
from ...engines.devices.self_test import check_kernels
from ...engines.devices.verdicts import report
from ...engines.opencl.backend import OpenClBackend
from ...engines.opencl.sharing import SharedBuffer
from . import current, egl, window
from .gl import GL, generate

LIVE_TRACE = Patch("traces", np.arange(1024, dtype=np.int32), 1, np.array([[0, 1]], np.int32))


def _answer(task: str, vendors: list[str] | None, device: str, api: str, renderer: str) -> dict[str, Any]:
    found = load(vendors)
    with egl.windowless(renderer) if api == "egl" else window.hidden():
        context = current.current()
        if (context.api, current.renderer()) != (api, renderer):
            raise DeviceError(f"cannot make a second context on {renderer} to test with")
        shared, buffer, seen = SharedBuffer(found.handles[device], *context), generate("Buffers"), np.zeros(1024, "f4")
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, seen.nbytes, seen, GL.GL_STREAM_COPY)
        GL.glFinish()
        shared.attach(buffer)
        backend = OpenClBackend(shared.context, "", limits_of(found.find(device)), Job(Settings(1024), CF32, True))
        check_kernels(backend, long_slice=2)
        backend.present([LIVE_TRACE], shared)()
        GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, seen.nbytes, seen)
        shared.detach()
        if not np.array_equal(seen, backend.present([LIVE_TRACE])()):  # type: ignore[arg-type]
            raise DeviceError("GL does not see what OpenCL wrote")
    return {}


if __name__ == "__main__":
    report(_answer)
