"""What network streams and radios share: the URL, the count of samples, and reconnecting."""

import importlib
import logging
import re
import threading
import time
from abc import abstractmethod
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from ...core.axis import Tuning
from ...core.block import Block
from ...core.encoding import Bytes, Encoding
from ...core.errors import InputError, first_line
from ...core.options import Input
from ..base import Source
from ..header import Capture, Header, resolve

log = logging.getLogger(__name__)
RETRY_S = 1.0
_SOURCES = {
    "rtl_tcp": ("tcp", "RtlTcpSource"),
    "tcp": ("tcp", "TcpSource"),
    "udp": ("udp", "UdpSource"),
    "zmq": ("zeromq", "ZmqSource"),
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
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    if unknown := set(query) - set(known):
        raise InputError(f"{url}: unknown option '{min(unknown)}'; it takes {', '.join(known) or 'none'}")
    return host, port, query


@dataclass
class Arrival:
    """Bytes from a connection, which need not be whole samples."""

    data: bytes | memoryview
    lost_bytes: int = 0
    """Known to be missing just before."""
    gap: bool = False
    """Something unknown is missing just before."""
    tuning: Tuning | None = None


class LiveSource(Source):
    """Subclasses connect, receive and disconnect; an OSError from them leads to another try."""

    kind = "live"

    def __init__(self, url: str, options: Input, usual_format: str = "cf32", usual: Capture | None = None) -> None:
        super().__init__()
        if options.gain_db is not None and not self.tunable:
            raise InputError(f"{url}: only a radio has a gain to set")
        header = Header("default", url.partition("://")[0], Encoding.named(usual_format), [usual or Capture()])
        self.info = resolve(url, options, header)[0]
        self.options, self.gain_db = options, options.gain_db
        self._first, self._stop = options.stretch(self.info.tuning.sample_rate)
        self._connected = False
        self._wanted = threading.Event()
        """Set when the radio has yet to be told its tuning and gain."""
        self._tuning = self.info.tuning
        self._held: memoryview = memoryview(b"")
        self._position = self._dropped = self._skip = 0
        self._gap = False
        self._epoch: float | None = None

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def receive(self) -> Arrival | None:
        """Waits a moment at most."""

    @abstractmethod
    def disconnect(self) -> None: ...

    def apply_tuning(self) -> Tuning:
        """Tells a radio `info.tuning` and `gain_db`, and returns the tuning it then has."""
        return self.info.tuning

    def tune(self, tuning: Tuning, gain_db: float | None) -> None:
        self.check_tuning(tuning)
        self.info, self.gain_db = replace(self.info, tuning=tuning), gain_db
        self._wanted.set()

    def check_tuning(self, tuning: Tuning) -> None:
        """Raises InputError for what the radio cannot be asked for."""

    def read(self, buffer: Bytes) -> Block | None:
        width = self.info.encoding.sample_bytes
        while not self.interrupted.is_set() and (self._stop is None or self._position < self._stop):
            if len(self._held) < width:
                self._fetch()
                continue
            until = self._first if self._position < self._first else self._stop or 2**62
            count = min(len(self._held) // width, len(buffer) // width, until - self._position)
            buffer[: count * width] = np.frombuffer(self._held[: count * width], np.uint8)
            self._held, position = self._held[count * width :], self._position
            self._position += count
            if position >= self._first:
                return self._block(buffer[: count * width], position)
        return None

    def _block(self, data: Bytes, position: int) -> Block:
        rate, now = self._tuning.sample_rate, time.time()
        if rate:  # the samples keep the time, and the system's clock sets it only after a gap or a drift
            epoch = now - self._position / rate
            if self._epoch is None or self._gap or abs(epoch - self._epoch) > 2:
                self._epoch = epoch
            now = self._epoch + position / rate
        block = Block(data, self.info.encoding, self._tuning, position, now, self._gap, self._dropped)
        self._gap, self._dropped = False, 0
        return block

    def _fetch(self) -> None:
        try:
            if not self._connected:
                self.connect()
                self._connected = True
                self._wanted.set()
                self._held, self._skip, self._gap = memoryview(b""), 0, self._position > 0
            if self.tunable and self._wanted.is_set():
                self._wanted.clear()
                self._tuning, self._gap = self.apply_tuning(), self._position > 0
            if arrival := self.receive():
                self._take(arrival)
        except OSError as error:
            self.disconnect()
            trouble = f"{first_line(error)}; trying again"
            if trouble != self.trouble:
                log.warning("%s: %s", self.info.name, trouble)
            self._connected, self.trouble = False, trouble
            self.interrupted.wait(RETRY_S)

    def _take(self, arrival: Arrival) -> None:
        data, width = memoryview(arrival.data), self.info.encoding.sample_bytes
        if arrival.gap:
            self._held, self._skip, self._gap = memoryview(b""), 0, True
        if arrival.lost_bytes:  # samples that lost only some of their bytes are lost too
            missing = len(self._held) + arrival.lost_bytes - self._skip
            lost = max(0, -(-missing // width))
            self._held, self._skip = memoryview(b""), lost * width - missing
            self._position, self._dropped = self._position + lost, self._dropped + lost
        data, self._skip = data[self._skip :], max(0, self._skip - len(data))
        self._held = memoryview(bytes(self._held) + data) if len(self._held) else data
        self._tuning = arrival.tuning or self._tuning
        if len(data):
            self.trouble = ""

    def close(self) -> None:
        super().close()
        self.disconnect()
