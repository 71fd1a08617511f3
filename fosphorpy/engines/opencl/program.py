"""Building the kernels and launching them."""

import re
import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.encoding import Encoding
from ...core.levels import LEVELS
from ...core.resources import KERNELS
from .runtime import cl

_COMPONENTS = {"<f4": "float", "<i2": "short", "|i1": "char", "|u1": "uchar"}


def _source(name: str, seen: set[str]) -> str:
    """A file with its includes in place: drivers' caches overlook included files, and -I trips on spaces."""
    if name in seen:
        return ""
    seen.add(name)
    text = (KERNELS / name).read_text(encoding="utf-8")
    return re.sub(r'^#include "(.+)"$', lambda match: _source(match[1], seen), text, flags=re.MULTILINE)


def _build(context: Any, files: tuple[str, ...], options: tuple[str, ...]) -> Any:
    seen: set[str] = set()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)  # raised for any build log, even a friendly one
        return cl.Program(context, "".join(_source(name, seen) for name in files)).build(list(options))


# Even a cached build takes a tenth of a second, and PoCL never frees the megabytes that each one costs.
_build_once = lru_cache(maxsize=64)(_build)


class Program:
    """The kernels of some files, for one sample format."""

    def __init__(
        self, queue: Any, files: Sequence[str], shaped: Mapping[str, int], encoding: Encoding, lasting: bool
    ) -> None:
        """`lasting` says that the context lives as long as the process, so that its programs may too."""
        defines = {
            "LEVELS": LEVELS,
            "COMPONENT": _COMPONENTS[encoding.dtype.str],
            "BITS": 8 * encoding.dtype.itemsize,
            "REAL": int(encoding.real),
            "SWAP": int(encoding.swap_iq),
            **shaped,
        }
        options = ("-w", *(f"-D{name}={value}" for name, value in defines.items()))
        self._program = (_build_once if lasting else _build)(queue.context, tuple(files), options)
        self._queue = queue
        self._kernels: dict[str, Any] = {}

    def group_limit(self, *names: str) -> int:
        """The largest work-group that all of these kernels allow, which registers can hold below the device's."""
        query = cl.kernel_work_group_info.WORK_GROUP_SIZE
        return min(int(cl.Kernel(self._program, name).get_work_group_info(query, self._queue.device)) for name in names)

    def launch(self, name: str, items: tuple[int, ...], group: tuple[int, ...], *args: Any, after: Any = None) -> Any:
        """Python's ints go as int and its floats as float. `items` is rounded up to whole groups."""
        kernel = self._kernels.get(name)
        if kernel is None:
            kernel = self._kernels[name] = cl.Kernel(self._program, name)
            types = {int: np.int32, float: np.float32}
            kernel.set_scalar_arg_dtypes([types.get(type(arg)) for arg in args])
        whole = tuple(-(-count // size) * size for count, size in zip(items, group, strict=True))
        return kernel(self._queue, whole, group, *args, wait_for=after and [after])
