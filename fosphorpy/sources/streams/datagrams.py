"""From datagrams to samples: bare ones, those with GNU Radio's sequence numbers, and VITA 49."""

import logging
import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from ...core.errors import InputError
from ...core.options import Input
from .. import vita
from ..header import Correction, Header, Packing
from ..sequence import Sequencer
from ..vita_stream import Piece, Stream
from .live import Arrival
from .strays import Strays

log = logging.getLogger(__name__)
NUMBERED_BYTES = {"seq": 8, "seq-size": 16}
_ENOUGH, _LOOKED_AT = 4, 16
_MOST_LOST_DATAGRAMS = 1 << 20


class Framing(Protocol):
    def arrivals(self, datagrams: Sequence[bytes]) -> Iterator[Arrival]: ...


def detect_header(datagrams: Sequence[bytes]) -> str | None:
    """None until there are enough. Most decide, so that a duplicate or a stray does not."""
    seen = [each for each in datagrams if len(each) >= 16][:_LOOKED_AT]
    if len(seen) < _ENOUGH:
        return None
    if 2 * sum(vita.parse(each) is not None for each in seen) > len(seen):
        return "vita49"
    numbers = [int.from_bytes(each[:8], "little") for each in seen]
    small = sorted({number for number in numbers if number < 2**48})
    # Samples neither count up by ones nor rise for long.
    counts_up = (
        len(small) >= max(_ENOUGH, len(seen) / 2) and 2 * sum(b - a == 1 for a, b in pairwise(small)) >= len(small) - 1
    )
    if not (counts_up or (len(small) >= 2 * _ENOUGH and numbers == sorted(numbers))):
        return None if len(small) > 1 and len(seen) < _LOOKED_AT else "none"
    sized = sum(struct.unpack_from("<H", each, 8)[0] == len(each) for each in seen)
    return "seq-size" if 2 * sized > len(seen) else "seq"


def _has_counter(starts: Sequence[bytes]) -> bool:
    """Whether some byte goes up by one from each datagram to the next."""
    steps = np.diff(np.array([list(each.ljust(_LOOKED_AT)) for each in starts], np.uint8), axis=0)
    return bool(((steps == 1).mean(axis=0) > 0.8).any())


class _Runs:
    """Joins the payloads that follow one another."""

    def __init__(self) -> None:
        self._runs: list[tuple[Arrival, list[bytes | memoryview]]] = []

    def add(self, payload: bytes | memoryview, start: Arrival | None = None) -> None:
        """`start` says what comes before a payload that does not simply follow."""
        if start or not self._runs:
            self._runs.append((start or Arrival(b""), []))
        self._runs[-1][1].append(payload)

    def joined(self) -> Iterator[Arrival]:
        for arrival, payloads in self._runs:
            arrival.data = b"".join(payloads)
            yield arrival


class Bare:
    """A `Framing` for datagrams with no header, whose losses cannot be seen."""

    def __init__(self, name: str, sample_bytes: int) -> None:
        self._name, self._strays = name, Strays(name, sample_bytes, sizes_are_steady=True)
        self._starts: list[bytes] = []

    def _look_for_counter(self, datagrams: Sequence[bytes]) -> None:
        self._starts += [each[:_LOOKED_AT] for each in datagrams[: _LOOKED_AT - len(self._starts)]]
        if len(self._starts) == _LOOKED_AT and _has_counter(self._starts):
            log.warning(
                "%s: its datagrams seem to have a header of an unknown kind, which is read as samples", self._name
            )

    def arrivals(self, datagrams: Sequence[bytes]) -> Iterator[Arrival]:
        if len(self._starts) < _LOOKED_AT:
            self._look_for_counter(datagrams)
        runs = _Runs()
        for datagram in datagrams:
            for arrival in self._strays.arrivals(datagram):
                runs.add(arrival.data, arrival if arrival.gap else None)
        return runs.joined()


class Numbered:
    """A `Framing` for datagrams that start with a 64-bit count."""

    def __init__(self, header_bytes: int) -> None:
        self._header_bytes = header_bytes
        self._sequencer: Sequencer[memoryview] = Sequencer()

    def arrivals(self, datagrams: Sequence[bytes]) -> Iterator[Arrival]:
        runs = _Runs()
        for datagram in datagrams:
            if payload := memoryview(datagram)[self._header_bytes :]:
                number = int.from_bytes(datagram[:8], "little")
                for item, lost, gap in self._sequencer.place(number, 1, payload, _MOST_LOST_DATAGRAMS, number <= 1):
                    runs.add(item, Arrival(b"", lost * len(item), gap) if lost or gap else None)
        return runs.joined()


