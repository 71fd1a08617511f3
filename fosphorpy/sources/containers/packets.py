"""VITA 49 in a file: packets one after another, or inside a capture. The samples are read where they lie."""

import ipaddress
import itertools
import logging
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError, NotSamplesError
from ...core.units import counted
from .. import metadata, vita
from ..header import Capture, Header, resolve
from ..storage import buffered
from ..vita_stream import Piece, Stream
from .open_file import OpenFile, find_recording
from .pcap import CaptureReader, Datagram, places_of

log = logging.getLogger(__name__)
MAX_PACKETS = 20_000_000
_MAX_STREAMS, _JUDGED_PACKETS, _RIVAL_PACKETS = 1000, 32, 4000
Walk = Callable[[bool], Iterator[Datagram]]
"""Goes through a file from its start, and reports damage if told to."""


class Key(NamedTuple):
    """What tells one stream from another."""

    port: int
    stream: int
    sender: tuple[bytes, int]


def is_bare(start: bytes) -> bool:
    """There is no magic number, but samples do not make a chain of packets that count up."""
    at, found = 0, []
    while (size := vita.size_of(start[at : at + 4])) >= 16 and at + 8 <= len(start):
        if start[at] >> 4 == 1:
            found.append((start[at : at + 1] + start[at + 2 : at + 8], start[at + 1]))
        at += size
    pairs = [
        a == b and (m + 1) % 16 == n % 16 and m >> 4 == n >> 4 for (a, m), (b, n) in zip(found, found[1:], strict=False)
    ]
    return pairs.count(True) >= 2


def read_bare(file: OpenFile) -> Header:
    def walk(reports: bool) -> Iterator[Datagram]:
        reader, at = buffered(file.storage), 0
        while head := reader.read(4):
            size = vita.size_of(head)
            if not size or len(data := head + reader.read(size - 4)) < size:
                _report_damage(file.name, at if reports else None)
                return
            yield Datagram(0, (b"", 0), data, [(at, size)])
            at += size

    if header := _read(file, walk):
        return header
    raise NotSamplesError(f"{file.name}: is named for VITA 49, but does not start with its data packets")


def read_capture(file: OpenFile) -> Header:
    readers = []

    def walk(reports: bool) -> Iterator[Datagram]:
        readers.append(reader := CaptureReader(file.name, buffered(file.storage)))
        yield from reader.datagrams()
        _report_damage(file.name, reader.damaged_at if reports else None)

    if header := _read(file, walk):
        return header
    if readers[0].shortened:
        raise InputError(f"{file.name}: has only the start of each packet; capture them whole, as tcpdump -s 0 does")
    raise NotSamplesError(
        f"{file.name}: is a packet capture with no VITA 49 samples over UDP in it; for raw samples, try: "
        "tshark -r FILE -T fields -e udp.payload | xxd -r -p > x.iq"
    )


def _report_damage(name: str, offset: int | None) -> None:
    if offset is not None:
        log.warning("%s: is cut off or damaged at byte %d; using the packets before it", name, offset)


def _packets(
    file: OpenFile, datagrams: Iterator[Datagram], by_port: bool
) -> Iterator[tuple[Key, vita.Packet, Datagram]]:
    size = file.storage.size or 1
    found = ((packet, datagram) for datagram in datagrams if (packet := vita.parse(datagram.data)))
    for count, (packet, datagram) in enumerate(found, 1):
        if not count % 10_000:
            metadata.check_count(file.name, "packets", count, datagram.places[0][0] / size, MAX_PACKETS)
        address, port = datagram.sender
        yield Key(datagram.port, packet.stream, (address, port if by_port else 0)), packet, datagram


@dataclass
class _Survey:
    """What the packets so far show of a file's streams."""

    counts: Counter[Key] = field(default_factory=Counter)
    streams: list[Key] = field(default_factory=list)
    """Other traffic passes for a packet now and then, so a stream needs two."""
    contexts: dict[Key, vita.Context] = field(default_factory=dict)
    payloads: dict[Key, list[bytes]] = field(default_factory=dict)

    def count(self, key: Key) -> None:
        if key in self.counts or len(self.counts) < 100 * _MAX_STREAMS:
            self.counts[key] += 1
            if self.counts[key] == 2 and len(self.streams) < _MAX_STREAMS:
                self.streams.append(key)

    def context_key(self, key: Key) -> Key | None:
        """Some senders give their context another port, or another id."""
        same_id = [other for other in self.contexts if other.stream == key.stream and other not in self.counts]
        same_id.sort(key=lambda other: other.sender[0] != key.sender[0])
        others = list(self.contexts) if len(self.streams) <= 1 else []
        return key if key in self.contexts else next(iter(same_id + others), None)


def _names(streams: list[Key]) -> list[str]:
    names: dict[str, None] = {}
    for port, stream, (address, from_port) in streams:
        name = f"{port}:{stream}" if port else f"{stream}"
        if name in names:
            name += f"@{ipaddress.ip_address(address)}" + (f":{from_port}" if from_port else "")
        names[name] = None
    return list(names)


