"""Building the kernels and launching them."""

import warnings
import weakref
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ..backend import floor_power_of_two
from . import binaries
from .recipe import Recipe
from .runtime import cl


@dataclass
class _Kernels:
    """They keep their arguments, so they serve one user at a time."""

    by_name: dict[str, Any] = field(default_factory=dict)
    typed: set[str] = field(default_factory=set)


def _build(context: Any, recipe: Recipe) -> tuple[Any, list[_Kernels]]:
    """With a place for kernels that are not in use. pyopencl takes milliseconds to make each."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)  # raised for any build log, even a friendly one
        return binaries.build(context, recipe.source, recipe.options), []


# Even a cached build takes a tenth of a second, and PoCL never frees the megabytes that each one costs.
build_lasting = lru_cache(maxsize=64)(_build)


class Program:
    """The kernels of one recipe."""

    def __init__(self, queue: Any, recipe: Recipe, lasting: bool) -> None:
        """`lasting` says that the context lives as long as the process, so that its programs may too."""
        self._program, idle = (build_lasting if lasting else _build)(queue.context, recipe)
        self._queue = queue
        try:
            kernels = idle.pop()
        except IndexError:
            kernels = _Kernels()
        weakref.finalize(self, idle.append, kernels).atexit = False
        self._kernels, self._typed = kernels.by_name, kernels.typed
        self._group_limits: dict[str, int] = {}

    def _kernel(self, name: str) -> Any:
        if name not in self._kernels:
            self._kernels[name] = cl.Kernel(self._program, name)
        return self._kernels[name]

    def group(self, name: str, wanted: int) -> int:
        """As much of a power of two as the kernel allows in a work-group. Its registers can make that less."""
        if name not in self._group_limits:
            query = cl.kernel_work_group_info.WORK_GROUP_SIZE
            limit = self._kernel(name).get_work_group_info(query, self._queue.device)
            self._group_limits[name] = floor_power_of_two(limit)
        return min(wanted, self._group_limits[name])

    def runs_required_group(self, name: str, items: int) -> bool:
        """For a kernel that states its group's size. NVIDIA compiles for that size, yet never reports over 256."""
        return self.group(name, items) == items or self._queue.device.platform.name == "NVIDIA CUDA"

    def launch(
        self,
        name: str,
        items: tuple[int, ...],
        group: tuple[int, ...],
        *args: Any,
        after: Any = None,
        queue: Any = None,
    ) -> Any:
        """Python's ints go as int and its floats as float. `items` is rounded up to whole groups."""
        kernel = self._kernel(name)
        if name not in self._typed:
            types = {int: np.int32, float: np.float32}
            kernel.set_scalar_arg_dtypes([types.get(type(arg)) for arg in args])
            self._typed.add(name)
        whole = tuple(-(-count // size) * size for count, size in zip(items, group, strict=True))
        return kernel(queue or self._queue, whole, group, *args, wait_for=after and [after])
