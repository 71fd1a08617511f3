"""The child process that tries whether GL sees what OpenCL writes."""

from typing import Any

import numpy as np

from ...core.errors import DeviceError
from ...engines.devices.choose import backend_for
from ...engines.devices.drivers import load
from ...engines.devices.probe import LIVE_TRACE, report, run_known_signal
from ...engines.opencl.sharing import SharedBuffer
from . import current, egl, window
from .gl import GL, generate


def _answer(task: str, vendors: list[str] | None, device: str, api: str, renderer: str) -> dict[str, Any]:
    found = load(vendors)
    with egl.surfaceless(renderer) if api == "egl" else window.hidden():
        context = current.current()
        if (context.api, current.renderer()) != (api, renderer):
            raise DeviceError(f"cannot make a second context on {renderer} to test with")
        shared, buffer, seen = SharedBuffer(found.handles[device], *context), generate("Buffers"), np.zeros(1024, "f4")
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, seen.nbytes, seen, GL.GL_STREAM_COPY)
        GL.glFinish()
        shared.attach(buffer)
        backend = run_known_signal(backend_for(found.find(device), shared.context), 2).backend
        backend.present([LIVE_TRACE], shared)()
        GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, seen.nbytes, seen)
        shared.detach()
        if not np.array_equal(seen, backend.present([LIVE_TRACE])()):  # type: ignore[arg-type]
            raise DeviceError("GL does not see what OpenCL wrote")
    return {}


if __name__ == "__main__":
    report(_answer)
