"""Datagrams from GNU Radio's UDP sink, from a VITA 49 radio, or from anything that sends bare samples."""

import logging
import select
import socket
import struct
import sys
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from ...core.errors import InputError, first_line
from ...core.options import Input
from ...core.units import one_of
from ..base import POLL_S
from . import datagrams
from .live import SILENCE, SILENT_S, Arrival, LiveSource, address
from .senders import Received, Senders

log = logging.getLogger(__name__)
_RECEIVE_BYTES = 32 << 20
_GATHER_S, _GATHER_DATAGRAMS, _DRAIN_S = 0.01, 512, 0.5
_BATCH_DATAGRAMS = 64
"""How many are dealt with before the socket is emptied again."""
_CONTEXT_WAIT_S, _IDENTIFY_S = 1.5, 2.5
"""DIFI senders repeat their context at least once a second."""
_EARLY_BYTES, _BACKLOG_BYTES = 4 << 20, 24 << 20
_SO_MEMINFO = 55


class Listener:
    """A bound socket, with as large a buffer as the system allows."""

    def __init__(self, host: str, port: int) -> None:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        family, kind, _, _, place = min(found, key=lambda each: each[0] != socket.AF_INET)
        self.socket = socket.socket(family, kind)
        try:
            self.socket.bind(place)
        except OSError:
            self.socket.close()
            raise
        for size in (_RECEIVE_BYTES, _RECEIVE_BYTES >> 3):  # macOS refuses a size that Linux would just cut
            with suppress(OSError):
                self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size)
                break
        self.socket.setblocking(False)

    def waiting(self, most: int) -> list[Received]:
        found: list[Received] = []
        with suppress(BlockingIOError):
            while len(found) < most:
                found.append(self.socket.recvfrom(65536))
        return found

    def gather(self) -> list[Received]:
        """What comes within a moment of the first."""
        found: list[Received] = []
        timeout_s, deadline = POLL_S, None
        while timeout_s > 0 and len(found) < _GATHER_DATAGRAMS and select.select([self.socket], [], [], timeout_s)[0]:
            found += self.waiting(_GATHER_DATAGRAMS)
            deadline = deadline or time.monotonic() + _GATHER_S
            timeout_s = deadline - time.monotonic()
        return found

    def drain(self) -> None:
        deadline = time.monotonic() + _DRAIN_S
        while len(self.waiting(_GATHER_DATAGRAMS)) == _GATHER_DATAGRAMS and time.monotonic() < deadline:
            pass

    def overflows(self) -> int:
        """How many datagrams the system has had no room for. Only Linux tells."""
        with suppress(OSError, struct.error):
            if sys.platform == "linux":
                return int(struct.unpack("9I", self.socket.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36))[8])
        return 0


def _weight(received: Received) -> int:
    """Tiny ones cost more in objects than in bytes."""
    return max(len(received[0]), 1024)


