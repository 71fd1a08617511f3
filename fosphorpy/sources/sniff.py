"""Judging the sample type from the bytes alone."""

import logging
from collections.abc import Sequence

import numpy as np

from ..core.encoding import Encoding
from ..core.errors import InputError

log = logging.getLogger(__name__)
_RUN_BYTES = 512
_FLOATS = ("cf32", "cf64", "cf32_be")
_INTEGERS = ("cs16", "cs8", "cu8", "cs16_be", "cu16")
_CLEAR_BITS, _PLAIN_BITS = 0.12, 0.5
"""By how many bits a byte the best reading must beat another: to be assumed, and to contradict a name."""


def _float_share(data: bytes, name: str) -> float | None:
    """The share of values whose size a signal could have. Integers read as floats are mostly huge or tiny."""
    dtype = Encoding.named(name).dtype
    words = np.frombuffer(data, dtype.str.replace("f", "u"))
    # Zeros, and the NaN and infinities that real programs write, say nothing either way.
    usual = np.array([0, -0.0, np.nan, -np.nan, np.inf, -np.inf], dtype).view(words.dtype)
    values = words[~np.isin(words, usual)].view(dtype)
    if len(values) < 32:
        return None
    with np.errstate(invalid="ignore"):
        return float(np.mean((np.abs(values) > 1e-20) & (np.abs(values) < 1e10)))


def _bits_a_byte(data: bytes, name: str) -> float:
    """What it would cost to code the data as noise, a slow signal or a steady envelope. The true type costs least."""
    encoding = Encoding.named(name)
    samples = encoding.decode(np.frombuffer(data, np.uint8)) * encoding.full_scale
    runs = samples.reshape(len(data) // _RUN_BYTES, -1)
    sizes = np.abs(runs)

    def gaussian(spread: np.ndarray) -> np.ndarray:
        return np.log2(1 + 4.13 * spread)

    noise, slow = (2 * gaussian(np.sqrt(np.mean(np.abs(x) ** 2, axis=1) / 2)) for x in (runs, np.diff(runs)))
    ring = np.log2(1 + 2 * np.pi * sizes.mean(axis=1)) + gaussian(sizes.std(axis=1))
    return float(np.minimum(noise, np.minimum(slow, ring) + 1).mean() / encoding.sample_bytes)


def _runs(chunks: Sequence[bytes]) -> bytes:
    runs = (chunk[at : at + _RUN_BYTES] for chunk in chunks for at in range(0, len(chunk), _RUN_BYTES))
    return b"".join(run for run in runs if len(run) == _RUN_BYTES and any(run))


def judge(chunks: Sequence[bytes]) -> tuple[str | None, bool]:
    """The likeliest type, if any is likely, and whether it is clear. Chunks start on multiples of 16 bytes."""
    data = _runs(chunks)
    if not data:
        return None, False
    for name in _FLOATS:
        if (_float_share(data, name) or 0) > 0.95:
            return name, True
    (least, name), (second, _), *_ = sorted((_bits_a_byte(data, name), name) for name in _INTEGERS)
    return (name, second - least > _CLEAR_BITS) if least < 8 else (None, False)


def check(name: str, chunks: Sequence[bytes], stated: Encoding, insisted: bool) -> None:
    """Objects to data that is plainly not of the stated type. A type given by option gets only a warning."""
    data = _runs(chunks)
    if not data:
        return
    paired = "c" + stated.name[1:]
    if stated.dtype.kind == "f":
        share = _float_share(data, paired)
        if share is None or share > 0.65:
            return
    likely, _ = judge(chunks)
    if stated.dtype.kind != "f":
        if likely is None or stated.dtype.itemsize > 2 or stated.real:
            return
        if likely not in _FLOATS and _bits_a_byte(data, paired) - _bits_a_byte(data, likely) < _PLAIN_BITS:
            return
    advice = f"it looks like {likely}, so try --format {likely}" if likely else "give its type with --format"
    message = f"{name}: does not look like {stated.name}; {advice}"
    if stated.dtype.kind == "f" and not insisted:
        raise InputError(message)
    log.warning("%s", message)
