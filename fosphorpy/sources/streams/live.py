"""What network streams and radios share: the URL, the count of samples, and reconnecting."""

import importlib
import logging
import re
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from ...core.axis import Tuning
from ...core.block import ENDLESS, Block
from ...core.encoding import Bytes, Encoding
from ...core.errors import InputError, first_line
from ...core.options import Input
from ..base import Source
from ..header import Capture, Header, Packing, resolve
from .start_check import StartCheck

log = logging.getLogger(__name__)
RETRY_S = 1.0
SILENT_S, SILENCE = 5.0, "no samples arrive; still listening"
_SOURCES = {
    "rtl_tcp": ("rtl_tcp", "RtlTcpSource"),
    "tcp": ("tcp", "TcpSource"),
    "udp": ("udp", "UdpSource"),
    "zmq": ("zeromq", "ZmqSource"),
    "ipc": ("zeromq", "ZmqSource"),
    "soapy": ("soapy", "SoapySource"),
}


def open_live(url: str, options: Input) -> Source:
    scheme = url.partition("://")[0].lower()
    if scheme not in _SOURCES:
        raise InputError(f"{url}: unknown kind of source; use {', '.join(f'{name}://' for name in _SOURCES)}")
    module, name = _SOURCES[scheme]
    return getattr(importlib.import_module(f".{module}", __package__), name)(url, options)


def address(url: str, default_port: int | None, *known: str) -> tuple[str, int, dict[str, str]]:
    """The host, loopback if none is named; the port; and the options after the question mark."""
    try:
        parts = urlsplit("//" + url.partition("://")[2])
        host, port = parts.hostname or "127.0.0.1", parts.port or default_port
        host.encode("idna")
    except ValueError as error:
        raise InputError(f"{url}: {first_line(error)}") from None
    if port is None or parts.path.strip("/") or parts.port == 0 or not re.fullmatch(r"[\w.:%-]+", host):
        raise InputError(f"{url}: write it as {url.partition('://')[0]}://HOST:PORT")
    return host, port, url_options(url, *known)


def url_options(url: str, *known: str) -> dict[str, str]:
    query = dict(parse_qsl(url.partition("?")[2], keep_blank_values=True))
    if unknown := set(query) - set(known):
        raise InputError(f"{url}: unknown option '{min(unknown)}'; it takes {', '.join(known) or 'none'}")
    return query


@dataclass
class Arrival:
    """Bytes from a connection, which need not be whole samples."""

    data: bytes | memoryview
    lost_bytes: int = 0
    """Known to be missing just before."""
    gap: bool = False
    """Something unknown is missing just before, and `data` starts with a whole sample."""
    tuning: Tuning | None = None
    time: float | None = None
    """Of its first sample, where the sender states it."""


