"""Small filters over a list of devices, and the device spec that composes them."""

import re
from collections.abc import Callable, Sequence

from .device import FFTW, Device, platform_index
from .score import ranked

Filter = Callable[[Sequence[Device]], list[Device]]
_VENDOR_NAMES = {"amd": "advanced micro devices", "pocl": "portable computing language"}


def each(judge: Callable[[Device], bool]) -> Filter:
    """Makes a filter of a test that judges one device."""
    return lambda devices: [device for device in devices if judge(device)]


def chain(*filters: Filter) -> Filter:
    def apply(devices: Sequence[Device]) -> list[Device]:
        kept = list(devices)
        for step in filters:
            kept = step(kept)
        return kept

    return apply


def with_id(device_id: str) -> Filter:
    return each(lambda device: device_id in (device.id, *device.traits.get("also_listed_as", ())))


def of_type(kind: str) -> Filter:
    return each(lambda device: device.type == kind)


def named(fragment: str) -> Filter:
    words = (fragment, _VENDOR_NAMES.get(fragment, fragment))
    return each(
        lambda d: d.id != FFTW.id and any(word in f"{d.vendor}\n{d.platform}\n{d.name}".lower() for word in words)
    )


usable = each(lambda device: device.usable)


def same_platform(first: Filter) -> Filter:
    """Judges the set: keeps the devices that share a platform with any that `first` keeps."""

    def apply(devices: Sequence[Device]) -> list[Device]:
        platforms = set(map(platform_index, first(devices)))
        return [device for device in devices if platform_index(device) in platforms]

    return apply


def best(devices: Sequence[Device]) -> list[Device]:
    """Judges the set: keeps its best device."""
    return ranked(devices)[:1]


def terms(spec: str) -> list[str]:
    return [term for term in (part.strip().lower() for part in spec.split(",")) if term]


def parse(spec: str) -> Filter:
    # Indices go first: they are found through a platform's first device, which another term may drop.
    return chain(*map(_term, sorted(terms(spec), key=str.isdecimal, reverse=True)))


def _term(term: str) -> Filter:
    if match := re.fullmatch(r"(\d{1,9})(?:\s*:\s*(\d{1,9}))?", term):
        return with_id(f"{int(match[1])}:{int(match[2])}") if match[2] else same_platform(with_id(f"{int(term)}:0"))
    if term in (FFTW.id, "numpy"):
        return with_id(FFTW.id)
    return of_type(term) if term in ("gpu", "cpu", "accelerator", "simulator") else named(term)
