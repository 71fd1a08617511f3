"""The table of sample formats, and their conversion to floats on the host."""

import ctypes
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .units import checked

Bytes = NDArray[np.uint8]
LARGEST = 2.0**32
"""A float component beyond this makes its sample bad."""

_COMPONENTS = {"f32": "f4", "f64": "f8", "s8": "i1", "s16": "i2", "s32": "i4", "u8": "u1", "u16": "u2", "u32": "u4"}
_ALIASES = {"fc32": "cf32", "fc64": "cf64", "sc8": "cs8", "sc16": "cs16", "sc32": "cs32", "uc8": "cu8"}
_RTL_ZERO = 127.4
FORMAT_HELP = "c (complex) or r (real), then " + ", ".join(_COMPONENTS) + ", then _be if big-endian; or SigMF's name"


@dataclass(frozen=True)
class Encoding:
    """How samples are stored: a component is worth (value - zero) / full_scale."""

    dtype: np.dtype[Any]
    real: bool
    zero: float
    full_scale: float
    swap_iq: bool = False
    is_levels: bool = False
    """Whether the values are no samples, but a sweep's levels in dB."""

    @classmethod
    def of(cls, dtype: np.dtype[Any] | str, real: bool) -> "Encoding":
        """The standard scale for a component type, as WAV and SigMF use it."""
        dtype = np.dtype(dtype)
        if dtype.str[1:] not in _COMPONENTS.values():
            raise InputError(f"samples of type {dtype} are not supported")
        half = 2.0 ** (8 * dtype.itemsize - 1)
        return cls(dtype, real, half if dtype.kind == "u" else 0.0, 1.0 if dtype.kind == "f" else half)

    @classmethod
    def named(cls, name: str, raw: bool = True) -> "Encoding":
        """By its name here or in SigMF. A `raw` cu8 stream has its zero where RTL dongles put it."""
        stem, _, order = str(name).lower().partition("_")
        stem = _ALIASES.get(stem, stem).replace("i", "s")
        kind, component = ("r", stem) if stem in _COMPONENTS else (stem[:1], stem[1:])
        if kind not in ("c", "r") or component not in _COMPONENTS or order not in ("", "le", "be"):
            raise InputError(f"unknown sample format '{name}'; use cf32, cs16, cs8, cu8, or in general {FORMAT_HELP}")
        encoding = cls.of((">" if order == "be" else "<") + _COMPONENTS[component], kind == "r")
        return replace(encoding, zero=_RTL_ZERO) if raw and encoding.name == "cu8" else encoding

    def adjusted(self, full_scale: float | None, swap_iq: bool) -> "Encoding":
        """With the user's corrections."""
        if full_scale is None and not swap_iq:
            return self
        if swap_iq and self.real:
            raise InputError("real samples have no I and Q to swap")
        scale = self.full_scale if full_scale is None else checked("the full scale", full_scale, 1e-3, 2.0**32)
        return replace(self, full_scale=scale, swap_iq=self.swap_iq or bool(swap_iq))

    @property
    def name(self) -> str:
        if self.is_levels:
            return "levels"
        component = next(name for name, code in _COMPONENTS.items() if code == self.dtype.str[1:])
        return ("r" if self.real else "c") + component + ("_be" if self.dtype.str[0] == ">" else "")

    @property
    def sigmf_name(self) -> str:
        return self.name.replace("s", "i") + ("_le" if self.dtype.str[0] == "<" else "")

    @cached_property
    def sample_bytes(self) -> int:
        return self.dtype.itemsize * (1 if self.real else 2)

    @property
    def native(self) -> bool:
        """Whether the engines read this as it is."""
        return self.dtype.str in ("<f4", "<i2", "|i1", "|u1")

    def as_float(self) -> "Encoding":
        """The encoding of what `decode` returns. It never enlarges a value, which could make a good sample bad."""
        return Encoding(np.dtype("<f4"), self.real, 0.0, min(1.0, self.full_scale))

    def for_engine(self) -> "Encoding":
        """Samples that no engine reads as they are get to it as floats."""
        return self if self.native else self.as_float()

    def bad(self, raw: Bytes) -> NDArray[np.bool_] | None:
        """Which samples are bad; None if all are good."""
        values = raw.view(self.dtype)
        if self.dtype.kind != "f" or not len(values) or (values.min() >= -LARGEST and values.max() <= LARGEST):
            return None
        good = np.abs(values) <= LARGEST
        return ~(good if self.real else good[::2] & good[1::2])

    def count_bad(self, raw: Bytes) -> int:
        bad = self.bad(raw)
        return 0 if bad is None else int(bad.sum())

    def decode(self, raw: Bytes) -> NDArray[Any]:
        """A new array of complex64 or float32, in which bad samples are NaN."""
        with np.errstate(invalid="ignore", over="ignore"):
            values = raw.view(self.dtype)
            if self.zero:  # 32-bit unsigned values would lose their low bits as float32
                values = np.subtract(values, self.zero, dtype="f8" if self.dtype.itemsize == 4 else "f4")
            values = np.multiply(values, 1 / max(1.0, self.full_scale), dtype=np.float32, casting="unsafe")
            bad = self.bad(raw)
        if self.swap_iq:
            values = values.reshape(-1, 2)[:, ::-1].ravel()
        samples = values if self.real else values.view(np.complex64)
        if bad is not None:
            samples[bad] = np.nan
        return samples

    def floats(self, raw: Bytes) -> NDArray[Any]:
        """Like `decode`, at a full scale of 1 and with bad samples as zero."""
        samples = self.decode(raw)
        if self.bad(raw) is not None:
            samples[np.isnan(samples)] = 0
        return samples if self.full_scale >= 1 else samples / np.float32(self.full_scale)

    def clips(self, raw: Bytes) -> bool:
        """Whether an integer sample touches the end of its range. Floats have no such end."""
        if self.dtype.kind == "f" or not len(raw):
            return False
        values, middle = raw.view(self.dtype), round(self.zero + 0.4)
        if values.min() <= middle - self.full_scale:
            return True
        headroom = middle + self.full_scale - int(values.max())
        if not 1 < headroom <= self.full_scale / 128:
            return headroom <= 1
        # Samples that were widened, as from 24 bits to 32, never use their lowest bits.
        used_bits = int(np.bitwise_or.reduce(values))
        return headroom <= used_bits & -used_bits


