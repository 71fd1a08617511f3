"""A GL buffer that OpenCL writes into.

pyopencl's wheels are built without GL sharing, so the few calls it takes go through ctypes to the
same loader, and pyopencl adopts the handles.
"""

from ctypes import POINTER, byref, c_int32, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import Any

from ...core.errors import DeviceError, SharingError
from .runtime import cl, loader, make_context

_CL_CONTEXT_PLATFORM = 0x1084
_CL_GL_CONTEXT_KHR = 0x2008
_DISPLAY_PROPERTIES = {"egl": 0x2009, "glx": 0x200A, "wgl": 0x200B}
"""CL_EGL_DISPLAY_KHR, CL_GLX_DISPLAY_KHR and CL_WGL_HDC_KHR, from cl_khr_gl_sharing."""
_CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE = 0x10000000


@cache
def _loader() -> Any:
    library, status = loader(), POINTER(c_int32)
    library.clCreateFromGLBuffer.argtypes = [c_void_p, c_uint64, c_uint32, status]
    library.clCreateFromGLBuffer.restype = c_void_p
    for call in (library.clEnqueueAcquireGLObjects, library.clEnqueueReleaseGLObjects):
        call.argtypes = [c_void_p, c_uint32, POINTER(c_void_p), c_uint32, c_void_p, c_void_p]
    return library


def context_properties(api: str, context: int, display: int, platform: int) -> list[int]:
    """For CGL, `display` is the context's share group."""
    if api == "cgl":
        return [_CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE, display, 0]
    return [_CL_GL_CONTEXT_KHR, context, _DISPLAY_PROPERTIES[api], display, _CL_CONTEXT_PLATFORM, platform, 0]


def _check(call: str, status: int) -> None:
    if status:
        raise SharingError(f"{call} failed with error {status}")


class SharedBuffer:
    """An OpenCL context made for the current GL context, and one GL buffer within it."""

    def __init__(self, device: Any, api: str, gl_context: int, display: int) -> None:
        try:
            self.context = make_context(device, context_properties(api, gl_context, display, device.platform.int_ptr))
        except DeviceError as error:
            raise SharingError(str(error)) from None
        self._memory: Any = None

    def attach(self, gl_buffer: int) -> None:
        status = c_int32()
        handle = _loader().clCreateFromGLBuffer(self.context.int_ptr, cl.mem_flags.WRITE_ONLY, gl_buffer, byref(status))
        _check("clCreateFromGLBuffer", status.value)
        self._memory = cl.Buffer.from_int_ptr(handle, retain=False)

    def detach(self) -> None:
        """Must come before GL resizes or deletes the buffer."""
        if self._memory is not None:
            self._memory.release()
        self._memory = None

    def acquire(self, queue: Any) -> Any:
        """GL must have finished with the buffer."""
        self._enqueue("clEnqueueAcquireGLObjects", queue)
        return self._memory

    def release(self, queue: Any) -> None:
        """GL may use the buffer once the queue has passed this point."""
        self._enqueue("clEnqueueReleaseGLObjects", queue)

    def _enqueue(self, call: str, queue: Any) -> None:
        _check(call, getattr(_loader(), call)(queue.int_ptr, 1, byref(c_void_p(self._memory.int_ptr)), 0, None, None))
