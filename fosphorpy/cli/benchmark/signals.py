"""The benchmark's samples, and the check that a fast result is also a right one."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.encoding import Bytes, Encoding
from ...core.errors import DeviceError
from ...core.summary import Summary
from ...engines.devices.device import Device

POWER_DB = -15.0
_PERIOD = 1 << 20
_CPU_FILE_PIECES, _GPU_FILE_PIECES = 8, 64
"""Of 64 MiB."""


@lru_cache(maxsize=1)
def signal_bytes(signal: str, name: str, count: int) -> Bytes:
    if signal == "tone":
        values = np.exp(2j * np.pi * 123456 / _PERIOD * np.arange(_PERIOD)).view(np.float64)
    else:
        values = np.random.default_rng(1).standard_normal(2 * _PERIOD) / np.sqrt(2)
    encoding = Encoding.named(name)
    values = values * 10 ** (POWER_DB / 20) * encoding.full_scale + encoding.zero
    if encoding.dtype.kind != "f":
        values = np.clip(np.rint(values), np.iinfo(encoding.dtype).min, np.iinfo(encoding.dtype).max)
    return np.tile(values.astype(encoding.dtype), -(-count // _PERIOD))[: 2 * count].view(np.uint8)


def noise(count: int) -> NDArray[np.complex64]:
    return signal_bytes("noise", "cf32", count).view(np.complex64)


@contextmanager
def noise_file(device: Device) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        with open(path := Path(folder, "noise.cf32"), "wb") as file:
            for _ in range(_GPU_FILE_PIECES if device.type == "gpu" else _CPU_FILE_PIECES):
                file.write(noise(1 << 23).data)
        yield path


def check_totals(summary: Summary, subject: object) -> None:
    power_db = summary.channel_power(-math.inf, math.inf)
    covered = summary.spectra * summary.hop / summary.samples
    if abs(power_db - POWER_DB) > 0.1 or covered < 0.999 or (summary.hits.sum(axis=0) != summary.spectra).any():
        raise DeviceError(f"the benchmark's results are wrong for {subject}: the power reads {power_db:.2f} dB")
