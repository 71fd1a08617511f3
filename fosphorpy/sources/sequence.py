"""Putting numbered packets in their places: which are lost, which are late, and which numbers are wrong."""

from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
_NEAR, _LATE = 64, 4096
"""In packets: a jump forward that needs no second opinion, and how far back one may have been overtaken."""
_LONGEST_LATE_RUN = 16
"""More late packets in a row than this are a sender that has gone back."""


class Placed(NamedTuple, Generic[T]):
    item: T
    lost: int = 0
    """Missing just before it."""
    gap: bool = False
    """Something unknown is missing just before it."""


class Sequencer(Generic[T]):
    """One wrong number must not move the count, so a far jump is believed only when the next packet goes on from it."""

    def __init__(self) -> None:
        self.next: int | None = None
        """Where the next packet should start."""
        self._doubted: list[tuple[int, int, T]] = []
        """The start, stop and item of packets that follow one another, away from where they should be."""
        self._may_have_restarted = False

    def place(self, start: int, length: int, item: T, most_lost: float, may_restart: bool = False) -> list[Placed[T]]:
        """What can now be passed on. A jump of over `most_lost` is a sender that has started again, and no loss."""
        expected, run, self._doubted = start if self.next is None else self.next, self._doubted, []
        if 0 <= start - expected <= _NEAR * length:
            self.next = start + length
            return [Placed(item, start - expected)]
        if not (run and -length < start - run[-1][1] <= _NEAR * length):
            run = []
        self._may_have_restarted = may_restart or (bool(run) and self._may_have_restarted)
        run.append((start, start + length, item))
        jump = run[0][0] - expected
        may_be_late = 0 < -jump <= _LATE * length and not self._may_have_restarted
        if len(run) < (_LONGEST_LATE_RUN if may_be_late else 2):
            self._doubted = run
            return []
        self.next = start + length
        first = Placed(run[0][2], jump) if 0 <= jump <= most_lost else Placed(run[0][2], gap=True)
        return [first, *(Placed(later[2], max(0, later[0] - earlier[1])) for earlier, later in pairwise(run))]
