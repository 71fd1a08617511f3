"""Putting numbered packets in their places: which are lost, which are late, and which numbers are wrong."""

from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
_NEAR, _LATE = 64, 4096
"""In packets: a jump forward that needs no second opinion, and how far back one may have been overtaken."""


class Placed(NamedTuple, Generic[T]):
    item: T
    lost: int = 0
    """Missing just before it."""
    gap: bool = False
    """Something unknown is missing just before it."""


class Sequence(Generic[T]):
    """One wrong number must not move the count, so a far jump is believed only when the next packet goes on from it."""

    def __init__(self) -> None:
        self.next: int | None = None
        """Where the next packet should start."""
        self._doubted: tuple[int, int, T] | None = None

    def place(self, start: int, length: int, item: T, most_lost: float, may_restart: bool = False) -> list[Placed[T]]:
        """What can now be passed on. A jump of over `most_lost` is a sender that has started again, and no loss."""
        expected, doubted, self._doubted = start if self.next is None else self.next, self._doubted, None
        if 0 <= start - expected <= _NEAR * length:
            self.next = start + length
            return [Placed(item, start - expected)]
        if doubted and 0 <= start - doubted[1] <= _NEAR * length:
            jump, self.next = doubted[0] - expected, start + length
            first = Placed(doubted[2], jump) if 0 <= jump <= most_lost else Placed(doubted[2], gap=True)
            return [first, Placed(item, start - doubted[1])]
        if may_restart or not 0 < expected - start <= _LATE * length:
            self._doubted = start, start + length, item
        return []
