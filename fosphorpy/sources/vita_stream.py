"""Putting one VITA 49 stream's packets in their places, each with its context."""

import logging
import statistics
from collections import deque
from typing import Generic, NamedTuple, TypeVar

from ..core.options import Input
from ..core.units import format_si
from .sequence import Sequencer
from .vita import PICOSECONDS, Context, Packet

log = logging.getLogger(__name__)
T = TypeVar("T")
_LONGEST_LOSS_S, _LONGEST_LOSS_PACKETS = 60, 1 << 20
_JUDGED_STEPS, _OTHER_RATE = 40, 0.03
_TRUSTED_STAMPS = 8
"""Stamps from a host's clock, or rounded ones, are not right to a sample so often in a row."""


class Piece(NamedTuple, Generic[T]):
    """A data packet in its place."""

    item: T
    packet: Packet
    samples: int
    lost: int
    gap: bool
    context: Context


class Stream(Generic[T]):
    """Follows one stream. Its count shows a loss only modulo 16, and its time stamps may jitter, so both are used."""

    def __init__(self, name: str, options: Input, context: Context, frame_bytes: int) -> None:
        self._checks_rate, self.doubt = options.sample_rate is None, ""
        self._name, self._context, self._frame_bytes = name, context, frame_bytes
        self._warned: set[str] = set()
        self._steps: list[float] = []
        """Of the time stamps, each as a share of what the context's rate makes it."""
        self._coming: deque[tuple[Packet, Context]] = deque(maxlen=64)
        self._sequencer: Sequencer[tuple[T, Packet, int]] = Sequencer()
        self._last: tuple[Packet, int, bytes] | None = None
        """The newest packet in its place, its samples, and its bytes."""
        self._ticks_a_sample: float | None = None
        self._agreeing = 0
        """How many time stamps in a row have been right to a sample; 1 if the last was only near."""
        self._has_jumped = False
        self._just_lost = 0

    def take_context(self, packet: Packet, data: bytes) -> None:
        newest = self._coming[-1][1] if self._coming else self._context
        if (context := newest.updated(packet, data)) != newest:
            self._coming.append((packet, context))

    def _context_of(self, packet: Packet) -> Context:
        """A context may be sent ahead of the samples that it is about."""
        while self._coming:
            coming = self._coming[0][0]
            is_later = (coming.seconds, coming.fraction) > (packet.seconds, packet.fraction)
            if is_later and self._agreeing and coming.clocks == packet.clocks and coming.seconds <= packet.seconds + 1:
                break
            old, self._context = self._context, self._coming.popleft()[1]
            if old.center_hz not in (None, self._context.center_hz):
                self._check_in_time(coming, packet)
        return self._context

    def _check_in_time(self, retune: Packet, packet: Packet) -> None:
        stated, now = retune.ticks(self._context.sample_rate), packet.ticks(self._context.sample_rate)
        if stated and now and now[1] and self._agreeing and retune.clocks == packet.clocks:
            late = round((now[0] - stated[0]) / now[1])
            if (packet.stop - packet.start) // self._frame_bytes <= late < (self._context.sample_rate or 0):
                self._warn("a retune was announced after it happened, so %d samples count for the old tuning", late)

    def _check_rate(self, step: float) -> None:
        self._steps.append(step)
        if len(self._steps) == _JUDGED_STEPS:
            steps, self._steps = self._steps, []
            if max(steps) < 1.1 * min(steps) and abs(statistics.median(steps) - 1) > _OTHER_RATE:
                rate = format_si((self._context.sample_rate or 0) / statistics.median(steps), "S/s", 4)
                self.doubt = f"its time stamps make the rate {rate}"
                self._warn("the axis may be wrong: %s, against its context", self.doubt)

    def _warn(self, message: str, value: object) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s: %s", self._name, message % value)

    def take_data(self, packet: Packet, data: bytes, item: T) -> list[Piece[T]]:
        samples = (packet.stop - packet.start) // self._frame_bytes
        if not samples or (self._last and data == self._last[2] and packet.clocks[1]):
            return []
        rate = self._context.sample_rate
        most_lost = rate * _LONGEST_LOSS_S if rate else samples * _LONGEST_LOSS_PACKETS
        start = (self._sequencer.next or 0) + self._samples_skipped(packet, data)
        is_at_zero = packet.seconds == 0 and packet.fraction == 0
        placed = self._sequencer.place(start, samples, (item, packet, samples), most_lost, may_restart=is_at_zero)
        if placed:
            self._last, self._just_lost = (packet, samples, data), placed[-1].lost // samples
            if self._has_jumped:
                placed[0], self._has_jumped = placed[0]._replace(gap=True), False
        return [Piece(*each.item, each.lost, each.gap, self._context_of(each.item[1])) for each in placed]

    def _samples_skipped(self, packet: Packet, data: bytes) -> int:
        """Between the newest packet in its place and this one; negative if this one is from earlier."""
        if self._last is None:
            return 0
        (last, length, last_data), rate = self._last, self._context.sample_rate
        counted = (packet.number - last.number - 1) % 16
        now, before = packet.ticks(rate), last.ticks(rate)
        if now and before and now[0] != before[0]:
            elapsed, per_sample = now[0] - before[0], now[1] or self._ticks_a_sample
            if self._checks_rate and counted == 0 and elapsed > 0 and now[1] and packet.clocks[1] == PICOSECONDS:
                self._check_rate(elapsed / now[1] / length)
            if counted == 0 and elapsed > 0 and not (self._agreeing and per_sample):
                self._ticks_a_sample = elapsed / length
            if (
                per_sample
                and (skipped := self._by_stamps(elapsed / per_sample / length - 1, counted, length)) is not None
            ):
                return skipped
        else:  # stamps that are coarser than a packet say nothing of the rate
            self._steps.clear()
        if counted == 15:  # the same number again: a duplicate, or a sender that does not count
            return -length if data == last_data else 0
        overtaken = 15 - counted <= min(self._just_lost, 3)
        return (counted - 16) * length if overtaken else counted * length

    def _by_stamps(self, packets: float, counted: int, length: int) -> int | None:
        """`packets` are missing by the time stamps. None if the stamps are not to be believed."""
        if abs(packets) < 0.05:
            self._agreeing = self._agreeing + 1 if abs(packets * length) < 1 else 1
            return 0
        is_trusted, nearest = self._agreeing >= _TRUSTED_STAMPS, counted + 16 * round((packets - counted) / 16)
        if abs(packets - nearest) < (max(0.05, 0.01 * packets) if is_trusted and counted else 0.05):
            return nearest * length
        if is_trusted and packets > 0.5:
            return round(packets * length)
        self._has_jumped = packets < -0.5 if is_trusted else bool(self._agreeing) and not counted and abs(packets) > 16
        self._agreeing = 0
        return 0 if self._has_jumped else None
