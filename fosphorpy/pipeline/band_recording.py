"""The recording of one event's own band."""

from dataclasses import replace
from pathlib import Path

from ..core.axis import Axis
from ..core.block import Block
from ..core.encoding import CF32
from ..core.span import HEADROOM
from ..core.units import Range
from ..engines.down_converter import DownConverter
from ..engines.numpy_filters import NumpyFilters
from ..sources.containers.sigmf_writer import SigmfWriter

_MARGIN_BINS, _MARGIN_SHARE = 4, 0.15
_LEAST_SAMPLES = 2048
"""So many open with the usual FFT size."""


def recorded_band(band: Range, axis: Axis, block: Block) -> Range:
    """An event's band with room for its skirts, in the units of the block that is recorded."""
    margin = _MARGIN_BINS * axis.step_hz + _MARGIN_SHARE * (band[1] - band[0])
    low, high = band[0] - margin, band[1] + margin
    if axis.span and not axis.tuning.sample_rate:
        low, high = ((edge - sum(axis.span) / 2) * axis.stride for edge in (low, high))
    lowest, highest = block.tuning.band(block.encoding.real)
    return max(low, lowest), min(high, highest)


class BandRecording(SigmfWriter):
    """It takes the input's blocks, and converts them on the thread that writes."""

    def __init__(self, folder: Path, kind: str, first: Block, band: Range, samples: int) -> None:
        """It will have about so many of the input's `samples`. A short one gets a higher rate than its band needs."""
        least_rate = _LEAST_SAMPLES / samples * first.stride * (first.tuning.sample_rate or 1)
        self._converter = DownConverter(
            band, first.tuning, NumpyFilters, max(HEADROOM, least_rate / (band[1] - band[0]))
        )
        self._input_stride, self._input_stop = first.stride, first.position
        self.reach = self._converter.reach * first.stride
        """The input samples at each end that only fill the filters."""
        self.least_samples = 2 * (self._converter.reach + self._converter.stride)
        """It must be given so many to be sure of storing any."""
        stride = first.stride * self._converter.stride
        super().__init__(folder, kind, replace(first, encoding=CF32, tuning=self._converter.tuning, stride=stride))

    def stored_share(self, block: Block) -> float:
        return CF32.sample_bytes / self._converter.stride / block.encoding.sample_bytes

    def append(self, block: Block) -> None:
        if block.position != self._input_stop:
            self._converter.reset()
        self._input_stop, stride, most = block.stop, self._input_stride, self._converter.most_samples
        counted = replace(block, position=block.position // stride, stride=1)
        for start in range(0, block.samples, most):
            narrow = self._converter.apply(counted.part(start, start + most))
            if narrow.samples:
                super().append(replace(narrow, position=narrow.position * stride, stride=narrow.stride * stride))

    def close(self) -> None:
        self._converter.close()
        super().close()
