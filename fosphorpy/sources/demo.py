"""A generated band that shows why persistence matters."""

import logging
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core.block import ENDLESS, Block
from ..core.encoding import CF32, Bytes
from ..core.options import Input
from .header import Capture, Header, resolve
from .recording import Recording

log = logging.getLogger(__name__)
_RATE = 2.4e6
_SLOT = 48000
"""The scene is made 20 ms at a time, each slot from its number alone, so it can be entered anywhere."""
_SECONDS = 12
_BED = 1 << 18
Samples = NDArray[np.complex64]


def _shaped_noise(rng: np.random.Generator, size: int, center_hz: float, width_hz: float, power_db: float) -> Samples:
    """Noise that repeats without a seam, with a flat top and the skirts of a real transmitter."""
    offset = np.abs(np.fft.fftfreq(size, 1 / _RATE) - center_hz) / (width_hz / 2)
    shape = 1 / np.sqrt(1 + np.minimum(offset, 4) ** 80) + 0.012 * np.exp(-(offset**2) / 1.6)
    signal = np.fft.ifft(shape * (rng.standard_normal((size, 2)) @ (1, 1j)))
    return (signal * 10 ** (power_db / 20) / signal.std()).astype(np.complex64)


def _carrier(turns: NDArray[np.float64], level_db: float) -> Samples:
    phase = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
    return np.stack((np.cos(phase), np.sin(phase)), axis=1).view(np.complex64)[:, 0] * np.float32(10 ** (level_db / 20))


def _envelope(length: int, edge: int) -> NDArray[np.float32]:
    rise = np.minimum(1, np.minimum(np.arange(length), np.arange(length)[::-1]) / edge)
    return (0.5 - 0.5 * np.cos(np.pi * rise)).astype(np.float32) ** 2


class DemoRecording(Recording):
    """Noise, an FM voice, a hopper, a beacon, rare 200 µs bursts, and a weak carrier under a wide signal."""

    def __init__(self, options: Input) -> None:
        header = Header("demo", "demo", CF32, [Capture(0, _RATE, 433.92e6)])
        info = resolve("demo", replace(options, format=None, channel=0), header)[0]
        first, stop = options.stretch(info.tuning.sample_rate)
        self.stop_sample, origins = stop or first + int(_SECONDS * _RATE), {**info.origins, "samples": "demo"}
        self.info = replace(info, samples=self.stop_sample - first, first_sample=first, origins=origins)
        if options.format not in (None, "cf32") or options.channel:
            log.warning("the demo is one channel of cf32, so --format and --channel have no effect")
        rng = np.random.default_rng(7)
        self._noise = (rng.standard_normal(2 * 1_000_003, np.float32) * np.float32(10 ** (-59 / 20))).view(np.complex64)
        self._wide = _shaped_noise(rng, _BED, -0.62e6, 0.5e6, -33)
        self._hop = _shaped_noise(rng, _SLOT, 0, 30e3, -30) * _envelope(_SLOT, 3000)
        self._burst = _shaped_noise(rng, 1500, 0, 90e3, -17) * _envelope(1500, 510)
        self._wide_edge = _envelope(2 * _SLOT, 4000)
        self._slot = lru_cache(maxsize=8)(self._make)

    def _make(self, slot: int) -> Samples:
        n = slot * _SLOT + np.arange(_SLOT, dtype=np.int64)
        t, rng = n / _RATE, np.random.default_rng(slot)
        samples = self._noise.take(n % len(self._noise))
        samples += _carrier(-0.56e6 * t, -63)
        if (phase := slot % 40) < 33:
            edge = self._wide_edge[:_SLOT] if phase == 0 else self._wide_edge[_SLOT:] if phase == 32 else np.float32(1)
            samples += self._wide.take(n % _BED) * edge
        sway = 52e3 / (2 * np.pi * 0.75) * np.sin(2 * np.pi * 0.75 * t) + 1.5 * np.sin(2 * np.pi * 900 * t)
        samples += _carrier(-0.13e6 * t + sway, -37)
        samples += _carrier(0.1125e6 * t, -22)
        if slot % 3 < 2:
            channel = np.random.default_rng([1, slot // 3]).integers(7)
            samples += self._hop * _carrier((0.3e6 + 70e3 * channel) * t, -1.5 * abs(channel - 3))
        if slot % 37 == 20:
            start = rng.integers(_SLOT - len(self._burst))
            samples[start:][: len(self._burst)] += self._burst * _carrier(0.96e6 * t[: len(self._burst)], 0)
        return samples

    @property
    def all_samples(self) -> int:
        return ENDLESS

    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        data = buffer[: 8 * min(len(buffer) // 8, count, 8 * _SLOT)]
        out, at = data.view(np.complex64), position
        while len(out):
            part = self._slot(at // _SLOT)[at % _SLOT :][: len(out)]
            out[: len(part)], out, at = part, out[len(part) :], at + len(part)
        return Block(data, self.info.encoding, self.info.tuning, position)
