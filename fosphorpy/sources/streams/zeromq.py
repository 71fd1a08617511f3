"""GNU Radio's ZMQ PUB and PUSH sinks, with or without their tags."""

import logging
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from ...core.errors import InputError, first_line
from ...core.options import Input
from .. import metadata, pmt
from ..base import POLL_S
from ..header import Correction
from .live import Arrival, LiveSource, address, url_options
from .strays import Strays

log = logging.getLogger(__name__)
_TAG_MAGIC = b"\xf0\x5f\x01"
_MESSAGE_BYTES = 64 << 20
_FIRST_MESSAGES = 5


class Tagged(NamedTuple):
    offset: int
    """Of its first item. An item may be a sample, half of one, or a vector of many."""
    tags: list[tuple[int, Any, Any]]
    """Each one's offset, key and value."""
    data: memoryview


def split_tags(message: bytes) -> Tagged | None:
    """None if it has no tag header, or a damaged one."""
    if not message.startswith(_TAG_MAGIC):
        return None
    reader = pmt.Reader(message, len(_TAG_MAGIC))
    try:
        offset, count = reader.unpack("<QQ")
        tags = [(reader.unpack("<Q")[0], reader.value(), reader.value(), reader.value())[:3] for _ in range(count)]
    except ValueError:
        return None
    return Tagged(offset, tags, memoryview(message)[reader.at :])


def _item_bytes(earlier: Tagged, later: Tagged) -> int:
    """As far as two messages show it: too small if some were lost between them, and 0 if they show nothing."""
    items = later.offset - earlier.offset
    size, spare = divmod(len(earlier.data), items) if items > 0 else (0, 0)
    return size if size and not spare and not len(later.data) % size else 0


class Messages:
    """From messages to samples in their places."""

    def __init__(self, name: str, options: Input, sample_bytes: int) -> None:
        self._correction, self._sample_bytes = Correction(options), sample_bytes
        self._name, self._given = name, {"rx_rate": options.sample_rate, "rx_freq": options.center_hz}
        self._strays = Strays(name, sample_bytes, sizes_are_steady=False)
        self._last: Tagged | None = None
        self._item_bytes = 0
        self._first_sample = 0, 0
        """After the last gap: a message's offset, and the byte in it that was taken for the start of a sample."""
        self._tagged: dict[str, float] = {}

    def _split(self, message: bytes) -> Tagged | None:
        tagged, width = split_tags(message), self._sample_bytes
        # The magic number turns up in samples too, but then the whole message is whole samples, and the rest is not.
        is_chance = tagged and self._last is None and len(tagged.data) % width and not len(message) % width
        return None if is_chance else tagged

    def arrivals(self, messages: list[bytes], after_break: bool) -> Iterator[Arrival]:
        split = [self._split(each) for each in messages]
        if after_break:
            self._item_bytes = 0
        pairs = pairwise(filter(None, [None if after_break else self._last, *split]))
        self._item_bytes = max([self._item_bytes, *(_item_bytes(*pair) for pair in pairs)])
        for message, tagged in zip(messages, split, strict=True):
            if tagged:
                yield from self._placed(tagged)
            elif self._last is None or after_break:
                self._last = None
                if after_break:
                    yield Arrival(b"", gap=True)
                yield from self._strays.arrivals(message)
            after_break = False

    def _placed(self, message: Tagged) -> Iterator[Arrival]:
        last, self._last, data = self._last, message, message.data
        item = self._item_bytes or math.gcd(len(data), self._sample_bytes)
        lost = (message.offset - last.offset) * item - len(last.data) if last else -1
        is_aligned = not (self._first_sample[0] * item + self._first_sample[1]) % self._sample_bytes
        if 0 <= lost < 2**48 and is_aligned:
            arrival, start = Arrival(b"", lost), 0
        else:
            arrival, start = Arrival(b"", gap=True), -message.offset * item % self._sample_bytes
            self._first_sample = message.offset, start
        for at, key, value in sorted(message.tags, key=lambda tag: tag[0]):
            number = metadata.rate(value) if key == "rx_rate" else metadata.number(value) if key == "rx_freq" else None
            if number is not None:
                if at and key not in self._tagged and self._given[key] not in (None, number):
                    log.warning(
                        "%s: its first %s tag, %.12g, counts as the %.12g given; if it is a retune, leave that out",
                        self._name,
                        key,
                        number,
                        self._given[key],
                    )
                self._tagged[key] = number
                cut = min(max((at - message.offset) * item, start), len(data))
                arrival.data, start = data[start:cut], cut
                yield arrival
                arrival = Arrival(
                    b"", tuning=self._correction.tuning(self._tagged.get("rx_rate"), self._tagged.get("rx_freq"))
                )
        arrival.data = data[start:]
        yield arrival


