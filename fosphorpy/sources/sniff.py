"""Judging the sample type from the bytes alone."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from ..core.encoding import Bytes, Encoding
from ..core.errors import InputError, NotSamplesError
from ..core.options import Input
from .header import widened_12

log = logging.getLogger(__name__)
_RUN_BYTES = 512
_FLOATS = ("cf32", "cf64", "cf32_be")
_INTEGERS = ("cs16", "cs8", "cu8", "cs16_be", "cu16")
PACKED_12 = "12 bits, packed"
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
    bits = float(np.minimum(noise, np.minimum(slow, ring) + 1).mean() / encoding.sample_bytes)
    return min(bits, _widened_bits(data, name)) if name in ("cs16", "cu16") else bits


def _entropy(values: Bytes) -> float:
    shares = np.bincount(values) / len(values)
    return float(-np.sum(shares[shares > 0] * np.log2(shares[shares > 0])))


def _widened_bits(data: bytes, name: str) -> float:
    """The same for 8-bit samples made into 16, whose low byte is nearly constant or follows from the high one."""
    low, high = np.frombuffer(data, np.uint8)[: len(data) // (2 * _RUN_BYTES) * 2 * _RUN_BYTES].reshape(-1, 2).T
    if not len(low) or _entropy(high) < 1:
        return math.inf
    high_bits = _bits_a_byte(high.tobytes(), name.replace("16", "8"))
    if min(_entropy(low - high), _entropy(low + high)) < 0.3:
        return high_bits / 2
    # A quiet big-endian signal looks the same, but there the constant byte has a sign, and the other is noise.
    low_bits = _entropy(low)
    return (low_bits + high_bits) / 2 if low_bits < 0.9 or (low_bits < high_bits / 2 and high_bits < 7.5) else math.inf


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


def judge_packets(payloads: Sequence[bytes]) -> str | None:
    """For VITA 49, whose samples are signed, and may be `PACKED_12`. None unless it is clear."""
    if not (data := _runs([b"".join(payloads)])):
        return None
    if (_float_share(data, "cf32_be") or 0) > 0.95:
        return "cf32_be"
    costs = [(_bits_a_byte(data, name), name) for name in ("cs16_be", "cs16", "cs8")]
    triples = np.frombuffer(b"".join(each[: len(each) // 3 * 3] for each in payloads), np.uint8)
    if narrow := _runs([(widened_12(triples) >> 4).astype(">i2").tobytes()]):
        costs.append((_bits_a_byte(narrow, "cs16_be") * 4 / 3, PACKED_12))
    (least, name), (second, _), *_ = sorted(costs)
    return name if second - least > _CLEAR_BITS else None


def refuse(error: NotSamplesError, options: Input) -> None:
    """Raises it, unless the user has given a format."""
    if options.format is None:
        raise error
    what = str(error).partition("; ")[0].partition(", which is not read")[0]
    log.warning("%s; reading it as %s all the same", what, options.format)


def check_stereo(name: str, chunks: Sequence[bytes], encoding: Encoding) -> None:
    """Sound has two channels that are nearly the same, or one that is silent. As I and Q they make a mirror image."""
    if encoding.real or len(data := b"".join(chunks)) < _RUN_BYTES:
        return
    samples = encoding.floats(np.frombuffer(data, np.uint8)).astype(complex)
    samples -= samples.mean()
    if abs(np.sum(samples**2)) > 0.9 * np.sum(np.abs(samples) ** 2):
        log.warning(
            "%s: its two channels are alike, or one is silent, so as I and Q they give a mirror image; "
            "if it is sound, read one with --format %s",
            name,
            "r" + encoding.name[1:],
        )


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