class VitaSurvey:
    """What the first datagrams show: the stream to follow, and its context."""

    def __init__(self, datagrams: Sequence[bytes], wanted: int | None) -> None:
        self._packets = [(packet, each) for each in datagrams if (packet := vita.parse(each))]
        self.is_other_traffic = not self._packets and len(datagrams) >= _ENOUGH
        self.streams = sorted({packet.stream for packet, _ in self._packets if packet.is_data})
        self.stream = min(self.streams, default=None) if wanted is None else wanted
        ids = {packet.stream for packet, _ in self._packets if packet.is_context}
        self.context_ids = {self.stream} | (set() if self.stream in ids or len(self.streams) > 1 else ids)
        """Some senders give their context another id."""
        self.context = vita.Context()
        for packet, data in self._packets:
            if packet.is_context and packet.stream in self.context_ids:
                self.context = self.context.filled_from(self.context.updated(packet, data))

    @property
    def is_complete(self) -> bool:
        return self.stream in self.streams and self.context.sample_rate is not None

    def header(self, name: str, options: Input) -> Header:
        if self.stream not in self.streams:
            raise InputError(f"{name}: has no such VITA 49 stream; it has {', '.join(map(str, self.streams[:8]))}")
        mine = [data[p.start : p.stop] for p, data in self._packets if p.is_data and p.stream == self.stream]
        return vita.header_for(name, options, self.context, mine[:32])


class Vita:
    """A `Framing` that follows one VITA 49 stream, with its losses, retunes and times."""

    def __init__(self, name: str, options: Input, survey: VitaSurvey, packing: Packing, chosen: bool) -> None:
        self._name, self._options, self._packing = name, options, packing
        self._stream_id, self._format = survey.stream, survey.context.payload_format
        self._context_ids, self._correction = survey.context_ids, Correction(options)
        self._stream: Stream[bytes] = Stream(name, options, survey.context, packing.frame_bytes)
        self._context: vita.Context | None = None
        self._has_named_others = chosen

    def arrivals(self, datagrams: Sequence[bytes]) -> Iterator[Arrival]:
        runs, frame_bytes = _Runs(), self._packing.frame_bytes
        for datagram in datagrams:
            for piece in self._pieces(datagram):
                payload = memoryview(piece.item)[piece.packet.start :][: piece.samples * frame_bytes]
                follows = not (piece.lost or piece.gap) and piece.context is self._context
                runs.add(payload, None if follows else self._start(piece))
        for arrival in runs.joined():
            if not self._packing.plain:
                stored = np.frombuffer(arrival.data, np.uint8)
                arrival.data = self._packing.unpack(stored, np.empty(2 * len(stored), np.uint8)).data
            yield arrival

    @property
    def doubt(self) -> str:
        return self._stream.doubt

    def _pieces(self, datagram: bytes) -> list[Piece[bytes]]:
        if not (packet := vita.parse(datagram)):
            return []
        if packet.is_data and packet.stream == self._stream_id:
            return self._stream.take_data(packet, datagram, datagram)
        if packet.is_context and packet.stream in self._context_ids:
            self._stream.take_context(packet, datagram)
        elif packet.is_data and not self._has_named_others:
            self._has_named_others = True
            log.warning(
                "%s: following stream %d; for the other, add ?stream=%d", self._name, self._stream_id, packet.stream
            )
        return []

    def _start(self, piece: Piece[bytes]) -> Arrival:
        self._context = context = piece.context
        if context.payload_format != self._format and self._options.format is None:
            header = vita.header_for(self._name, self._options, context, [])
            stated = header.encoding and self._options.encoding(header.encoding), header.packed_bits
            if stated != (self._packing.encoding, self._packing.packed_bits):
                raise InputError(f"{self._name}: its VITA 49 context now states another sample format; start again")
            self._format = context.payload_format
        tuning = self._correction.tuning(context.sample_rate, context.center_hz)
        lost_bytes = piece.lost * self._packing.encoding.sample_bytes
        return Arrival(b"", lost_bytes, piece.gap, tuning, piece.packet.unix_time(tuning.sample_rate))
