"""How the input is doing, for the status line."""

import math
from dataclasses import dataclass, field

from .block import Info
from .options import Playback


@dataclass(frozen=True)
class Status:
    info: Info
    kind: str
    position: int = 0
    playback: Playback = Playback()
    ended: bool = False
    samples: int = 0
    spectra_per_s: float = 0.0
    processed: float = 1.0
    """The share of recent samples that was not dropped."""
    dropped: int = 0
    silent_s: int = 0
    clipping: bool = False
    clipped_at: float = field(default=-math.inf, compare=False)
    """When it last was, by `time.monotonic`."""
    trouble: str = ""
    doubt: str = ""
    """Why the axis may be wrong."""
    tunable: bool = False
    gain_db: float | None = None
    device: str = ""
    bad_samples: int = 0
    skipped: int = 0
    """Lines or records that were no rows of a sweep."""
    following: bool = False
    """Whether a log is growing."""
    events: int | None = None
    """None when no trigger is armed."""
    recording: bool = False
    outside_span: bool = False
    """Whether a retune has left the span behind."""
    cut_overlap: float | None = None
    """What is left of the overlap, while some is given up to keep up."""
