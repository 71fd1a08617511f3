"""GNU Radio's ZMQ PUB sink, with or without its tags."""

import logging
from collections import deque
from typing import Any

from ...core.errors import InputError, first_line
from ...core.options import Input
from .. import metadata, pmt
from ..base import POLL_S
from .live import Arrival, LiveSource, address

log = logging.getLogger(__name__)
_TAG_MAGIC = b"\xf0\x5f\x01"
_MESSAGE_BYTES = 64 << 20


def split_tags(message: bytes) -> tuple[int, list[tuple[int, Any, Any]], memoryview]:
    """The first sample's offset, each tag's offset, key and value, and the samples. Raises ValueError if damaged."""
    reader = pmt.Reader(message, len(_TAG_MAGIC))
    offset, count = reader.unpack("<QQ")
    tags = [(reader.unpack("<Q")[0], reader.value(), reader.value(), reader.value())[:3] for _ in range(count)]
    return offset, tags, memoryview(message)[reader.at :]


class ZmqSource(LiveSource):
    def __init__(self, url: str, options: Input) -> None:
        host, port, query = address(url, None, "key")
        super().__init__(url, options)
        try:
            import zmq
        except ImportError:
            raise InputError(f"{url}: ZeroMQ needs pyzmq; install it with: pip install pyzmq") from None
        self._context: Any = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        for option, value in ((zmq.LINGER, 0), (zmq.IPV6, ":" in host), (zmq.MAXMSGSIZE, _MESSAGE_BYTES)):
            self._socket.setsockopt(option, value)
        self._socket.subscribe(query.get("key", ""))
        self._watch = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED)
        try:
            self._socket.connect(f"tcp://{f'[{host}]' if ':' in host else host}:{port}")
        except zmq.ZMQError as error:
            self.disconnect()
            raise InputError(f"{url}: {first_line(error)}") from None
        self._arrivals: deque[Arrival] = deque()
        self._next: int | None = None
        self._tagged: dict[str, float] = {}
        self._broken = False

    def connect(self) -> None:
        """ZeroMQ connects, and connects again, by itself."""

    def receive(self) -> Arrival | None:
        if not self._arrivals and self._socket.poll(round(1000 * POLL_S)):
            self._arrivals.extend(self._unpack(self._socket.recv_multipart()[-1]))
        elif not self._arrivals:
            while self._watch.poll(0):
                self._watch.recv_multipart()
                if not self.trouble:
                    log.warning("%s: no publisher there; trying again", self.info.name)
                self.trouble, self._broken = "No publisher; trying again", True
        return self._arrivals.popleft() if self._arrivals else None

    def _unpack(self, message: bytes) -> list[Arrival]:
        width, broken, self._broken = self.info.encoding.sample_bytes, self._broken, False
        # The tag header has an odd size, and its magic turns up in samples too.
        tagged = message.startswith(_TAG_MAGIC)
        try:
            offset, tags, data = split_tags(message) if tagged else (0, [], memoryview(message))
        except ValueError:
            tagged = False
        if not tagged or (self._next is None and len(data) % width and not len(message) % width):
            return [Arrival(message, gap=broken)]
        ahead = 0 if self._next is None else offset - self._next
        self._next = offset + len(data) // width
        gap = not 0 <= ahead < 2**48
        arrivals = [Arrival(data, 0 if gap else ahead * width, gap)]
        start = 0
        for at, key, value in sorted(tags, key=lambda tag: tag[0]):
            number = metadata.rate(value) if key == "rx_rate" else metadata.number(value) if key == "rx_freq" else None
            if number is not None:
                self._tagged[key] = number
                cut = min(max((at - offset) * width, start), len(data))
                arrivals[-1].data, start = data[start:cut], cut
                tuning = self.options.tuning(self._tagged.get("rx_rate"), self._tagged.get("rx_freq"))
                arrivals.append(Arrival(data[cut:], tuning=tuning))
        return arrivals

    def disconnect(self) -> None:
        self._context.destroy(linger=0)