def _survey(file: OpenFile, walk: Walk, by_port: bool) -> _Survey:
    """Goes as far as it takes to find the wanted stream and its first context."""
    survey, wanted, known = _Survey(), None, 0
    for key, packet, datagram in _packets(file, walk(False), by_port):
        if packet.is_context and (key in survey.contexts or len(survey.contexts) < _MAX_STREAMS):
            context = survey.contexts.get(key, vita.Context())
            if not _is_whole(context):  # a later one may fill in what is missing, but is no guide to the rest
                survey.contexts[key] = context.filled_from(context.updated(packet, datagram.data))
        elif packet.is_data:
            survey.count(key)
            if wanted is None and known < len(survey.streams):
                known, index = len(survey.streams), find_recording(_names(survey.streams), file.options.recording)
                wanted = None if index is None else survey.streams[index]
            if key == wanted or len(survey.counts) == 1:
                payloads = survey.payloads.setdefault(key, [])
                if len(payloads) < _JUDGED_PACKETS:
                    payloads.append(datagram.data[packet.start : packet.stop])
        if wanted and len(survey.payloads[wanted]) == _JUDGED_PACKETS and _is_whole(survey.contexts.get(wanted)):
            break
    return survey


def _is_whole(context: vita.Context | None) -> bool:
    return context is not None and None not in (context.sample_rate, context.center_hz, context.payload_format)


def _has_rivals(file: OpenFile, walk: Walk) -> bool:
    """Whether two ports of one host take turns at a stream. One sender may use several too, but one after another."""
    ports: dict[Key, tuple[int, int]] = {}
    turns = 0
    for key, packet, datagram in itertools.islice(_packets(file, walk(False), False), _RIVAL_PACKETS):
        last, earlier = ports.get(key, (-1, -1))
        if packet.is_data and (port := datagram.sender[1]) != last:
            ports[key] = port, last
            if port == earlier:
                turns += 1
    return turns > 2


def _read(file: OpenFile, walk: Walk) -> Header | None:
    survey = _survey(file, walk, by_port := _has_rivals(file, walk))
    if not (streams := survey.streams or list(itertools.islice(survey.counts, 1))):
        return None
    index = find_recording(_names(streams), file.options.recording)
    key = streams[file.choose(_names(streams)) if index is None else index]
    context_key = survey.context_key(key)
    context = survey.contexts[context_key] if context_key else vita.Context()
    header = vita.header_for(file.name, file.options, context, survey.payloads.get(key, []))
    header.recordings = ("",)  # so that any choice passes until all are known
    frame_bytes = resolve(file.name, file.options, header)[1].frame_bytes
    stream: Stream[Datagram] = Stream(file.name, file.options, context, frame_bytes)
    found, layout = _Survey(), _Layout(file.name, frame_bytes)
    for each, packet, datagram in _packets(file, walk(True), by_port):
        if packet.is_data:
            found.count(each)
            if each == key and not all(map(layout.add, stream.take_data(packet, datagram.data, datagram))):
                break
        elif packet.is_context and each == context_key:
            stream.take_context(packet, datagram.data)
    if not layout.captures:
        return None
    header.captures, header.extents = layout.captures, np.frombuffer(layout.places, np.int64)
    header.doubt = stream.doubt
    header.recordings = tuple(_names(max(found.streams, streams, key=len)))
    if file.options.recording is None:
        file.choose(header.recordings)
    if losses := [capture.dropped for capture in layout.captures if capture.dropped]:
        log.warning("%s: packets are missing: %d samples, in %s", file.name, sum(losses), counted(len(losses), "place"))
    return header


class _Layout:
    """Where a stream's samples lie, and its captures."""

    def __init__(self, name: str, frame_bytes: int) -> None:
        self._name, self._frame_bytes = name, frame_bytes
        self.places = array("q")
        self.captures: list[Capture] = []
        self._context: vita.Context | None = None
        self._samples = 0

    def add(self, piece: Piece[Datagram]) -> bool:
        """False if the file can be followed no further."""
        packet, context, last = piece.packet, piece.context, self._context
        if piece.lost or piece.gap or context is not last:
            if last and context.payload_format != last.payload_format:
                log.warning("%s: the sample format changes at sample %d; using those before", self._name, self._samples)
                return False
            rate, is_break = context.sample_rate, bool(piece.lost or piece.gap)
            if is_break or not last or (rate, context.center_hz) != (last.sample_rate, last.center_hz):
                time = packet.unix_time(rate)
                self.captures.append(Capture(self._samples, rate, context.center_hz, time, piece.lost, is_break))
                metadata.check_count(self._name, "gaps and retunes", len(self.captures), 1)
            self._context = context
        for place in places_of(piece.item.places, packet.start, packet.start + piece.samples * self._frame_bytes):
            self.places.extend(place)
        self._samples += piece.samples
        return True
