"""The UDP datagrams in a pcap or pcapng capture, and where in the file each one lies."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ...core.errors import InputError

_ORDERS = {b"\xd4\xc3\xb2\xa1": "<", b"\x4d\x3c\xb2\xa1": "<", b"\xa1\xb2\xc3\xd4": ">", b"\xa1\xb2\x3c\x4d": ">"}
_SECTION, _SECTION_ORDERS = b"\x0a\x0d\x0d\x0a", {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_INTERFACE_BLOCK, _SIMPLE_BLOCK, _PACKET_BLOCK = 1, 3, 6
_ETHERNET = 1
_LINK_BYTES = {_ETHERNET: 14, 0: 4, 108: 4, 101: 0, 228: 0, 229: 0, 113: 16, 276: 20}
"""Before the IP header: of Ethernet, BSD's loopback, raw IP, and Linux's "any" interface."""
_VLAN_TAGS, _IP_TYPES = (b"\x81\x00", b"\x88\xa8"), (b"\x08\x00", b"\x86\xdd")
_UDP, _IPV6_FRAGMENT = 17, 44
_LARGEST_RECORD = 16 << 20
_MOST_UNFINISHED, _MOST_FRAGMENTS = 64, 256
_FRAGMENTS_APART_BYTES = 1 << 20
"""In the file. Datagrams' ids come round again, so an older fragment is another datagram's."""
_IPV4, _UDP_HEADER = struct.Struct(">2xH2sHxB"), struct.Struct(">3H")

LinkFrame = tuple[int, int, bytes]
"""Its link type, its offset in the file, and its bytes."""
Places = list[tuple[int, int]]


class Datagram(NamedTuple):
    port: int
    sender: tuple[bytes, int]
    """Its IP address and port."""
    data: bytes
    places: Places
    """The offset and size in the file of each part of `data`."""


def is_capture(start: bytes) -> bool:
    return start[:4] in _ORDERS or (start[:4] == _SECTION and start[8:12] in _SECTION_ORDERS)


def places_of(places: Places, start: int, stop: int) -> Places:
    """Where a part of what `places` hold lies."""
    if len(places) == 1:
        return [(places[0][0] + start, stop - start)]
    found = []
    for offset, size in places:
        if start < size and stop > 0:
            found.append((offset + max(start, 0), min(stop, size) - max(start, 0)))
        start, stop = start - size, stop - size
    return found


class CaptureReader:
    """Walks through a capture once."""

    def __init__(self, name: str, file: BinaryIO) -> None:
        self._name, self._file = name, file
        self._unfinished: dict[bytes, dict[int, tuple[bytes, int, bool]]] = {}
        """By datagram and then by start: each fragment's bytes, their offset in the file, and whether more follow."""
        self.damaged_at: int | None = None
        self.shortened = 0
        """Frames of which only the start was captured."""

    def datagrams(self) -> Iterator[Datagram]:
        head = self._file.read(24)
        if len(head) < 24:
            raise InputError(f"{self._name}: is cut off within its pcap header")
        for link, offset, frame in self._blocks() if head.startswith(_SECTION) else self._records(head):
            if datagram := self._datagram(link, offset, frame):
                yield datagram

    def _records(self, head: bytes) -> Iterator[LinkFrame]:
        order, read, at = _ORDERS[head[:4]], self._file.read, 24
        link, record = struct.unpack_from(order + "I", head, 20)[0] & 0xFFFF, struct.Struct(order + "8xI4x")
        while head := read(16):
            size = record.unpack(head)[0] if len(head) == 16 else -1
            if not 0 <= size <= _LARGEST_RECORD or len(frame := read(size)) < size:
                self.damaged_at = at
                return
            yield link, at + 16, frame
            at += 16 + size

    def _blocks(self) -> Iterator[LinkFrame]:
        order, read, at = "<", self._file.read, self._file.seek(0)
        links: list[int] = []
        while head := read(12):
            if head.startswith(_SECTION):
                order, links = _SECTION_ORDERS.get(head[8:], order), []
            kind, size, first_word = struct.unpack(order + "3I", head.ljust(12, b"\0"))
            if not 12 <= size <= _LARGEST_RECORD or not (body := read(size - 12)).endswith(head[4:8][: size - 12]):
                self.damaged_at = at
                return
            if kind == _INTERFACE_BLOCK:
                links.append(struct.unpack_from(order + "H", head, 8)[0])
            elif kind == _PACKET_BLOCK and first_word < len(links) and len(body) >= 20:
                yield links[first_word], at + 28, body[16:-4][: struct.unpack_from(order + "I", body, 8)[0]]
            elif kind == _SIMPLE_BLOCK and links:
                yield links[0], at + 12, body[:-4][:first_word]
            at += size

    def _datagram(self, link: int, offset: int, frame: bytes) -> Datagram | None:
        at = _LINK_BYTES.get(link, len(frame))
        if link == _ETHERNET:
            while frame[at - 2 : at] in _VLAN_TAGS:
                at += 4
            if frame[at - 2 : at] not in _IP_TYPES:
                return None
        if len(frame) < at + 21:
            return None
        if frame[at] >> 4 == 4:
            size, name, flags, protocol = _IPV4.unpack_from(frame, at)
            start, stop, ends = at + (frame[at] & 15) * 4, at + size, frame[at + 12 : at + 20]
            position, more = (flags & 0x1FFF) * 8, bool(flags & 0x2000)
        elif frame[at] >> 4 == 6 and len(frame) >= at + 48:
            size, protocol, ends = struct.unpack_from(">4xHBx32s", frame, at)
            start, stop, name, position, more = at + 40, at + 40 + size, b"", 0, False
            if protocol == _IPV6_FRAGMENT:
                protocol, flags, name = struct.unpack_from(">BxH4s", frame, start)
                start, position, more = start + 8, flags & 0xFFF8, bool(flags & 1)
        else:
            return None
        if protocol != _UDP or stop <= start:
            return None
        if stop > len(frame):
            self.shortened += 1
            return None
        data, places = frame[start:stop], [(offset + start, stop - start)]
        if position or more:
            data, places = self._join(ends + name, position, (data, offset + start, more))
        if len(data) <= 8:
            return None
        from_port, port, size = _UDP_HEADER.unpack_from(data)
        if not 8 < size <= len(data):
            return None
        return Datagram(port, (ends[: len(ends) // 2], from_port), data[8:size], places_of(places, 8, size))

    def _join(self, name: bytes, position: int, fragment: tuple[bytes, int, bool]) -> tuple[bytes, Places]:
        """A datagram longer than the link's frames comes in fragments. Empty until all are there."""
        fragments = self._unfinished.setdefault(name, {})
        if fragments and fragment[1] - next(reversed(fragments.values()))[1] > _FRAGMENTS_APART_BYTES:
            fragments.clear()
        fragments[position] = fragment
        parts, at = [], 0
        while at in fragments:
            data, offset, more = fragments[at]
            parts.append((data, offset))
            at += len(data)
            if not more:
                del self._unfinished[name]
                return b"".join(data for data, _ in parts), [(offset, len(data)) for data, offset in parts]
        if len(fragments) > _MOST_FRAGMENTS:
            del self._unfinished[name]
        elif len(self._unfinished) > _MOST_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return b"", []
