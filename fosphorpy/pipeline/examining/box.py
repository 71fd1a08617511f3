"""A box in time and frequency: its own spectra, and its samples."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Frame
from ...core.levels import to_db
from ...core.options import FFT_SIZES, Settings
from ...core.span import cascade
from ...core.units import Range
from ...engines.devices.device import FFTW
from ..background import Steps
from ..extract import filters_fit, from_recording
from .reader import Reader
from .stretch import Question, picture_of
from .zoom import resolving

MOST_VALUES = 1 << 21
_HEADROOM = 4
"""Enough samples to a symbol for its shape to show."""
_SMALL_SAMPLES = 1 << 22
"""Up to here FFTW is done before a driver could build kernels for another size."""
_WINDOWS_WANTED, _BINS_WANTED = 8, 16


class Box(NamedTuple):
    question: Question
    band: Range
    """It lies within the input's."""


@dataclass(frozen=True, eq=False)
class BoxValues:
    samples: NDArray[np.complex64]
    first: int
    stride: int
    power_db: float
    """Unlike the spectra, whose window tapers, it weighs the box's ends as much as its middle."""


class BoxReading(NamedTuple):
    box: Box
    frame: Frame | None
    """None until it is measured."""
    values: BoxValues | None
    """None for sweeps, if there are too many, or if the recording is too short for the band's filters."""
    clips: bool = False


def _settings(box: Box) -> Settings:
    """The window tapers the first and last spectra, so a short box gets a short FFT, as far as its width allows."""
    recording, stretch, tuning, settings = box.question
    real = recording.info.encoding.real
    if tuning.is_swept or settings.baseline:
        return settings
    settings = resolving(
        settings, settings.axis(tuning, real), box.band, stretch.length // _WINDOWS_WANTED, 2 * _BINS_WANTED
    )
    axis = settings.axis(tuning, real)
    while axis.fft_size > FFT_SIZES[0] and axis.window_samples * _WINDOWS_WANTED > stretch.length:
        if box.band[1] - box.band[0] < 2 * _BINS_WANTED * axis.step_hz and axis.least_samples <= stretch.length:
            break
        axis = replace(axis, fft_size=axis.fft_size // 2)
    if axis.fft_size == settings.fft_size:
        return settings
    window = settings.window if isinstance(settings.window, str) else Settings.window
    return replace(settings, fft_size=axis.fft_size, window=window)


def _power_db(samples: NDArray[np.complex64], width: float, count: int) -> float:
    """Within a width, in cycles a sample, round zero: the filters' skirts are left out."""
    size = 2 << (len(samples) - 1).bit_length()
    shares = np.clip(width * size / 2 - np.abs(np.fft.fftfreq(size, 1 / size)) + 0.5, 0, 1) if width < 1 else 1
    energy = (np.abs(np.fft.fft(samples, size)) ** 2 * shares).sum() / size
    return float(to_db(energy / max(1, count)))


def read_box(device: Callable[[], str], box: Box) -> Steps[BoxReading]:
    recording, stretch, tuning, _ = box.question
    chosen = FFTW.id if stretch.length <= _SMALL_SAMPLES else device()
    rate, width_hz, values = tuning.sample_rate or 1.0, box.band[1] - box.band[0], None
    stride = 0 if tuning.is_swept else cascade(rate, width_hz, _HEADROOM).stride
    if 0 < stride <= stretch.length <= MOST_VALUES * stride and filters_fit(recording, tuning, box.band):
        first = -(-stretch.start // stride) * stride
        samples, found = np.zeros(-((first - stretch.stop) // stride), np.complex64), 0
        for block in from_recording(recording, stretch, box.band, chosen, _HEADROOM):
            if block.samples and block.stride == stride:
                samples[(block.position - first) // stride :][: block.samples] = block.data.view(np.complex64)
                found += block.samples
            yield None
        values = BoxValues(samples, first, stride, _power_db(samples, width_hz * stride / rate, found))
    yield BoxReading(box, None, values)
    with closing(Reader(lambda: chosen)) as reader:
        for picture in picture_of(reader, box.question._replace(settings=_settings(box))):
            yield BoxReading(box, picture.frame, values, picture.clips) if picture and picture.exact == 1 else None
