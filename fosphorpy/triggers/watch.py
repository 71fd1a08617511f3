"""Follows the stream with a trigger and a recorder."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..core.axis import Axis, Tuning
from ..core.block import Block
from ..core.errors import InputError
from ..core.levels import CODES_PER_DB, FFT_SIZES, FLOOR_DB
from ..core.options import check_callback
from ..core.units import format_utc
from ..engines.backend import Zone, level_code
from ..engines.engine import Engine
from ..pipeline.recorder import Recorder
from .detector import Detector, Rules, Run
from .maskfile import Points
from .trigger import Event, Trigger, kind_of, thresholds_db

log = logging.getLogger(__name__)
_LEARNT_SPREAD_BINS = 2


def learnt_mask(axis: Axis, max_db: np.ndarray, margin_db: float) -> Points:
    """Each bin takes its neighbours' maximum too, so that a known signal may drift a little."""
    padded = np.pad(max_db, _LEARNT_SPREAD_BINS, mode="edge")
    levels = np.lib.stride_tricks.sliding_window_view(padded, 2 * _LEARNT_SPREAD_BINS + 1).max(axis=1) + margin_db
    return tuple(zip(axis.frequency_hz.tolist(), levels.tolist(), strict=True))


def check_reach(trigger: Trigger, axes: Sequence[Axis]) -> None:
    """Refuses a trigger that could never fire, as when a mask is in MHz or the centre was not given."""
    armed = trigger if trigger.margin_db is None else replace(trigger, margin_db=None, level_db=0)
    if not any(np.isfinite(thresholds_db(armed, axis)).any() for axis in axes):
        raise InputError(f"the trigger lies outside {axes[0].extent}")


