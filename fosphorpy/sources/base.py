"""What every source does."""

import threading
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal

from ..core.axis import Tuning
from ..core.block import Block, Info
from ..core.encoding import Bytes
from ..core.errors import InputError

POLL_S = 0.1
"""The longest that a source waits before it looks whether it has been interrupted."""


class Source(ABC):
    """Fills buffers with samples. One thread reads; `interrupt` and `tune` may come from any other."""

    info: Info
    kind: Literal["file", "pipe", "live", "pushed"]
    """A file can wait and seek, a pipe can only wait, and a live source can do neither."""
    trouble = ""
    """What is wrong just now, for the status line."""
    doubt = ""
    """Why the axis may be wrong, for the status line."""
    shown = False
    """Set when it feeds a display."""
    slack_s = 0.0
    """How long that display lets samples gather before they are read."""
    in_memory = False
    """Whether `read` gives samples where they lie, and needs no buffer."""
    tunable = False
    gain_db: float | None = None
    skipped = 0
    """Lines or records so far that were no rows of a sweep."""
    may_grow = is_following = False
    """A log may grow after it has ended, and from then on it has no end."""
    files: tuple[Path | int, ...] = ()
    """What it reads, by path or descriptor, so that no output overwrites it."""

    def __init__(self) -> None:
        self.interrupted = threading.Event()

    @abstractmethod
    def read(self, buffer: Bytes) -> Block | None:
        """Waits for samples and puts some at the start of `buffer`. None means the end, or an interruption."""

    def read_up_to(self, samples: int, buffer: Bytes) -> Block | None:
        """For a source that is `in_memory`, where the buffer does not say how much is wanted."""
        return self.read(buffer)

    def survey(self) -> bool:
        """Reads a log through, where only that tells its tunings. It says whether `info` has more in it now."""
        return False

    def follow(self) -> int | None:
        """For one that `may_grow` and has ended. If it has grown, it starts again, and gives where it had ended."""
        return None

    def identify(self) -> None:  # noqa: B027 (most sources know at once)
        """Waits, where the source describes itself only in its first bytes, until `info` is complete."""

    def interrupt(self) -> None:
        self.interrupted.set()

    def time_at(self, position: int) -> float | None:
        """The Unix time of a sample, where the source can tell it without a block."""
        return None

    def forget_played(self) -> None:  # noqa: B027 (only a file plays anything twice)
        """Makes what follows a first pass again. Any thread may call it."""

    def seek(self, position: int) -> None:
        raise InputError(f"{self.info.name}: only a file can seek")

    def tune(self, tuning: Tuning, gain_db: float | None) -> None:
        """For a source that is `tunable`. A gain of None is automatic."""
        raise InputError(f"{self.info.name} cannot be tuned from here")

    def step_gain(self, direction: int) -> None:
        """One step up or down."""
        raise InputError(f"{self.info.name} cannot be tuned from here")

    def close(self) -> None:
        self.interrupt()
