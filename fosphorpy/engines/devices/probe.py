"""The child process that takes the risks: it loads drivers and runs the real kernels."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from ...core.encoding import LEVELS_DB, Encoding
from ...core.options import Settings
from ..backend import Job
from . import timing
from .builders import limits_of
from .device import Device
from .drivers import load
from .self_test import check_filters, check_kernels
from .self_test_tiles import check_tiles
from .verdicts import report


def _answer(task: str, vendors: list[str] | None, device: str = "", **details: Any) -> dict[str, Any]:
    from ..opencl.runtime import make_context

    found = load(vendors)
    if task == "load":
        return {"devices": [asdict(each) for each in found.devices]}
    name = details.pop("format")
    encoding = (LEVELS_DB if name == LEVELS_DB.name else Encoding.named(name)).adjusted(None, details.pop("swap_iq"))
    tests: dict[str, Callable[..., dict[str, Any]]]
    tests = {"compute": _test_kernels, "filters": _test_filters, "tiles": _test_tiles}
    return tests[task](found.find(device), make_context(found.handles[device]), encoding, **details)


def _test_kernels(
    device: Device, context: Any, encoding: Encoding, size: int, display: bool, race: bool = False
) -> dict[str, Any]:
    from ..opencl.backend import OpenClBackend

    limits = replace(limits_of(device), timely_points=2**24)  # room for the long slice
    make_backend = partial(OpenClBackend, context, device.name, limits, lasting=True)
    backend = make_backend(Job(Settings(size), encoding, display))
    check_kernels(backend, 2 if device.type == "simulator" else backend.long_slice)  # it would take minutes over more
    if device.type in ("gpu", "accelerator"):
        return {"timely_points": timing.time_kernels(backend)}
    if not race:
        return {}
    from ..host.backend import FftwBackend

    return {"rate": timing.samples_per_s(make_backend), "fftw_rate": timing.samples_per_s(FftwBackend)}


def _test_tiles(device: Device, context: Any, encoding: Encoding, size: int) -> dict[str, Any]:
    from ..opencl.backend import OpenClBackend

    limits = replace(limits_of(device), timely_points=2**22)
    check_tiles(OpenClBackend(context, device.name, limits, Job(Settings(size), encoding, False), lasting=True))
    return {}


def _test_filters(device: Device, context: Any, encoding: Encoding) -> dict[str, Any]:
    from ..opencl.filters import OpenClFilters

    make_filters = partial(OpenClFilters, context, limits_of(device), lambda given: given)
    check_filters(make_filters, encoding, 4000 if device.type == "simulator" else 40_000)
    if device.type in ("gpu", "accelerator"):
        return {"timely_points": timing.time_filters(make_filters, encoding)}
    return {}


if __name__ == "__main__":
    report(_answer)
