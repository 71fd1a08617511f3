"""What every source does, and the options that all of them share."""

import bisect
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..core.block import Annotation, Block, Info
from ..core.encoding import Bytes, Encoding
from ..core.errors import InputError
from ..core.settings import Tuning
from ..core.units import checked, parse_samples

POLL_S = 0.1
"""The longest that a source waits before it looks whether it has been interrupted."""


class Source(ABC):
    """Fills buffers with samples. One thread reads; `interrupt` and `tune` may come from any other."""

    info: Info
    kind: Literal["file", "pipe", "live", "pushed"]
    """A file can wait and seek, a pipe can only wait, and a live source can do neither."""
    trouble = ""
    """What is wrong just now, for the status line."""
    shown = False
    """Set when it feeds a display."""
    tunable = False
    gain_db: float | None = None
    files: tuple[Path | int, ...] = ()
    """What it reads, by path or descriptor, so that no output overwrites it."""

    def __init__(self) -> None:
        self.interrupted = threading.Event()

    @abstractmethod
    def read(self, buffer: Bytes) -> Block | None:
        """Waits for samples and puts some at the start of `buffer`. None means the end, or an interruption."""

    def identify(self) -> None:  # noqa: B027 (most sources know at once)
        """Waits, where the source describes itself only in its first bytes, until `info` is complete."""

    def interrupt(self) -> None:
        self.interrupted.set()

    def forget_played(self) -> None:  # noqa: B027 (only a file plays anything twice)
        """Makes what follows a first pass again. Any thread may call it."""

    def seek(self, position: int) -> None:
        raise InputError(f"{self.info.name}: only a file can seek")

    def tune(self, center_hz: float | None = None, gain_db: float | None = None) -> None:
        raise InputError(f"{self.info.name} cannot be tuned from here")

    def close(self) -> None:
        self.interrupt()


class Seekable(Source):
    """Keeps its place, and knows which stretches it has played, so that an event fires once."""

    kind = "file"

    def __init__(self, first: int, stop: int) -> None:
        super().__init__()
        self.position = self._first = first
        self._stop = stop
        self._forget = False
        self._edges: list[int] = []
        """The starts and stops of the played stretches, in turn."""

    def forget_played(self) -> None:
        self._forget = True

    def seek(self, position: int) -> None:
        self.position = min(max(position, self._first), self._stop)

    def ahead(self) -> tuple[int, bool]:
        """How many samples may be read as one block, and whether they are a replay."""
        if self._forget:
            self._forget, self._edges = False, []
        index = bisect.bisect_right(self._edges, self.position)
        stop = min([self._stop, *self._edges[index : index + 1]])
        return 0 if self.interrupted.is_set() else stop - self.position, index % 2 == 1

    def advance(self, count: int) -> None:
        start, self.position = self.position, self.position + count
        low, high = bisect.bisect_left(self._edges, start), bisect.bisect_right(self._edges, self.position)
        self._edges[low:high] = [start] * (low % 2 == 0) + [self.position] * (high % 2 == 0)


@dataclass(frozen=True)
class Options:
    """What the user says about an input. It wins over anything that the input says."""

    format: str | None = None
    sample_rate: float | None = None
    center_hz: float | None = None
    full_scale: float | None = None
    swap_iq: bool = False
    channel: int = 0
    start: float | str | None = None
    """Seconds, or text such as "1.5s" or "48000samples"; so is `duration`."""
    duration: float | str | None = None
    gain_db: float | None = None

    def __post_init__(self) -> None:
        Tuning(self.sample_rate, self.center_hz)
        self.encoding(Encoding.named("cf32"))
        if not isinstance(self.channel, int | np.integer) or self.channel < 0:
            raise InputError(f"the channel must be a whole number from 0, not {self.channel!r}")
        if self.gain_db is not None:
            checked("the gain", self.gain_db, -100, 200)

    def encoding(self, otherwise: Encoding) -> Encoding:
        stated = otherwise if self.format is None else Encoding.named(self.format)
        return (otherwise if stated.name == otherwise.name else stated).adjusted(self.full_scale, self.swap_iq)

    def tuning(self, sample_rate: float | None = None, center_hz: float | None = None) -> Tuning:
        return Tuning(self.sample_rate or sample_rate, center_hz if self.center_hz is None else self.center_hz)

    def stretch(self, sample_rate: float | None) -> tuple[int, int | None]:
        """The first sample wanted, and the one after the last."""
        start = 0 if self.start is None else parse_samples(str(self.start), sample_rate)
        if self.duration is None:
            return start, None
        if not (count := parse_samples(str(self.duration), sample_rate)):
            raise InputError("the duration is less than one sample")
        return start, start + count


