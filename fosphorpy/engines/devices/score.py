"""Scoring and ranking devices by their traits."""

import math
from collections.abc import Sequence
from dataclasses import replace

from .device import FFTW, HOST_FFT, Device, platform_index
from .traits import version_of

_CLASSES = {"discrete GPU": 5000, "integrated GPU": 4000, "accelerator": 3000, "CPU": 2000, "simulator": 100}
"""Further apart than capacity and sharing together can bridge."""
_FFTW_SCORE = 1500
_SLOWER_POINTS = 1500
"""Losing these puts any CPU device below the FFTW engine."""
_SHARING_POINTS = 20
_LEAST_MEMORY_BYTES = 128 << 20


def _fault(device: Device) -> str | None:
    traits = device.traits
    for trait, fault in (("available", "not available"), ("compiler", "no compiler"), ("little_endian", "big-endian")):
        if traits.get(trait) is False:
            return fault
    if (0, 0) < version_of(traits.get("device_version")) < (1, 2):
        return "needs OpenCL 1.2"
    if (traits.get("global_memory_bytes") or _LEAST_MEMORY_BYTES) < _LEAST_MEMORY_BYTES:
        return "less than 128 MiB of memory"
    return None


def unusable(device: Device, reason: str) -> Device:
    return replace(device, usable=False, score=0, reason=reason)


def scored(device: Device) -> Device:
    if device.id == FFTW.id:
        return replace(device, score=_FFTW_SCORE, reason="needs no OpenCL")
    if fault := _fault(device):
        return unusable(device, fault)
    traits = device.traits
    gpu = "integrated GPU" if traits.get("unified_memory") else "discrete GPU"
    kind = {"gpu": gpu, "cpu": "CPU"}.get(device.type, device.type)
    units, mhz = traits.get("compute_units") or 1, traits.get("clock_mhz") or 1000
    mib = (traits.get("global_memory_bytes") or 0) >> 20
    capacity = min(900, round(25 * math.log2(units * mhz) + 15 * math.log2(1 + mib)))
    reason = f"{kind}, {units} units at {mhz} MHz, {mib / 1024:.1f} GiB"
    if traits.get("gl_sharing"):
        capacity, reason = capacity + _SHARING_POINTS, f"{reason}, GL sharing"
    return replace(device, score=_CLASSES[kind] + capacity, reason=reason)


def raced(device: Device, rate: float, fftw_rate: float) -> Device:
    """A CPU device runs on the same cores as FFTW, so only a measurement can rank the two."""
    reason = f"{device.reason}; {rate / fftw_rate:.1f} times {HOST_FFT}'s speed"
    return replace(device, score=device.score - _SLOWER_POINTS if rate < fftw_rate else device.score, reason=reason)


def ranked(devices: Sequence[Device]) -> list[Device]:
    """Best first. A tie goes to the platform with most GPUs, then most CPUs, then most devices."""

    def merit(device: Device) -> tuple[int, ...]:
        types = [other.type for other in devices if platform_index(other) == platform_index(device)]
        return device.usable, device.score, types.count("gpu"), types.count("cpu"), len(types)

    return sorted(devices, key=merit, reverse=True)
