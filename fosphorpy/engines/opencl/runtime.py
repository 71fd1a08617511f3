"""pyopencl, imported without its caches on disk.

It raises when they are damaged or read-only, and drivers keep built kernels themselves.
"""

import ctypes
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from ctypes import POINTER, byref, c_int32, c_ssize_t, c_uint32, c_void_p
from functools import cache
from typing import Any

from ...core.errors import DeviceError

_OURS = "PYOPENCL_NO_CACHE" not in os.environ
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
try:
    import pyopencl as cl
finally:
    if _OURS:
        del os.environ["PYOPENCL_NO_CACHE"]

__all__ = ["cl", "loader", "make_context", "start_drivers"]


@cache
def loader() -> Any:
    """The OpenCL loader that pyopencl uses, for the calls that it does not wrap."""
    # Outside Windows, a handle to the extension module also finds the symbols of the libraries it uses.
    return ctypes.CDLL("OpenCL.dll" if sys.platform == "win32" else cl._cl.__file__)


# pyopencl's own calls for these two keep every other thread waiting, for some tenths of a second.
def start_drivers() -> None:
    with suppress(OSError, AttributeError):
        loader().clGetPlatformIDs(0, None, byref(c_uint32()))


def make_context(device: Any, properties: Sequence[int] = ()) -> Any:
    """`properties` end in 0."""
    try:
        create, status = loader().clCreateContext, c_int32()
    except (OSError, AttributeError) as error:
        if properties:
            raise DeviceError(f"the OpenCL loader cannot be reached: {error}") from error
        return cl.Context([device])
    create.argtypes = [POINTER(c_ssize_t), c_uint32, POINTER(c_void_p), c_void_p, c_void_p, POINTER(c_int32)]
    create.restype = c_void_p
    listed = (c_ssize_t * len(properties))(*properties) if properties else None
    handle = create(listed, 1, byref(c_void_p(device.int_ptr)), None, None, byref(status))
    if status.value:
        raise DeviceError(f"clCreateContext failed: {cl.status_code.to_string(status.value, 'error %d')}")
    return cl.Context.from_int_ptr(handle, retain=False)
