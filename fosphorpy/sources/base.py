"""What every source does, and the options that all of them share."""

import bisect
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.axis import Tuning
from ..core.block import Block, Info
from ..core.encoding import Bytes, Encoding
from ..core.errors import InputError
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