@dataclass(frozen=True)
class Capture:
    """A stretch of a recording with one tuning and no gap."""

    start_sample: int = 0
    sample_rate: float | None = None
    center_hz: float | None = None
    time: float | None = None
    dropped: int = 0
    gap: bool = False


@dataclass
class Header:
    """What a container, a sidecar or a name says. Whatever is None, it does not say."""

    origin: str
    container: str = "raw"
    encoding: Encoding | None = None
    captures: list[Capture] = field(default_factory=lambda: [Capture()])
    channels: int = 1
    packed_24: bool = False
    """Components take three bytes, and are widened to the four of `encoding`."""
    extents: list[tuple[int, int]] | None = None
    """The offset and size of each run of sample bytes; None for the whole file."""
    annotations: list[Annotation] = field(default_factory=list)


@dataclass(frozen=True)
class Packing:
    """How to get one channel's samples out of what is stored."""

    encoding: Encoding
    channels: int = 1
    channel: int = 0
    packed_24: bool = False

    @property
    def plain(self) -> bool:
        return self.channels == 1 and not self.packed_24

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.encoding.sample_bytes * (3 if self.packed_24 else 4) // 4

    def unpack(self, stored: Bytes, into: Bytes) -> Bytes:
        """Whole frames to samples. Plain samples must have been read into place."""
        count = len(stored) // self.frame_bytes
        samples = into[: count * self.encoding.sample_bytes]
        if not self.plain and count:
            mine = stored[: count * self.frame_bytes].reshape(count, self.channels, -1)[:, self.channel]
            if self.packed_24:
                wide, big_endian = samples.reshape(-1, 4), self.encoding.dtype.str[0] == ">"
                wide[:] = 0
                wide[:, 1 - big_endian : 4 - big_endian] = mine.reshape(-1, 3)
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


def settle(name: str, options: Options, *headers: Header) -> tuple[Info, Packing, list[Capture]]:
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
    encoding = options.encoding(next((h.encoding for h in headers if h.encoding), Encoding.named("cf32")))
    rate = pick("sample_rate", options.sample_rate, [first.sample_rate for first in firsts])
    center = pick("center_hz", options.center_hz, [first.center_hz for first in firsts])
    time = pick("start_time", None, [first.time for first in firsts])
    channels = layout.channels
    if layout.container == "WAV" and layout.encoding and encoding.real and not layout.encoding.real:
        channels *= 2  # stereo sound, not I and Q
    if options.channel >= channels:
        raise InputError(f"{name}: has no channel {options.channel}; it has {channels}, numbered from 0")
    if layout.packed_24 and encoding.dtype.itemsize != 4:
        raise InputError(f"{name}: holds 24-bit samples, which cannot be read as {encoding.name}")
    captures = [replace(firsts[0], sample_rate=rate, center_hz=center, time=time)]
    for capture in layout.captures[1:]:
        # An option corrects the first centre, and later ones move with it.
        known = capture.center_hz is not None and firsts[0].center_hz is not None
        moved = center + (capture.center_hz - firsts[0].center_hz) if known else capture.center_hz  # type: ignore[operator]
        if moved is None and firsts[0].center_hz is None:
            moved = center
        captures.append(
            replace(capture, sample_rate=options.sample_rate or capture.sample_rate or rate, center_hz=moved)
        )
    info = Info(
        name, encoding, Tuning(rate, center), None, 0, time, layout.container, origins, tuple(layout.annotations)
    )
    return info, Packing(encoding, channels, options.channel, layout.packed_24), captures