class UdpSource(LiveSource):
    """It listens from the moment that it is made, and keeps datagrams back until they show their `Framing`."""

    silence_ends_connection = False

    def __init__(self, url: str, options: Input) -> None:
        host, port, query = address(url, 2000, "header", "stream")
        self._address, self._header = (host, port), query.get("header", "auto").lower()
        one_of(f"{url}: the header", self._header, ("auto", "none", *datagrams.NUMBERED_BYTES, "vita49"))
        try:
            self._stream_id = int(query["stream"], 0) if "stream" in query else None
        except ValueError:
            raise InputError(f"{url}: the stream is a VITA 49 stream's id, such as 1 or 0x40000001") from None
        self._listener: Listener | None = None
        self._senders = Senders(url)
        self._framing: datagrams.Framing | None = None
        self._backlog: deque[Received] = deque()
        """Taken from the socket, whose buffer lasts only milliseconds, and not yet looked into."""
        self._backlog_bytes, self._first_heard, self._survey_due = 0, 0.0, 0.0
        self._overflows: int | None = None
        self._has_warned = False
        may_state_rate = options.sample_rate is None and self._header in ("auto", "vita49")
        super().__init__(url, options, states_rate=may_state_rate)
        try:
            self.connect()
        except OSError as error:
            raise InputError(f"{url}: cannot listen there: {first_line(error)}") from error

    def connect(self) -> None:
        self._listener = self._listener or Listener(*self._address)

    def identify(self) -> None:
        """A sender may start only once this is ready, so it waits long only if it cannot go on without a rate."""
        began, may_describe = time.monotonic(), self._header in ("auto", "vita49")
        while may_describe and not (self._framing or self.interrupted.is_set()):
            self._learn_layout()
            waited = time.monotonic() - began
            if waited > (_IDENTIFY_S if self._backlog else _IDENTIFY_S - _CONTEXT_WAIT_S) and not self._needs_rate():
                return
            if waited > SILENT_S:
                self.report_trouble(SILENCE)

    def _needs_rate(self) -> bool:
        try:
            self.options.stretch(self.info.tuning.sample_rate)
        except InputError:
            return True
        return False

    def _learn_layout(self) -> None:
        assert self._listener
        found, now = self._listener.gather(), time.monotonic()
        self._first_heard = self._first_heard if self._backlog else now
        self._keep(found)
        if self._header == "auto":
            undecided = "none" if len(self._backlog) >= _GATHER_DATAGRAMS else "auto"
            self._header = datagrams.detect_header(self._senders.followed(self._backlog)) or undecided
        is_full = self._backlog_bytes > _EARLY_BYTES
        if self._header == "vita49" and self._backlog and now > self._survey_due:
            can_do_without = is_full and self.options.format is not None and self.options.sample_rate is not None
            self._framing = self._vita_framing(can_do_without or now - self._first_heard > _CONTEXT_WAIT_S)
            self._survey_due = now + POLL_S
        elif self._header not in ("auto", "vita49"):
            width = self.describe().encoding.sample_bytes
            size = datagrams.NUMBERED_BYTES.get(self._header)
            self._framing = datagrams.Numbered(size) if size else datagrams.Bare(self.info.name, width)
        while self._backlog_bytes > _BACKLOG_BYTES:
            self._take_oldest()

    def _keep(self, found: list[Received]) -> None:
        self._senders.note(found, time.monotonic())
        self._backlog.extend(found)
        self._backlog_bytes += sum(map(_weight, found))

    def _take_oldest(self) -> Received:
        self._backlog_bytes -= _weight(self._backlog[0])
        return self._backlog.popleft()

    def _vita_framing(self, has_waited: bool) -> datagrams.Vita | None:
        name, survey = self.info.name, datagrams.VitaSurvey(self._senders.followed(self._backlog), self._stream_id)
        if has_waited and survey.is_other_traffic:
            raise InputError(f"{name}: what arrives is not VITA 49; leave out the header option")
        if not (survey.is_complete or (has_waited and survey.streams)):
            return None
        packing = self.describe(survey.header(name, self.options))
        return datagrams.Vita(name, self.options, survey, packing, chosen=self._stream_id is not None)

    def receive(self) -> Iterable[Arrival]:
        assert self._listener
        self._watch_overflows(self._listener)
        if self._framing is None:
            self._learn_layout()
        if self._framing is None:
            return []
        if isinstance(self._framing, datagrams.Vita):
            self.doubt = self._framing.doubt
        if not self._backlog:
            self._keep(self._listener.gather())
        elif self._backlog_bytes < 2 * _BACKLOG_BYTES:
            self._keep(self._listener.waiting(_GATHER_DATAGRAMS))
        batch = [self._take_oldest() for _ in range(min(len(self._backlog), _BATCH_DATAGRAMS))]
        return self._framing.arrivals(self._senders.followed(batch))

    def _watch_overflows(self, listener: Listener) -> None:
        before, self._overflows = self._overflows, listener.overflows()
        if before is None and self._overflows:  # while the engine started: the run begins after that hole
            listener.drain()
            self._backlog.clear()
            self._backlog_bytes, self._overflows = 0, listener.overflows()
        elif before is not None and self._overflows > before and not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s: the system had no room for some datagrams; for a larger buffer: sysctl -w net.core.rmem_max=%d",
                self.info.name,
                _RECEIVE_BYTES,
            )

    def disconnect(self) -> None:
        if self._listener:
            self._listener.socket.close()
        self._listener = None
