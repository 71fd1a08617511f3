"""Raw samples from a TCP server, and rtl_tcp."""

import socket
import struct
import time

from ...core.axis import Tuning
from ...core.errors import InputError
from ...core.options import Input
from ..base import POLL_S
from ..header import Capture
from .live import Arrival, LiveSource, address

_CONNECT_S = 1.5
_READ_BYTES = 1 << 20
_FREQUENCY, _RATE, _GAIN_MODE, _GAIN = 1, 2, 3, 4
"""The only commands ever sent. The bias tee's, 0x0e, would put DC on the antenna."""
_SETTLE_S = 0.25
_DEAD_S = 5.0


class TcpSource(LiveSource):
    default_port: int | None = None

    def __init__(self, url: str, options: Input, usual_format: str = "cf32", usual: Capture | None = None) -> None:
        self._address = address(url, self.default_port)[:2]
        self._socket: socket.socket | None = None
        super().__init__(url, options, usual_format, usual)

    def connect(self) -> None:
        self._socket = socket.create_connection(self._address, _CONNECT_S)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self._socket.settimeout(POLL_S)

    def _bytes(self, most: int) -> bytes:
        assert self._socket
        try:
            data = self._socket.recv(most)
        except TimeoutError as error:
            if error.errno:  # the connection's, not the poll's
                raise
            return b""
        if not data:
            raise ConnectionError("the server closed the connection")
        return data

    def receive(self) -> Arrival | None:
        return Arrival(self._bytes(_READ_BYTES))

    def disconnect(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


class RtlTcpSource(TcpSource):
    """The server says nothing of its rate or frequency, so both are always set. The defaults are its own."""

    tunable = True
    default_port = 1234

    def __init__(self, url: str, options: Input) -> None:
        super().__init__(url, options, "cu8", Capture(0, 2.048e6, 100e6))
        self.check_tuning(self.info.tuning)
        self._settled = self._heard = 0.0
        self._stale_bytes = 0
        self._sent: Tuning | None = None

    def check_tuning(self, tuning: Tuning) -> None:
        for name, value in (("frequency", tuning.center_hz), ("sample rate", tuning.sample_rate)):
            if not 1 <= (value or 0) < 2**32 - 1:
                raise InputError(f"{self.info.name}: rtl_tcp cannot be set to a {name} of {value:.12g}")
        if not (225e3 < (tuning.sample_rate or 0) <= 300e3 or (tuning.sample_rate or 0) > 900e3):
            # The dongle would refuse it without a word and stay at its old rate, and the axis would lie.
            raise InputError(f"{self.info.name}: an RTL-SDR's rates are 225.001k to 300k, and over 900k")

    def connect(self) -> None:
        super().connect()
        greeting, deadline = b"", time.monotonic() + _DEAD_S
        while len(greeting) < 12:
            if time.monotonic() > deadline or self.interrupted.is_set():
                raise ConnectionError("the server does not answer, and may have another client")
            greeting += self._bytes(12 - len(greeting))
        if not greeting.startswith(b"RTL0"):
            raise ConnectionError("that is not an rtl_tcp server")
        self._sent, self._stale_bytes, self._heard = None, 0, time.monotonic()

    def apply_tuning(self) -> Tuning:
        tuning, gain = self.info.tuning, self.gain_db
        commands = [(_RATE, tuning.sample_rate)] if self._sent is None else []
        if tuning != self._sent:
            commands.append((_FREQUENCY, tuning.center_hz))
        commands += [(_GAIN_MODE, 0)] if gain is None else [(_GAIN_MODE, 1), (_GAIN, 10 * gain)]
        assert self._socket
        self._socket.sendall(b"".join(struct.pack(">BI", code, round(value or 0) % 2**32) for code, value in commands))
        if tuning != self._sent:  # samples from before keep arriving, and must not be drawn on the new axis
            self._sent, self._settled = tuning, time.monotonic() + _SETTLE_S
        return tuning

    def receive(self) -> Arrival | None:
        data, now = self._bytes(_READ_BYTES), time.monotonic()
        if data:
            self._heard = now
        elif now - self._heard > _DEAD_S:
            raise ConnectionError("the server has gone silent")
        if now < self._settled:
            self._stale_bytes += len(data)
            return None
        stale, self._stale_bytes = self._stale_bytes, 0
        # A retune's stale samples are a gap, not a loss; only an odd byte must be made up, or I and Q would swap.
        return Arrival(data, lost_bytes=stale % 2)