def _endpoint(url: str) -> tuple[str, dict[str, str]]:
    """As ZeroMQ writes it, and the options."""
    scheme, _, rest = url.partition("://")
    if scheme.lower() == "zmq" and rest.lower().startswith(("ipc://", "tcp://")):
        scheme, _, rest = rest.partition("://")
    if scheme.lower() == "ipc":
        if not (path := rest.partition("?")[0]):
            raise InputError(f"{url}: write it as ipc://PATH")
        return f"ipc://{path}", url_options(url, "key")
    host, port, query = address(f"zmq://{rest}", None, "key")
    return f"tcp://{f'[{host}]' if ':' in host else host}:{port}", query


class ZmqSource(LiveSource):
    """A sink does not say which kind it is, but hangs up on the wrong partner, so SUB and PULL take turns."""

    silence_ends_connection = False

    def __init__(self, url: str, options: Input) -> None:
        self._endpoint, query = _endpoint(url)
        super().__init__(url, options)
        try:
            import zmq
        except ImportError:
            raise InputError(f"{url}: ZeroMQ needs pyzmq; install it with: pip install pyzmq") from None
        self._zmq: Any = zmq
        self._context: Any = zmq.Context()
        self._key = query.get("key")
        self._messages = Messages(url, options, self.info.encoding.sample_bytes)
        self._after_break, self._has_shaken_hands = True, False
        try:
            self._open(zmq.SUB)
        except (zmq.ZMQError, ValueError) as error:
            self.disconnect()
            raise InputError(f"{url}: {first_line(error)}") from None

    def _open(self, kind: int) -> None:
        zmq = self._zmq
        self._socket = self._context.socket(kind)
        for option, value in ((zmq.LINGER, 0), (zmq.IPV6, "[" in self._endpoint), (zmq.MAXMSGSIZE, _MESSAGE_BYTES)):
            self._socket.setsockopt(option, value)
        if kind == zmq.SUB:
            self._socket.subscribe(self._key or "")
        events = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
        self._watch = self._socket.get_monitor_socket(events)
        self._socket.connect(self._endpoint)

    def connect(self) -> None:
        """ZeroMQ connects, and connects again, by itself."""

    def receive(self) -> Iterator[Arrival]:
        messages: list[bytes] = []
        # The first few together show how large an item is.
        while len(messages) < (_FIRST_MESSAGES if self._after_break else 1) and self._socket.poll(round(1000 * POLL_S)):
            messages.append(self._socket.recv_multipart()[-1])
        if messages:
            yield from self._messages.arrivals(messages, self._after_break)
            self._after_break = False
        else:
            self._follow_events()

    def _follow_events(self) -> None:
        from zmq.utils.monitor import recv_monitor_message

        zmq = self._zmq
        while self._watch.poll(0):
            event = recv_monitor_message(self._watch)["event"]
            if event == zmq.EVENT_DISCONNECTED and not self._has_shaken_hands and self._key is None:
                kind = self._socket.type
                self._socket.disable_monitor()
                self._watch.close(linger=0)
                self._socket.close()
                self._open(zmq.PULL if kind == zmq.SUB else zmq.SUB)
                return
            self._has_shaken_hands = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            if not self._has_shaken_hands:
                self._after_break = True
                self.report_trouble("no publisher there; trying again")

    def disconnect(self) -> None:
        self._context.destroy(linger=0)
