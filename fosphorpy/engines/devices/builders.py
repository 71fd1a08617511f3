"""Building backends and filters on a device, with no kernel that has not passed its test there."""

import logging
import threading
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ...core.encoding import CF32, Encoding
from ...core.errors import SelfTestError
from ...core.span import Filter
from ..backend import Backend, Job, MakeBackend
from ..down_converter import Filters, MakeFilters
from ..numpy_filters import NumpyFilters
from .device import FFTW, Device
from .drivers import survey
from .proofs import filters_verdict, kernels_verdict, known_verdict, tiles_verdict
from .verdicts import Verdict

if TYPE_CHECKING:
    from ..opencl.shape import Limits

log = logging.getLogger(__name__)
_contexts: dict[str, Any] = {}
_making_context = threading.Lock()


def plain_context(device_id: str) -> Any:
    """The one that all engines share, unless they share with GL."""
    from ..opencl.runtime import make_context

    with _making_context:
        if device_id not in _contexts:
            _contexts[device_id] = make_context(survey().handles[device_id])
        return _contexts[device_id]


def limits_of(device: Device) -> "Limits":
    from ..opencl.shape import Limits

    return Limits.of(device.type, device.traits)


def _as_measured(limits: "Limits", verdict: Verdict, subject: str) -> "Limits":
    if verdict["error"]:
        raise SelfTestError(f"{subject}: {verdict['error']}")
    return replace(limits, timely_points=verdict.get("timely_points", limits.timely_points))


def prove(device: Device, job: Job, retry: bool) -> "Limits":
    """Raises unless an OpenCL device has room for the job, and gets its kernels right."""
    limits, size = limits_of(device), job.settings.fft_size
    limits.check_room(job)
    verdict = kernels_verdict(device, size, job.encoding, job.display, retry)
    return _as_measured(limits, verdict, f"{size} points of {job.encoding.name}")


def needs_test(device: Device, job: Job, retry: bool) -> bool:
    """Whether a job would have to wait for a child process. Raises if the device has no room for it."""
    if device.id == FFTW.id:
        return False
    limits_of(device).check_room(job)
    return known_verdict(device, retry, job.settings.fft_size, job.encoding, job.display) is None


def stand_in_for(job: Job) -> Backend:
    from ..host.backend import FftwBackend

    return FftwBackend(job, stands_in=True)


def compile_ahead(device: Device, job: Job, retry: bool) -> None:
    """Does the slow part of building a backend in an OpenCL device's plain context."""
    from ..opencl.program import build_lasting
    from ..opencl.shape import choose_shape

    shape = choose_shape(prove(device, job, retry), job.settings.fft_size, job.encoding.sample_bytes)
    build_lasting(plain_context(device.id), shape.recipe(job.encoding))


def backend_for(device: Device, context: Any = None, retry: bool = False) -> MakeBackend:
    """How to build backends on a device: in its plain context, or in the one given."""
    if device.id == FFTW.id:
        from ..host.backend import FftwBackend

        return FftwBackend
    from ..opencl.backend import OpenClBackend

    def make_backend(job: Job) -> Backend:
        limits = prove(device, job, retry)
        backend = OpenClBackend(context or plain_context(device.id), device.name, limits, job, lasting=context is None)
        backend.prove_tiles = partial(prove_tiles, device, job.settings.fft_size, retry)
        return backend

    return make_backend


def prove_tiles(device: Device, size: int, retry: bool) -> None:
    """Raises unless an OpenCL device gets the detector's kernels right."""
    if error := tiles_verdict(device, size, retry)["error"]:
        raise SelfTestError(f"detection at {size} points: {error}")


def filters_for(device: Device, expected: tuple[Encoding, ...] = (CF32,), retry: bool = False) -> MakeFilters:
    """How to build a down-converter's filters: on the device if it gets the expected formats right, or in numpy."""
    return NumpyFilters if device.id == FFTW.id else partial(_make_filters, device, expected, retry)


def prove_filters(device: Device, retry: bool, encoding: Encoding) -> "Limits":
    """Raises unless an OpenCL device gets a span of such samples right."""
    read_as = encoding.for_engine()
    return _as_measured(limits_of(device), filters_verdict(device, read_as, retry), f"a span of {read_as.name}")


def _make_filters(device: Device, expected: tuple[Encoding, ...], retry: bool, filters: tuple[Filter, ...]) -> Filters:
    from ..opencl.filters import OpenClFilters

    try:
        limits = min((prove_filters(device, retry, each) for each in expected), key=lambda each: each.timely_points)
    except SelfTestError as error:
        _warn_once(f"{device.name} [{device.id}] failed: {error}; filtering with numpy")
        return NumpyFilters(filters)
    return OpenClFilters(plain_context(device.id), limits, partial(_readable, device, retry), filters)


def _readable(device: Device, retry: bool, encoding: Encoding) -> Encoding:
    """For a format that turns up in mid-run: itself, or floats if only those are filtered rightly."""
    try:
        prove_filters(device, retry, encoding)
    except SelfTestError as error:
        prove_filters(device, retry, encoding.as_float())
        _warn_once(f"{device.name} [{device.id}] failed: {error}; giving it floats")
        return encoding.as_float()
    return encoding


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
