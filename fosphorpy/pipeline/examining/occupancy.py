"""A viewer's occupancy, worked out beside the picture and not for every frame of it."""

import time
from typing import NamedTuple

from ...core.frame import Floats, Frame
from ...core.levels import Grid
from ...core.summary import occupancy_of
from ..background import BackgroundThread, Steps

_LEAST_REST_S, _REST_OVER_WORK = 0.5, 50


class _Hits:
    """The question. Two frames with the same hits ask the same one."""

    def __init__(self, frame: Frame) -> None:
        self.epoch, self.spectra, self.axis, self.read = frame.epoch, frame.spectra, frame.axis, frame.hit_weights

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Hits) and (other.epoch, other.spectra) == (self.epoch, self.spectra)


class _Answer(NamedTuple):
    epoch: object
    spectra: int
    shares: Floats
    rests_until: float


def _work_out(hits: _Hits) -> Steps[_Answer]:
    started = time.monotonic()
    shares = occupancy_of(hits.read(), hits.spectra, Grid(), hits.axis)
    now = time.monotonic()
    yield _Answer(hits.epoch, hits.spectra, shares, now + max(_LEAST_REST_S, _REST_OVER_WORK * (now - started)))


class Occupancy:
    """It rests between answers, so that it takes a fiftieth of the time at any FFT size. Any thread may call it."""

    def __init__(self) -> None:
        self.worker = BackgroundThread("occupancy", _work_out)
        self._is_behind = False

    @property
    def _is_ready(self) -> bool:
        answer = self.worker.answer
        return not self.worker.busy and (answer is None or time.monotonic() > answer.rests_until)

    def state(self) -> object:
        """Changes when there is a new answer, and when it is time to ask for one."""
        return self.worker.version, self._is_behind and self._is_ready

    def of(self, frame: Frame | None, waits: bool = False) -> Floats | None:
        """Unless it `waits`, the shares may be of fewer spectra than the frame has, or not there yet."""
        if frame is None or not frame.spectra:
            self.worker.ask(None)
            self._is_behind = False
            return None
        answer = self.worker.answer
        if waits or self._is_ready or (answer is not None and answer.epoch is not frame.epoch):
            self.worker.ask(_Hits(frame))
        if waits:
            self.worker.wait()
        answer = self.worker.answer
        if answer is None or answer.epoch is not frame.epoch:
            self._is_behind = True
            return None
        self._is_behind = answer.spectra != frame.spectra
        return answer.shares
