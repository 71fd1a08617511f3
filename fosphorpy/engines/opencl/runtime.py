"""pyopencl, imported without its caches on disk.

It raises when they are damaged or read-only, and drivers keep built kernels themselves.
"""

import ctypes
import os
import sys
from functools import cache
from typing import Any

_OURS = "PYOPENCL_NO_CACHE" not in os.environ
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
try:
    import pyopencl as cl
finally:
    if _OURS:
        del os.environ["PYOPENCL_NO_CACHE"]

__all__ = ["cl", "loader"]


@cache
def loader() -> Any:
    """The OpenCL loader that pyopencl uses, for the calls that it does not wrap."""
    # Outside Windows, a handle to the extension module also finds the symbols of the libraries it uses.
    return ctypes.CDLL("OpenCL.dll" if sys.platform == "win32" else cl._cl.__file__)
