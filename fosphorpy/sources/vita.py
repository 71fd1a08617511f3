"""VITA 49 and its DIFI profile: packets and their context. Files and UDP share this."""

import logging
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..core.encoding import Encoding
from ..core.errors import InputError
from ..core.options import Input
from . import metadata, sniff
from .header import Capture, Header

log = logging.getLogger(__name__)
_CONTEXT, _LAST_TYPE = 4, 7
_GPS, _SAMPLE_COUNT, PICOSECONDS = 2, 1, 2
_GPS_EPOCH = 315964800 - 18
"""In Unix time, with the leap seconds up to 2017."""
_FIELD_BYTES = {30: 4, 29: 8, 28: 8, 27: 8, 26: 8, 25: 8, 24: 4, 23: 4, 22: 4, 21: 8, 20: 8, 19: 4, 18: 4, 17: 8, 16: 4}
_IF, _RF, _RF_OFFSET, _RATE, _FORMAT = 28, 27, 26, 21, 15
_COMPONENTS = {(0, 8): "i1", (0, 12): ">i2", (0, 16): ">i2", (0, 32): ">i4", (14, 32): ">f4"}
"""By the kind of number and its bits."""
_WORD, _PAIR, _LONG = struct.Struct(">I"), struct.Struct(">II"), struct.Struct(">Q")


class Packet(NamedTuple):
    kind: int
    stream: int
    number: int
    """It counts a stream's packets, modulo 16."""
    clocks: tuple[int, int]
    """What `seconds` and `fraction` count; 0 where there is none."""
    seconds: int
    fraction: int
    start: int
    stop: int
    """Of the payload, in bytes."""

    @property
    def is_data(self) -> bool:
        return self.kind <= 1

    @property
    def is_context(self) -> bool:
        return self.kind == _CONTEXT

    def ticks(self, rate: float | None) -> tuple[int, float | None] | None:
        """Its time stamp as one number, with how much that grows a sample if that is known."""
        whole, fine = self.clocks
        if fine == PICOSECONDS:
            return self.seconds * 10**12 + self.fraction, 1e12 / rate if rate else None
        if fine == _SAMPLE_COUNT and whole:
            return (round(self.seconds * int(rate * 1024) // 1024) + self.fraction, 1) if rate else None
        return (self.fraction, 1) if fine else None

    def unix_time(self, rate: float | None) -> float | None:
        whole, fine = self.clocks
        per_second = {PICOSECONDS: 1e12, _SAMPLE_COUNT: rate}.get(fine)
        time = self.seconds + (self.fraction / per_second if per_second else 0)
        return metadata.unix_time(time + _GPS_EPOCH if whole == _GPS else time) if self.seconds > 3e8 else None


def size_of(head: bytes) -> int:
    """The length in bytes that a packet's first word gives; 0 if it is not one."""
    return 4 * int.from_bytes(head[2:4]) if len(head) >= 4 and head[0] >> 4 <= _LAST_TYPE else 0


def parse(data: bytes) -> Packet | None:
    """None unless `data` is exactly one packet."""
    if not data or size_of(data) != len(data):
        return None
    flags, kind, whole, fine = data[0], data[0] >> 4, data[1] >> 6, data[1] >> 4 & 3
    at, stop, stream, seconds, fraction = 4, len(data), 0, 0, 0
    try:
        if kind not in (0, 2):
            (stream,), at = _WORD.unpack_from(data, at), at + 4
        if flags & 8:  # the class id, whose top bits count the payload's padding
            stop, at = stop - (_PAIR.unpack_from(data, at)[0] >> 30), at + 8
        if whole:
            (seconds,), at = _WORD.unpack_from(data, at), at + 4
        if fine:
            (fraction,), at = _LONG.unpack_from(data, at), at + 8
    except struct.error:
        return None
    if kind <= 1 and flags & 4:  # a trailer
        stop -= 4
    return Packet(kind, stream, data[1] & 15, (whole, fine), seconds, fraction, at, stop) if stop > at else None


@dataclass(frozen=True)
class Context:
    sample_rate: float | None = None
    center_hz: float | None = None
    payload_format: int | None = None
    shift_hz: float = 0
    """What the offset and IF fields would add to the centre. Senders differ in what they mean by them."""

    def updated(self, packet: Packet, data: bytes) -> "Context":
        """A context packet may leave out what has not changed."""
        flags = int.from_bytes(data[packet.start : packet.start + 4])
        at, fields = packet.start + 4 + 4 * (flags & 0b1110).bit_count(), {}
        if flags & 0x80:  # each field comes with attributes, which this does not follow
            return self
        for bit, size in (*_FIELD_BYTES.items(), (_FORMAT, 8)):
            if flags >> bit & 1 and (at := at + size) <= packet.stop:
                fields[bit] = int.from_bytes(data[at - size : at], signed=bit != _FORMAT)
        hz = {bit: metadata.number(fields[bit] / 2**20) for bit in (_IF, _RF, _RF_OFFSET, _RATE) if bit in fields}
        rate = metadata.rate(hz.get(_RATE)) or self.sample_rate
        intermediate = hz.get(_IF) or 0
        shift = (hz.get(_RF_OFFSET) or 0) - (intermediate if abs(intermediate) < (rate or 0) / 2 else 0)
        form = fields[_FORMAT] >> 32 if _FORMAT in fields else self.payload_format
        return Context(rate, hz.get(_RF, self.center_hz), form, shift)

    def filled_from(self, later: "Context") -> "Context":
        return replace(later, **{name: value for name, value in vars(self).items() if value})


def header_for(name: str, options: Input, context: Context, payloads: Sequence[bytes]) -> Header:
    """How a stream's samples are stored: as its context says, or else as some of them look."""
    header = Header("VITA 49 context", "VITA 49", captures=[Capture(0, context.sample_rate, context.center_hz)])
    if context.shift_hz and context.center_hz is not None and options.center_hz is None:
        other = context.center_hz + context.shift_hz
        log.warning(
            "%s: its offset and IF fields are left out of the centre; with them it is --freq %.12g", name, other
        )
    if (word := context.payload_format) is not None:
        bits, field_bits, shape = (word & 63) + 1, (word >> 6 & 63) + 1, word >> 29 & 3
        if field_bits < bits:  # only the size is filled in
            field_bits, shape, word = bits, 1, 1 << 31
        component = _COMPONENTS.get((word >> 24 & 31, field_bits))
        if component and shape < 2 and (field_bits != 12 or (word >> 31 and shape == 1)):
            header.encoding, header.packed_bits = Encoding.of(component, real=shape == 0), 12 if field_bits == 12 else 0
            if options.format is None and header.encoding.name in ("cs16_be", "cs8") and not header.packed_bits:
                sniff.check(name, payloads, header.encoding, insisted=True)  # gr-difi uses the host's byte order
        elif options.format is None:
            raise InputError(
                f"{name}: its VITA 49 samples of {bits} bits, in the form {word:#010x}, cannot be read; "
                "have it send signed ones of 8, 12, 16 or 32 bits"
            )
    elif options.format is None:
        likely = sniff.judge_packets(payloads)
        if likely is None:
            raise InputError(f"{name}: no VITA 49 context gives the sample format; try --format cs16_be or cs8")
        log.warning(
            "%s: no VITA 49 context gives the sample format; it looks like %s (--format overrides)", name, likely
        )
        header.packed_bits = 12 if likely == sniff.PACKED_12 else 0
        header.encoding = Encoding.named("cs16_be" if header.packed_bits else likely)
    return header