class Watch:
    """The processor calls it under its lock."""

    def __init__(
        self,
        trigger: Trigger | None,
        on_event: Callable[[Event], object] | None,
        recorder: Recorder | None = None,
        offset_db: float = 0.0,
        stamp: bool = False,
    ) -> None:
        """With `stamp`, samples that come with no time get that of their arrival."""
        check_callback("on_event", on_event)
        self.recorder, self.on_event = recorder, on_event
        self.on_spent: Callable[[], None] = lambda: None
        self.count = self._reported_to = 0
        self._undelivered: deque[Event] = deque()
        self._delivering = threading.Lock()
        self.recent: deque[Event] = deque(maxlen=256)
        self._stamp = stamp
        self._detector: Detector | None = None
        self._engine: Engine | None = None
        self._block: Block | None = None
        self._learnt: dict[Tuning, Trigger] = {}
        self.arm(trigger, offset_db)

    def arm(self, trigger: Trigger | None, offset_db: float) -> None:
        if trigger is not None and not isinstance(trigger, Trigger):
            raise InputError(f"the trigger must be a fosphorpy.Trigger, not {trigger!r}")
        self._end_stretch()
        self.trigger, self._offset_db = trigger, offset_db
        self.spent = False
        self._quiet_until = 0.0
        self._learnt.clear()
        self._learnt_samples = 0
        self._zone: tuple[object, Zone] | None = None

    def in_force(self, tuning: Tuning) -> Trigger | None:
        """The trigger, with its mask once that is learnt."""
        return self._learnt.get(tuning, self.trigger)

    def cut(self, block: Block) -> int:
        """Learning ends on an exact sample, whatever the size of the blocks."""
        trigger = self.in_force(block.tuning)
        if trigger is None or trigger.margin_db is None:
            return block.samples
        done = self._learnt_samples if self._block and self._block.tuning == block.tuning else 0
        left = math.ceil(trigger.learn_s * block.tuning.clock_rate) - done
        return left if left > 0 else FFT_SIZES[0]  # until there is a spectrum to learn from

    def before(self, engine: Engine, block: Block, gap: bool) -> None:
        last = self._block
        if gap or engine is not self._engine or last is None or block.replay != last.replay:
            self._end_stretch()
        if last and block.tuning != last.tuning:
            self._learnt_samples = 0
        if last and block.position < last.position:
            self._quiet_until = 0
        if self._stamp and block.time is None:
            block = replace(block, time=time.time() - block.samples / (block.tuning.sample_rate or math.inf))
        self._engine, self._block, self._axis = engine, replace(block, data=block.data[:0].copy()), engine.axis
        self._learnt_samples += block.samples
        trigger = self.in_force(block.tuning)
        if trigger and trigger.margin_db is None and not (block.replay or self.spent):
            self._detector = self._detector or self._start_detector(engine, trigger)
        else:
            self._end_stretch()
        if self.recorder:
            lag = 2 * engine.settings.fft_size
            if trigger:
                lag += round((trigger.min_duration_s + 2 * trigger.dwell_s) * block.tuning.clock_rate)
            self.recorder.take(block, gap, lag if trigger and self.recorder.takes_events else None)

    def _start_detector(self, engine: Engine, trigger: Trigger) -> Detector:
        axis, rate = engine.axis, engine.axis.tuning.clock_rate
        if self._zone is None or self._zone[0] != axis:
            lower = np.full(axis.fft_size, np.inf)
            lower[: axis.bins] = thresholds_db(trigger, axis) - self._offset_db
            if not np.isfinite(lower).any():
                log.warning("the trigger lies outside the spectrum at this tuning, so it cannot fire")
            upper = trigger.levels_db[1] - self._offset_db if trigger.levels_db else np.inf
            self._zone = axis, Zone(level_code(lower), int(level_code(upper)))
        engine.zone = zone = self._zone[1]
        hits = trigger.density and trigger.density * int((zone.lower < level_code(np.inf)).sum())
        rules = Rules(
            axis.fft_size, trigger.min_duration_s * rate, trigger.holdoff_s * rate, round(trigger.dwell_s * rate), hits
        )
        detector = Detector(rules, self._raise, self._quiet_until)
        engine.on_scanned = detector.take
        return detector

    def after(self, engine: Engine) -> None:
        trigger, tuning = self.trigger, engine.axis.tuning
        due = trigger and engine.spectra and self._learnt_samples >= trigger.learn_s * tuning.clock_rate
        if trigger and due and trigger.margin_db is not None and tuning not in self._learnt:
            mask = learnt_mask(engine.axis, engine.summary().max_db, trigger.margin_db + self._offset_db)
            self._learnt[tuning] = replace(trigger, margin_db=None, mask=mask)
        if self.recorder:
            engine.flush()
            run = self._detector.confirmed if self._detector and not self.spent else None
            self.recorder.advance((run.start_sample, run.stop_sample) if run else None)

    def _raise(self, run: Run) -> None:
        trigger, axis, block = self.trigger, self._axis, self._block
        if self.spent or trigger is None or block is None or run.stop_sample <= self._reported_to:
            return
        rate, unix = axis.tuning.sample_rate, block.time_at(run.start_sample)
        code, peak_bin = divmod(run.peak, 1 << 16)
        event = Event(
            start_sample=run.start_sample,
            stop_sample=run.stop_sample,
            peak_hz=axis.hz(peak_bin),
            peak_db=round(code / CODES_PER_DB + FLOOR_DB + self._offset_db, 2),
            low_hz=axis.hz(run.low_bin - 0.5),
            high_hz=axis.hz(run.high_bin + 0.5),
            time_s=run.start_sample / rate if rate else None,
            utc=None if unix is None else format_utc(unix),
            trigger=kind_of(trigger),
            level_offset_db=self._offset_db,
        )
        self.count, self.spent = self.count + 1, trigger.single
        self.recent.append(event)
        if self.recorder:
            self.recorder.event(event)
        if self.spent:
            self.on_spent()
        self._undelivered.append(event)

    def deliver(self) -> None:
        if self._delivering.acquire(blocking=False):  # one thread at a time keeps them in order
            try:
                while self._undelivered:
                    event = self._undelivered.popleft()
                    if self.on_event:
                        self.on_event(event)
            finally:
                self._delivering.release()

    def rewind(self) -> None:
        self._detector = None
        self._reported_to = self.recent[-1].stop_sample if self.recent else 0

    def _end_stretch(self) -> None:
        detector, self._detector = self._detector, None
        if self._engine and detector:
            self._engine.zone, self._engine.on_scanned = None, lambda scanned: None
            detector.close()
            self._quiet_until = detector.quiet_until

    def finish(self) -> None:
        if self.trigger and self.trigger.margin_db is not None and self._learnt_samples and not self._learnt:
            log.warning("the input ended before the mask was learnt, so the trigger was never armed")
            self._learnt_samples = 0
        self._end_stretch()
        if self.recorder:
            self.recorder.cut()
