"""How the input is doing, for the status line."""

from dataclasses import dataclass

from .block import Info


@dataclass(frozen=True)
class Status:
    info: Info
    kind: str
    position: int = 0
    paused: bool = False
    ended: bool = False
    loop: bool = False
    speed: float = 1.0
    spectra_per_s: float = 0.0
    processed: float = 1.0
    """The share of recent samples that was not dropped."""
    dropped: int = 0
    silent_s: int = 0
    clipping: bool = False
    trouble: str = ""
    gain_db: float | None = None
    device: str = ""
    bad_samples: int = 0
    events: int | None = None
    """None when no trigger is armed."""
    recording: bool = False
    utc_offset_s: float | None = None
    """Unix time of the input's sample 0, where it has a clock."""