CF32 = Encoding.named("cf32")
LEVELS_DB = replace(Encoding.named("rf32"), is_levels=True)


def is_bytes(samples: Any) -> bool:
    """Also a driver's buffer of them."""
    if isinstance(samples, memoryview | ctypes.Array):
        view = memoryview(samples)
        return view.format.lstrip("<>") in ("B", "c") and view.c_contiguous
    return isinstance(samples, bytes | bytearray)


def encode_array(samples: Any, stated: Encoding | None) -> tuple[Bytes, Encoding]:
    """A caller's block as contiguous bytes, copied only if it has to be.

    Bytes and integer arrays are in the `stated` format. Float and complex arrays speak for themselves,
    except that floats are interleaved when a complex float format is stated.
    """
    if is_bytes(samples):
        if stated is None:
            raise InputError("bytes need a sample format, such as format='cu8'")
        raw, encoding = np.frombuffer(samples, np.uint8), stated
    else:
        array = np.asarray(samples)
        encoding = _array_encoding(array, stated)
        paired = array.ndim == 2 and array.shape[1] == 2 and not encoding.real and array.dtype.kind != "c"
        if array.ndim != 1 and not paired:
            raise InputError(f"samples must be a one-dimensional array, not one of shape {array.shape}")
        wanted = np.dtype(f"<c{2 * encoding.dtype.itemsize}") if array.dtype.kind == "c" else encoding.dtype
        raw = np.ascontiguousarray(array, wanted).reshape(-1).view(np.uint8)
    if len(raw) % encoding.sample_bytes:
        raise InputError(f"{len(raw)} bytes are not a whole number of {encoding.name} samples")
    return raw, encoding


def _array_encoding(array: NDArray[Any], stated: Encoding | None) -> Encoding:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind in "iu":
        if stated is None:
            raise InputError(f"an array of {array.dtype} needs a sample format, such as format='cs16'")
        if (kind, size) != (stated.dtype.kind, stated.dtype.itemsize):
            raise InputError(f"an array of {array.dtype} cannot hold {stated.name} samples")
        return replace(stated, dtype=array.dtype)
    if kind not in "fc":
        raise InputError(f"samples must be numbers, not {array.dtype}")
    interleaved = stated is not None and stated.dtype.kind == "f" and not stated.real
    component_bytes = size // 2 if kind == "c" else size
    return Encoding.of("<f8" if component_bytes > 4 else "<f4", kind == "f" and not interleaved)
