"""What containers, sidecars and names say about samples, and which of them is believed."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.axis import Tuning
from ..core.block import Annotation, Info
from ..core.encoding import CF32, Bytes, Encoding
from ..core.errors import InputError
from ..core.options import Input
from . import metadata
from .extents import Runs


@dataclass(frozen=True)
class Capture:
    """A stretch of a recording with one tuning and no gap."""

    start_sample: int = 0
    sample_rate: float | None = None
    center_hz: float | None = None
    time: float | None = None
    dropped: int = 0
    gap: bool = False

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.sample_rate, self.center_hz)


@dataclass
class Header:
    """What a container, a sidecar or a name says. Whatever is None, it does not say."""

    origin: str
    container: str = "raw"
    encoding: Encoding | None = None
    captures: list[Capture] = field(default_factory=lambda: [Capture()])
    channels: int = 1
    packed_bits: int = 0
    """12 or 24 where components take that many, and are widened to those of `encoding`."""
    extents: Runs | None = None
    """Where the samples are; None for the whole file."""
    annotations: list[Annotation] = field(default_factory=list)
    unit_dbm: float | None = None
    """The power of a sample whose stored value is 1."""
    recordings: tuple[str, ...] = ()
    """The names of all that could be chosen."""
    doubt: str = ""
    """Why the axis may be wrong."""


def widened_12(stored: Bytes) -> NDArray[np.int16]:
    """Pairs of 12-bit values in three bytes, top bit first, to the top bits of 16."""
    first, middle, last = stored.reshape(-1, 3).astype(np.uint16).T
    return np.stack((first << 8 | middle & 0xF0, middle << 12 | last << 4), 1).reshape(-1).view(np.int16)


@dataclass(frozen=True)
class Packing:
    """How to get one channel's samples out of what is stored."""

    encoding: Encoding
    channels: int = 1
    channel: int = 0
    packed_bits: int = 0

    @property
    def plain(self) -> bool:
        return self.channels == 1 and not self.packed_bits

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.encoding.sample_bytes * (3 if self.packed_bits else 4) // 4

    def unpack(self, stored: Bytes, into: Bytes) -> Bytes:
        """Whole frames to samples. Plain samples must have been read into place."""
        count = len(stored) // self.frame_bytes
        samples = into[: count * self.encoding.sample_bytes]
        if not self.plain and count:
            mine = stored[: count * self.frame_bytes].reshape(count, self.channels, -1)[:, self.channel]
            if self.packed_bits == 12:
                samples.view(self.encoding.dtype)[:] = widened_12(mine)
            elif self.packed_bits == 24:
                wide, big_endian = samples.reshape(-1, 4), self.encoding.dtype.str[0] == ">"
                wide[:] = 0
                wide[:, slice(0, 3) if big_endian else slice(1, 4)] = mine.reshape(-1, 3)
            else:
                samples.reshape(count, -1)[:] = mine
        return samples

    def room(self, buffer: Bytes, most_frames: int | None = None) -> Bytes:
        """Where to read the frames whose samples are to end up in `buffer`."""
        count = len(buffer) // self.encoding.sample_bytes
        count = count if most_frames is None else min(count, most_frames)
        if self.plain:
            return buffer[: count * self.frame_bytes]
        return np.empty(min(count, 1 + (8 << 20) // self.frame_bytes) * self.frame_bytes, np.uint8)


class Correction:
    """An option corrects the first rate or centre that a stream states, and later ones move with it."""

    def __init__(self, options: Input) -> None:
        self._rate, self._center = options.sample_rate, options.center_hz
        self._first_rate: float | None = None
        self._first_center: float | None = None

    def tuning(self, rate: float | None, center: float | None) -> Tuning:
        self._first_rate = self._first_rate or rate
        self._first_center = center if self._first_center is None else self._first_center
        if self._center is not None:
            center = self._center + (0 if center is None else center - (self._first_center or 0))
        return Tuning(_later_rate(self._rate, self._first_rate, rate), metadata.number(center))


def _later_rate(option: float | None, first: float | None, later: float | None) -> float | None:
    return metadata.rate(option * (later / first)) if option and first and later else option or later


def resolve(name: str, options: Input, *headers: Header) -> tuple[Info, Packing, list[Capture]]:
    """Takes each value from the options or else the first header that has it. The first header gives the layout."""
    origins: dict[str, str] = {}

    def pick(key: str, option: Any, values: list[Any]) -> Any:
        for origin, value in (("option", option), *zip((header.origin for header in headers), values, strict=True)):
            if value is not None:
                origins[key] = origin
                return value
        return None

    layout, firsts = headers[0], [header.captures[0] for header in headers]
    pick("format", options.format, [header.encoding for header in headers])
    encoding = options.encoding(next((h.encoding for h in headers if h.encoding), CF32))
    rate = pick("sample_rate", options.sample_rate, [first.sample_rate for first in firsts])
    center = pick("center_hz", options.center_hz, [first.center_hz for first in firsts])
    time = pick("start_time", None, [first.time for first in firsts])
    channels = layout.channels
    if layout.container == "WAV" and layout.encoding and encoding.real and not layout.encoding.real:
        channels *= 2  # stereo sound, not I and Q
    if options.channel >= channels:
        raise InputError(f"{name}: has no channel {options.channel}; it has {channels}, numbered from 0")
    fits = {0: True, 12: encoding.dtype.itemsize == 2 and not encoding.real, 24: encoding.dtype.itemsize == 4}
    if not fits[layout.packed_bits]:
        raise InputError(f"{name}: holds {layout.packed_bits}-bit samples, which cannot be read as {encoding.name}")
    if options.recording not in (None, 0, "0") and not layout.recordings:
        raise InputError(f"{name}: has no recording {options.recording}; it is a single one")
    captures = [replace(firsts[0], sample_rate=rate, center_hz=center, time=time)]
    for capture in layout.captures[1:]:
        # An option corrects the first centre, and later ones move with it.
        known = capture.center_hz is not None and firsts[0].center_hz is not None
        moved = center + (capture.center_hz - firsts[0].center_hz) if known else capture.center_hz  # type: ignore[operator]
        if moved is None and firsts[0].center_hz is None:
            moved = center
        later_rate = _later_rate(options.sample_rate, firsts[0].sample_rate, capture.sample_rate) or rate
        is_same = (later_rate, moved) == (capture.sample_rate, capture.center_hz)
        captures.append(capture if is_same else replace(capture, sample_rate=later_rate, center_hz=moved))
    info = Info(
        name, encoding, Tuning(rate, center), None, 0, time, layout.container, origins, tuple(layout.annotations)
    )
    if layout.unit_dbm is not None:
        info = replace(info, level_offset_db=layout.unit_dbm + 20 * math.log10(encoding.full_scale))
    if len(layout.recordings) > 1:
        info = replace(info, recordings=layout.recordings)
    return info, Packing(encoding, channels, options.channel, layout.packed_bits), captures
