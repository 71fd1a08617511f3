"""Raw samples from a TCP server."""

import logging
import re
import socket
from collections.abc import Iterator

from ...core.errors import InputError
from ...core.options import Input
from ..base import POLL_S
from .live import Arrival, LiveSource, address

log = logging.getLogger(__name__)
READ_BYTES = 1 << 20
RTL_GREETING_BYTES = 12
_CONNECT_S = 1.5
_ZMQ_GREETING = re.compile(rb"\xff\x00{7}[\x00\x01]\x7f")


class Connection:
    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.create_connection((host, port), _CONNECT_S)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def receive(self, most: int = READ_BYTES, timeout_s: float = POLL_S) -> bytes:
        """Empty if nothing comes in time."""
        self._socket.settimeout(timeout_s)
        try:
            data = self._socket.recv(most)
        except BlockingIOError:
            return b""
        except TimeoutError as error:
            if error.errno:  # the connection's, not the poll's
                raise
            return b""
        if not data:
            raise ConnectionError("the server closed the connection")
        return data

    def send(self, data: bytes) -> None:
        self._socket.settimeout(_CONNECT_S)
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()


class TcpSource(LiveSource):
    """A client. It knows the greetings of rtl_tcp and ZeroMQ, which would be read as samples."""

    def __init__(self, url: str, options: Input) -> None:
        self._address = address(url, None)[:2]
        self._connection: Connection | None = None
        self._start: bytes | None = None
        """The first bytes, until there are enough to tell a greeting."""
        super().__init__(url, options)

    def connect(self) -> None:
        self._connection, self._start = Connection(*self._address), b""

    def receive(self) -> Iterator[Arrival]:
        assert self._connection
        if not (data := self._connection.receive()):
            return
        if self._start is not None:
            data = self._without_greeting(self._start + data)
        yield Arrival(data)

    def _without_greeting(self, start: bytes) -> bytes:
        name, place = self.info.name, self.info.name.partition("://")[2]
        if _ZMQ_GREETING.match(start):
            raise InputError(f"{name}: that is a ZeroMQ socket; use zmq://{place}")
        if len(start) < RTL_GREETING_BYTES:
            self._start = start
            return b""
        self._start = None
        if not start.startswith(b"RTL0"):
            return start
        message = f"{name}: that is an rtl_tcp server; use rtl_tcp://{place}, which also sets its rate and frequency"
        if self.options.format is None:
            raise InputError(message)
        log.warning("%s", message)
        return start[RTL_GREETING_BYTES:]

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
