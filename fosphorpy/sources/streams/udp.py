"""GNU Radio's UDP sink, with or without its sequence numbers."""

import socket
import struct
import time
from collections import deque

from ...core.errors import InputError, first_line
from ...core.options import Input
from ...core.units import one_of
from ..base import POLL_S
from .live import Arrival, LiveSource, address

_HEADER_BYTES = {"none": 0, "seq": 8, "seq-size": 16}
_RECEIVE_BYTES = 32 << 20
_GATHER_S, _GATHER_DATAGRAMS = 0.01, 512
_LATE = 64
"""A datagram up to this far behind was overtaken; one further behind is from a sender that has started again."""


class UdpSource(LiveSource):
    def __init__(self, url: str, options: Input) -> None:
        host, port, query = address(url, 2000, "header")
        self._address, self._header = (host, port), query.get("header", "auto")
        one_of(f"{url}: the header", self._header, ("auto", *_HEADER_BYTES))
        self._socket: socket.socket | None = None
        self._datagrams: deque[bytes] = deque()
        self._next: int | None = None
        super().__init__(url, options)
        try:
            self.connect()
        except OSError as error:
            raise InputError(f"{url}: cannot listen there: {first_line(error)}") from error

    def connect(self) -> None:
        if self._socket is None:
            found = socket.getaddrinfo(*self._address, type=socket.SOCK_DGRAM)
            family, kind, _, _, place = min(found, key=lambda each: each[0] != socket.AF_INET)
            listener = socket.socket(family, kind)
            try:
                listener.bind(place)
            except OSError:
                listener.close()
                raise
            for size in (_RECEIVE_BYTES, _RECEIVE_BYTES >> 3):  # macOS refuses a size that Linux would just cut
                try:
                    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size)
                    break
                except OSError:
                    continue
            self._socket = listener

    def _gather(self) -> None:
        assert self._socket
        self._socket.settimeout(POLL_S)
        deadline = None
        try:
            while len(self._datagrams) < _GATHER_DATAGRAMS and (deadline is None or time.monotonic() < deadline):
                if datagram := self._socket.recv(65536):
                    self._datagrams.append(datagram)
                if deadline is None:
                    deadline = time.monotonic() + _GATHER_S
                    self._socket.settimeout(_GATHER_S)
        except TimeoutError:
            pass

    def _detect_header(self) -> None:
        """Counting up by small steps is something that samples do not do for long."""
        datagrams = [each for each in self._datagrams if len(each) >= 16][:8]
        if len(datagrams) >= 4:
            numbers, sizes = zip(*(struct.unpack_from("<QH", each) for each in datagrams), strict=True)
            steps = [b - a for a, b in zip(numbers, numbers[1:], strict=False)]
            counting = all(number < 2**48 for number in numbers) and all(0 < abs(step) < 1000 for step in steps)
            sized = all(size == len(each) for size, each in zip(sizes, datagrams, strict=True))
            self._header = ("seq-size" if sized else "seq") if counting and 2 * steps.count(1) > len(steps) else "none"
        elif len(self._datagrams) >= _GATHER_DATAGRAMS:
            self._header = "none"

    def receive(self) -> Arrival | None:
        if not self._datagrams or self._header == "auto":
            self._gather()
        if self._header == "auto":
            self._detect_header()
            if self._header == "auto":
                return None
        skip, arrival = _HEADER_BYTES[self._header], Arrival(b"")
        parts: list[bytes] = []
        while self._datagrams:
            datagram = self._datagrams[0]
            if skip and len(datagram) > skip:
                number = int.from_bytes(datagram[:8], "little")
                ahead = 0 if self._next is None else number - self._next
                if -_LATE <= ahead < 0 and number > 1:
                    self._datagrams.popleft()  # its samples have been counted as lost
                    continue
                if ahead and parts:
                    break
                arrival.gap |= not 0 <= ahead < 2**32
                arrival.lost_bytes += 0 if arrival.gap else ahead * (len(datagram) - skip)
                self._next = number + 1
            parts.append(self._datagrams.popleft()[skip:])
        arrival.data = b"".join(parts)
        return arrival

    def disconnect(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
