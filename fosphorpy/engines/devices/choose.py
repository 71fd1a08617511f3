"""Choosing a device: the best match of a spec that has proved itself."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace

from ...core.errors import DeviceError, InputError
from . import filters
from .device import FFTW, Device
from .drivers import inherited, is_known_to_load, survey
from .proofs import device_verdict
from .score import raced, ranked, scored, unusable
from .verdicts import forget_verdicts

log = logging.getLogger(__name__)
INSTALL_HINT = "no OpenCL device found; for more speed install your GPU's OpenCL driver" + (
    ", or PoCL (pocl-opencl-icd)" if sys.platform == "linux" else ""
)


def _proved(device: Device, retry: bool) -> Device:
    if device.id == FFTW.id or not device.usable:
        return device
    verdict = device_verdict(device, retry)
    if verdict["error"]:
        return unusable(device, verdict["error"])
    return raced(device, verdict["rate"], verdict["fftw_rate"]) if device.type == "cpu" else device


def spec_in_force(spec: str | None) -> str:
    if spec is not None and not isinstance(spec, str):
        raise InputError(f"the device must be text, such as '0:1' or 'gpu', not {spec!r}")
    spec = ",".join(filters.terms(spec or "") or filters.terms(os.environ.get("FOSPHOR_CL_DEV", "")))
    if spec != FFTW.id and inherited():
        warnings.warn(
            "OpenCL does not survive a fork, so this process uses FFTW; start workers with 'spawn'", stacklevel=1
        )
        return FFTW.id
    return spec


def _known(spec: str, retry: bool) -> list[Device]:
    return [scored(device) for device in (*(() if spec == FFTW.id else survey(retry).devices), FFTW)]


def _matches(spec: str, devices: list[Device]) -> list[Device]:
    matches = filters.parse(spec)(devices)
    if not matches:
        error = InputError(f"no device matches '{spec}'; --device and FOSPHOR_CL_DEV can name one of these:")
        for device in devices:
            error.add_note(f"  {device.id:5} {device.type:11} {device.name} ({device.platform})")
        raise error
    return [device for device in ranked(devices) if device in matches]


def likely_device(spec: str | None) -> Device | None:
    """The first OpenCL device that `candidates` will try; None unless all drivers are known to load."""
    spec = spec_in_force(spec)
    if spec == FFTW.id or not is_known_to_load():
        return None
    return next((device for device in _matches(spec, _known(spec, retry=False)) if device.id != FFTW.id), None)


def candidates(spec: str | None) -> Iterator[Device]:
    """The devices to use, best first, each proved only when its turn comes."""
    spec = spec_in_force(spec)
    waiting = _matches(spec, _known(spec, retry=bool(spec)))
    if not spec and len(waiting) == 1:
        log.warning(INSTALL_HINT)
    proved: set[str] = set()
    faults = []
    while waiting:
        device = waiting.pop(0)
        if device.id not in proved:
            proved.add(device.id)
            device = _proved(device, retry=bool(spec))
            if not device.usable:
                faults.append(f"{device.name} [{device.id}] cannot be used: {device.reason}")
                if filters.usable(waiting):
                    log.warning("%s", faults[-1])
                continue
            if waiting and device.score < waiting[0].score:
                waiting = sorted([device, *waiting], key=lambda other: -other.score)
                continue
        yield device
    if len(faults) == len(proved):
        raise DeviceError("; ".join(faults))


def list_devices(spec: str | None = None) -> list[Device]:
    """Every device, or those that match `spec`, each tested and scored. `selected` marks the one that would be used."""
    in_force, asked = spec_in_force(spec), bool(filters.terms(spec or ""))
    forget_verdicts(passes_too=False)  # at every size and format, where `retry` covers only what is tested here
    devices = _known(in_force if asked else "", retry=True)
    matching = {device.id for device in _matches(in_force, devices)}
    devices = [_proved(device, retry=True) for device in devices if device.id in matching or not asked]
    chosen = filters.chain(filters.each(lambda d: d.id in matching), filters.usable, filters.best)(devices)
    return [replace(device, selected=device in chosen) for device in devices]
