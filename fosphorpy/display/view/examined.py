"""What examining adds to a scene, in plain values."""

from dataclasses import dataclass
from typing import NamedTuple

from ...core.axis import Axis
from ...core.block import Stretch
from ...core.frame import Frame, WholePicture
from ...core.units import Range
from ...pipeline.examining.box import BoxReading

_LEAST_BINS = 8


class Limits(NamedTuple):
    """The frequencies that the view may show, and the narrowest range of them."""

    low_hz: float
    high_hz: float
    least_hz: float

    @classmethod
    def of(cls, axis: Axis, finest_factor: int = 1) -> "Limits":
        return cls(*axis.edges, _LEAST_BINS * axis.step_hz / finest_factor)

    def within(self, wanted: Range | None) -> Range:
        """A range moved and cut to lie inside them."""
        first, last = self.low_hz, self.high_hz
        if wanted is None:
            return first, last
        width = min(max(wanted[1] - wanted[0], self.least_hz), last - first)
        low = min(max((wanted[0] + wanted[1] - width) / 2, first), last - width)
        return low, low + width


class Outline(NamedTuple):
    """A box in time and frequency."""

    stretch: Stretch
    band: Range


@dataclass(frozen=True)
class Examined:
    """The defaults describe a running picture."""

    stopped: bool = False
    """Whether a file is paused or has ended, or the picture is frozen."""
    position: int = 0
    """The playhead."""
    frozen_at: int = 0
    extent: Stretch | None = None
    """All that the timeline shows."""
    whole: WholePicture | None = None
    stretch: Stretch | None = None
    """What the waterfall shows, if it stands still. It may reach beyond the recording."""
    waterfall: Frame | None = None
    """For that stretch, with the input's samples as its clock."""
    active: bool = False
    """Whether the traces and the density are of that stretch too."""
    exact: float = 1.0
    scrolled: Stretch | None = None
    """Instead: the part of a frozen waterfall that is shown, when its samples are gone."""
    has_other_tunings: bool = False
    clips: bool = False
    limits: Limits | None = None
    box: Outline | None = None
    reading: BoxReading | None = None
    trouble: str = ""
