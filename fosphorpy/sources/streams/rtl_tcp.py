"""rtl_tcp, and servers that imitate it. They never say what they are set to, or whether they took a command."""

import logging
import math
import struct
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from ...core.axis import Tuning
from ...core.encoding import Encoding
from ...core.errors import InputError
from ...core.options import Input
from ...core.units import format_si
from .backlog import Backlog
from .live import SILENT_S, Arrival, address
from .radio import FIRST_GAIN_DB, GAIN_STEP_DB, Radio
from .tcp import RTL_GREETING_BYTES, Connection

log = logging.getLogger(__name__)
_FREQUENCY, _RATE, _GAIN_MODE, _GAIN = 1, 2, 3, 4
"""The only commands ever sent. The bias tee's, 0x0e, would put DC on the antenna."""
_RSP_BYTES, _RSP_FORMATS = 45, {1: "cu8", 2: "cs16"}
"""What `rsp_tcp -E` adds to the greeting."""
_BUFFER_BYTES, _MOST_BUFFERS = 262_144, 3
_SETTLE_S, _CATCH_UP_S = 0.25, 1.0
_MOST_READS = 32
_FASTEST_DONGLE = 3.2e6


class Tuner(NamedTuple):
    name: str
    bands_mhz: tuple[tuple[float, float], ...]
    gains_db: tuple[float, float]


_TUNERS = {
    1: Tuner("E4000", ((52, 1100), (1250, 2200)), (-1, 42)),
    2: Tuner("FC0012", ((22, 948.6),), (-9.9, 19.2)),
    3: Tuner("FC0013", ((22, 1100),), (-9.9, 19.7)),
    4: Tuner("FC2580", ((146, 308), (438, 924)), (0, 0)),
    5: Tuner("R820T", ((24, 1766),), (0, 49.6)),
    6: Tuner("R828D", ((24, 1766),), (0, 49.6)),
}
_RSP = Tuner("RSP", ((0.001, 2000),), (0, 49.6))
_UNKNOWN = Tuner("tuner", ((0, math.inf),), (-100, 200))


class _Stale:
    """The bytes after a command that may be from before it: any backlog, the buffer being filled, and a margin.

    The server flushes nothing, and hands over whole buffers, which at 250 kS/s last half a second.
    """

    def __init__(self, backlog: Backlog, is_dongle: bool, is_first: bool, now: float) -> None:
        self._backlog, self._waiting = backlog, backlog.waiting_bytes(now)
        buffers = 1 + math.ceil(_SETTLE_S / backlog.buffer_s)
        self._buffers = min(buffers, _MOST_BUFFERS) if is_dongle else buffers
        self.left = self._buffers * _BUFFER_BYTES
        self._may_be_held_up = not is_first
        """Whether the command itself may still be caught in a stall."""
        self._round_began: float | None = None
        self._repeats_until = now + _CATCH_UP_S if is_first else -math.inf

    def discard(self, count: int, now: float) -> int:
        """How many of `count` bytes are stale."""
        unread = count + self._backlog.waiting_bytes(now)
        if self._backlog.has_just_stalled and self._may_be_held_up:
            self._waiting, self.left, self._may_be_held_up = unread, self._buffers * _BUFFER_BYTES, False
        self._waiting = min(self._waiting, unread)
        stale = min(self._waiting, count)
        self._waiting -= stale
        while self.left and stale < count:
            step = min(self.left, count - stale)
            self.left, stale, self._round_began = self.left - step, stale + step, self._round_began or now
            # On a new connection, what comes faster than the radio could make it is of an earlier rate or client.
            came_too_fast = now - self._round_began < 0.6 * (self._buffers - 1) * self._backlog.buffer_s
            if not self.left and came_too_fast and now < self._repeats_until:
                self.left, self._round_began = self._buffers * _BUFFER_BYTES, now
        return stale