class LiveSource(Source):
    """Subclasses connect, receive and disconnect; an OSError from them leads to another try."""

    kind = "live"
    silence_ends_connection = True

    def __init__(
        self,
        url: str,
        options: Input,
        usual_format: str = "cf32",
        usual: Capture | None = None,
        states_rate: bool = False,
    ) -> None:
        super().__init__()
        if options.gain_db is not None and not self.tunable:
            raise InputError(f"{url}: only a radio has a gain to set")
        self.options, self.gain_db = options, options.gain_db
        self._usual = Header("default", url.partition("://")[0], Encoding.named(usual_format), [usual or Capture()])
        self.info = resolve(url, options, self._usual)[0]
        self._tuning = self.info.tuning
        self._first, self._stop = (0, None) if states_rate else options.stretch(self._tuning.sample_rate)
        self._start_check: StartCheck | None = StartCheck(url, options)
        self._connected = False
        self._heard = 0.0
        self._arrivals: deque[Arrival] = deque()
        self._held: memoryview = memoryview(b"")
        self._position = self._dropped = self._skip = 0
        self._gap = self._time_is_stated = False
        self._epoch: float | None = None

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def receive(self) -> Iterable[Arrival]:
        """Waits a moment at most. An arrival with no data still shows that the peer is there."""

    @abstractmethod
    def disconnect(self) -> None: ...

    def describe(self, *headers: Header) -> Packing:
        """Takes what the peer says of its samples, before it gives any."""
        self.info, packing, _ = resolve(self.info.name, self.options, *headers, self._usual)
        self.start_on(self.info.tuning)
        return packing

    def start_on(self, tuning: Tuning) -> None:
        """Seconds of `start` and `duration` count at the rate that the first samples have."""
        self._tuning = tuning
        if not self._position:
            self._first, self._stop = self.options.stretch(tuning.sample_rate)

    def read(self, buffer: Bytes) -> Block | None:
        while not self.interrupted.is_set() and (self._stop is None or self._position < self._stop):
            width = self.info.encoding.sample_bytes
            if len(self._held) < width:
                self._fetch()
                continue
            until = self._first if self._position < self._first else self._stop or ENDLESS
            count = min(len(self._held) // width, len(buffer) // width, until - self._position)
            data, position = buffer[: count * width], self._position
            data[:] = np.frombuffer(self._held[: len(data)], np.uint8)
            self._held, self._position = self._held[len(data) :], position + count
            if self._start_check:
                self._start_check.look_at(data, self.info)
            if position >= self._first:
                return self._block(data, position)
        return None

    def _block(self, data: Bytes, position: int) -> Block:
        rate, now = self._tuning.sample_rate, time.time()
        if rate:  # the samples keep the time, and the system's clock sets it only after a gap or a drift
            epoch = now - self._position / rate
            if self._epoch is None or (not self._time_is_stated and (self._gap or abs(epoch - self._epoch) > 2)):
                self._epoch = epoch
            now = self._epoch + position / rate
        block = Block(data, self.info.encoding, self._tuning, position, now, self._gap, self._dropped)
        self._gap, self._dropped = False, 0
        return block

    def _fetch(self) -> None:
        if self._arrivals:
            self._take(self._arrivals.popleft())
            return
        try:
            if not self._connected:
                self.connect()
                self._connected, self._heard = True, time.monotonic()
                self._take(Arrival(b"", gap=True))
            self._arrivals.extend(self.receive())
            self._watch_silence()
        except OSError as error:
            self.disconnect()
            self._connected = False
            self.report_trouble(f"{first_line(error)}; trying again")
            self.interrupted.wait(RETRY_S)

    def _watch_silence(self) -> None:
        if self._arrivals:
            self._heard = time.monotonic()
        elif time.monotonic() - self._heard > SILENT_S:
            if self.silence_ends_connection:
                raise ConnectionError("it has gone silent")
            if not self.trouble:
                self.report_trouble(SILENCE)

    def report_trouble(self, trouble: str) -> None:
        """Once, until samples come again."""
        if trouble != self.trouble:
            log.warning("%s: %s", self.info.name, trouble)
        self.trouble = trouble

    def _take(self, arrival: Arrival) -> None:
        data, width = memoryview(arrival.data), self.info.encoding.sample_bytes
        if arrival.gap:
            self._held, self._skip, self._gap = memoryview(b""), 0, self._position > 0
        if arrival.lost_bytes:  # samples that lost only some of their bytes are lost too
            missing = len(self._held) + arrival.lost_bytes - self._skip
            lost = max(0, -(-missing // width))
            self._held, self._skip = memoryview(b""), lost * width - missing
            self._position, self._dropped = self._position + lost, self._dropped + lost
        data, self._skip = data[self._skip :], max(0, self._skip - len(data))
        self._held = memoryview(bytes(self._held) + data) if len(self._held) else data
        self._tuning = arrival.tuning or self._tuning
        if arrival.time is not None and (rate := self._tuning.sample_rate):
            self._epoch, self._time_is_stated = arrival.time - self._position / rate, True
        if len(data):
            self.trouble = ""

    def close(self) -> None:
        super().close()
        self.disconnect()