class RtlTcpSource(Radio):
    """Rate and frequency are always set, since they cannot be asked for. The defaults are the server's own."""

    def __init__(self, url: str, options: Input) -> None:
        self._address = address(url, 1234)[:2]
        self._connection: Connection | None = None
        super().__init__(url, options, "cu8")
        self._check(self.info.tuning)
        self._tuner = _UNKNOWN
        self._sent: Tuning | None = None
        self._stale: _Stale | None = None
        self._first_bytes = b""
        self._received, self._backlog = 0, self._new_backlog()

    def _new_backlog(self) -> Backlog:
        return Backlog(self.info.tuning.clock_rate * self.info.encoding.sample_bytes, _BUFFER_BYTES, time.monotonic())

    def _check(self, tuning: Tuning) -> None:
        for name, value in (("frequency", tuning.center_hz), ("sample rate", tuning.sample_rate)):
            if not 1 <= (value or 0) < 2**32 - 1:
                raise InputError(f"{self.info.name}: rtl_tcp cannot be set to a {name} of {value:.12g}")
        if tuning.clock_rate <= 225e3:
            raise InputError(f"{self.info.name}: an RTL-SDR's rates are 225.001k to 300k, and 900.001k to 3.2M")

    def tune(self, tuning: Tuning, gain_db: float | None) -> None:
        self._check(tuning)
        super().tune(tuning, gain_db)

    def step_gain(self, direction: int) -> None:
        with self._asking:
            gain = FIRST_GAIN_DB if self.gain_db is None else self.gain_db + direction * GAIN_STEP_DB
            self.tune(self.info.tuning, self._reachable(gain))

    def _reachable(self, gain_db: float) -> float:
        least, most = self._tuner.gains_db
        return min(max(gain_db, least), most)

    def connect(self) -> None:
        self._connection = Connection(*self._address)
        mark, tuner_type = struct.unpack(">4sI4x", self._take_exactly(RTL_GREETING_BYTES))
        if mark != b"RTL0":
            raise ConnectionError("that is not an rtl_tcp server")
        self._tuner, self._sent = _TUNERS.get(tuner_type, _UNKNOWN), None
        tuning, gain = self.take_request()
        self._send(tuning, gain)  # some servers send nothing more before they are tuned
        self._first_bytes = self._take_exactly(4)
        if self._first_bytes == b"RSP0":
            self._read_rsp_greeting(self._first_bytes + self._take_exactly(_RSP_BYTES - 4))
        self._received, self._backlog = 0, self._new_backlog()
        self.restart_arrivals()
        self._note_sent(tuning, gain)

    def _take_exactly(self, count: int) -> bytes:
        assert self._connection
        data, deadline = b"", time.monotonic() + SILENT_S
        while len(data) < count:
            if time.monotonic() > deadline or self.interrupted.is_set():
                raise ConnectionError("the server does not answer, and may have another client")
            data += self._connection.receive(count - len(data))
        return data

    def _read_rsp_greeting(self, greeting: bytes) -> None:
        (code,) = struct.unpack_from(">I", greeting, 20)
        if code not in _RSP_FORMATS and self.options.format is None:
            raise InputError(f"{self.info.name}: rsp_tcp states the unknown sample format {code}; give --format")
        encoding = self.options.encoding(Encoding.named(_RSP_FORMATS.get(code, "cu8")))
        with self._asking:
            self.info = replace(self.info, encoding=encoding)
        self._tuner, self._first_bytes = _RSP, b""

    def _send(self, tuning: Tuning, gain_db: float | None) -> None:
        commands = [(_RATE, tuning.sample_rate)] if self._sent is None else []
        if tuning != self._sent:
            commands.append((_FREQUENCY, tuning.center_hz))
        commands += [(_GAIN_MODE, 0)] if gain_db is None else [(_GAIN_MODE, 1), (_GAIN, 10 * gain_db)]
        assert self._connection
        self._connection.send(b"".join(struct.pack(">BI", code, round(value or 0) % 2**32) for code, value in commands))

    def _note_sent(self, tuning: Tuning, gain_db: float | None) -> None:
        tuner, rate = self._tuner, tuning.clock_rate
        if tuning != self._sent:
            is_dongle = tuner is not _RSP and rate <= _FASTEST_DONGLE
            self._sent, self._stale = tuning, _Stale(self._backlog, is_dongle, self._sent is None, time.monotonic())
            self._doubt_tuning(tuning)
        if gain_db is not None and gain_db != self._reachable(gain_db):
            log.warning("%s: the %s's gain goes from %g to %g dB", self.info.name, tuner.name, *tuner.gains_db)
            self.answer_request(tuning, self._reachable(gain_db))

    def _doubt_tuning(self, tuning: Tuning) -> None:
        """Other servers greet as a dongle does and can do more, so nothing is refused."""
        tuner, rate, mhz = self._tuner, tuning.clock_rate, (tuning.center_hz or 0) / 1e6
        if any(low <= mhz <= high for low, high in tuner.bands_mhz):
            self.set_doubt("frequency", "")
        else:
            bands = " and ".join(f"{low:g} to {high:g}" for low, high in tuner.bands_mhz)
            self.set_doubt("frequency", f"the {tuner.name} tunes {bands} MHz", ", and stays where it was otherwise")
        if self._is_rate_in_doubt(rate):
            more = "; its rates are 225.001k to 300k and 900.001k to 3.2M, and it keeps its last one otherwise"
            self.set_doubt("rate", f"an RTL-SDR cannot run at {format_si(rate, 'S/s', 6)}", more)

    def _is_rate_in_doubt(self, rate: float) -> bool:
        is_proven = self._arrival_rate.has_verdict and not self._arrival_rate.other_rate
        return self._tuner is not _RSP and not is_proven and (300e3 < rate <= 900e3 or rate > _FASTEST_DONGLE)

    def receive(self) -> Iterator[Arrival]:
        assert self._connection
        if self._is_asked:
            # What has come already is of the old tuning, and counts as that.
            for data in islice(iter(partial(self._connection.receive, timeout_s=0), b""), _MOST_READS):
                yield self._arrival(data)
            request = self.take_request()
            self._send(*request)
            self._note_sent(*request)
        if data := self._connection.receive():
            yield self._arrival(data)

    def _arrival(self, data: bytes) -> Arrival:
        data, self._first_bytes = self._first_bytes + data, b""
        now, width, before = time.monotonic(), self.info.encoding.sample_bytes, self._received
        self._received += len(data)
        self._backlog.note(now, len(data))
        self.note_arrival(self._received // width - before // width)
        if not self._is_rate_in_doubt(self.info.tuning.clock_rate):
            self.set_doubt("rate", "")
        if self._stale is None:
            return Arrival(data)
        stale = self._stale.discard(len(data), now)
        stale += -(before + stale) % width  # or I and Q would change places
        if self._stale.left or stale > len(data):
            return Arrival(b"")
        self._stale = None
        return Arrival(memoryview(data)[stale:], gap=True, tuning=self._sent)

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
