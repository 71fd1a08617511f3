"""Follows a stream with a trigger."""

import logging
import math
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.axis import Axis, Tuning
from ..core.block import Block
from ..core.errors import InputError
from ..core.levels import CODES_PER_DB, FLOOR_DB
from ..core.options import FFT_SIZES
from ..core.sliding import sliding
from ..core.sweep_block import SweepBlock
from ..core.sweeps import SweepAxis
from ..core.units import Range, format_utc
from ..engines.backend import Zone, level_code
from ..engines.engine import Scanned
from ..engines.tiling import Tiling
from .detection.detector import Detector
from .detection.sweep_detector import SweepDetector
from .maskfile import Points
from .runs import Rules, Run, RunFinder
from .sweep_runs import SweepRunFinder
from .trigger import Event, Trigger, kind_of, thresholds_db

log = logging.getLogger(__name__)
_LEARNT_SPREAD_BINS = 2
_RECENT_EVENTS, _KEPT_EVENTS = 256, 20_000


def learnt_mask(axis: Axis, max_db: np.ndarray, margin_db: float) -> Points:
    """Each bin takes its neighbours' maximum too, so that a known signal may drift a little."""
    if axis.tuning.is_swept and (is_known := max_db > FLOOR_DB).any():  # or a hole would fire once it is filled
        max_db = np.interp(axis.frequency_hz, axis.frequency_hz[is_known], max_db[is_known])
    padded = np.pad(max_db, _LEARNT_SPREAD_BINS, mode="edge")
    levels = sliding(np.maximum, padded, 2 * _LEARNT_SPREAD_BINS + 1) + margin_db
    points = tuple(zip(axis.frequency_hz.tolist(), levels.tolist(), strict=True))
    return points if len(points) > 1 else tuple((hz, points[0][1]) for hz in axis.edges)


def check_reach(trigger: Trigger, axes: Sequence[Axis]) -> None:
    """Refuses a trigger that could never fire, as when a mask is in MHz or the centre was not given."""
    armed = trigger if trigger.margin_db is None else replace(trigger, margin_db=None, level_db=0)
    if not any(np.isfinite(thresholds_db(armed, axis)).any() for axis in axes):
        raise InputError(f"the trigger lies outside {axes[0].extent}")


class UnderWay(NamedTuple):
    start_sample: int
    stop_sample: int
    band: Range


def band_of(run: Run, axis: Axis) -> Range:
    return axis.edges_of(run.low_bin - axis.shown.start, run.high_bin - axis.shown.start)


def event_of(run: Run, trigger: Trigger, axis: Axis, offset_db: float, unix: float | None) -> Event:
    """`unix` is the time of its first sample."""
    rate, (low_hz, high_hz) = axis.tuning.sample_rate, band_of(run, axis)
    (code, peak_bin), offset_db = divmod(run.peak, 1 << 16), axis.offset_db(offset_db)
    return Event(
        start_sample=run.start_sample,
        stop_sample=run.stop_sample,
        peak_hz=axis.hz(peak_bin - axis.shown.start),
        peak_db=round(code / CODES_PER_DB + FLOOR_DB + offset_db, 2),
        low_hz=low_hz,
        high_hz=high_hz,
        time_s=run.start_sample / rate if rate else None,
        utc=None if unix is None else format_utc(unix),
        trigger=kind_of(trigger),
        level_offset_db=offset_db,
        power_db=None if run.power_db is None else round(run.power_db + offset_db, 2),
        snr_db=None if run.snr_db is None else round(run.snr_db, 2),
    )


class Watch:
    """Turns what the engine finds in `zone` into events. Only one thread at a time may call it."""

    def __init__(self, on_event: Callable[[Event], None], clock: Callable[[int], float | None] | None) -> None:
        self._clock = clock
        self.count = 0
        self.recent: tuple[Event, ...] = ()
        self.kept: deque[Event] = deque(maxlen=_KEPT_EVENTS)
        """Many more, to step through."""
        self.relative: weakref.WeakSet[Event] = weakref.WeakSet()
        """Those whose levels are over a baseline."""
        self.on_run: Callable[[Run], None] | None = None
        """If set, it gets every run however short, and no event is raised."""
        self.record: Callable[[Event], Event] = lambda event: event
        """Gives the event back with the name of its recording."""
        self._on_event = on_event
        self._detector: Detector | SweepDetector | RunFinder | None = None
        self._block: Block | None = None
        self.arm(None, 0)

    def arm(self, trigger: Trigger | None, offset_db: float) -> None:
        self.end_stretch()
        self.trigger, self.offset_db, self.spent = trigger, offset_db, False
        self._quiet_until = 0.0
        self.searched_to = 0
        """Where a log ended before it grew. It is searched again, since an event may go on past there."""
        self._learnt: dict[Tuning, Trigger] = {}
        self._learning: dict[Axis, tuple[int, Any]] = {}
        """The samples so far and their max hold, over all visits to each tuning."""
        self._zone: tuple[Axis, Zone] | None = None

    def in_force(self, tuning: Tuning) -> Trigger | None:
        """The trigger, with its mask once that is learnt."""
        return self._learnt.get(tuning, self.trigger)

    @property
    def zone(self) -> Zone | Tiling | None:
        return self._detector.zone if self._detector else None

    @property
    def under_way(self) -> list[UnderWay]:
        """What has yet to be raised, as far as it is known."""
        runs = self._detector.under_way if self._detector and not self.spent else []
        return [UnderWay(run.start_sample, run.stop_sample, band_of(run, self._axis)) for run in runs]

    def samples_to_learn(self, axis: Axis) -> int | None:
        """How many more come before the mask is made, so that it is made on an exact sample. None if not learning."""
        trigger = self.in_force(axis.tuning)
        if trigger is None or trigger.margin_db is None:
            return None
        left = math.ceil(trigger.learn_s * axis.tuning.clock_rate) - self._learning.get(axis, (0,))[0]
        step = axis.window_samples if axis.tuning.is_swept else FFT_SIZES[0] * axis.stride
        return left if left > 0 else step  # until there is a spectrum to learn from

    def before(self, axis: Axis, block: Block, next_spectrum: int) -> None:
        """Takes note of a block that the engine is about to get, and of the sample where its next spectrum starts."""
        trigger, last = self.in_force(axis.tuning), self._block
        if block.replay or self.spent:
            self.end_stretch()
        if last and block.position < last.position:
            self._quiet_until = 0
        self._axis, self._block = axis, block.emptied()
        if trigger and trigger.margin_db is not None:
            samples, max_db = self._learning.get(axis, (0, None))
            self._learning[axis] = samples + block.samples, max_db
        elif trigger and not (self._detector or block.replay or self.spent):
            self._detector = self._make_detector(axis, trigger, next_spectrum)
        if isinstance(self._detector, SweepDetector) and isinstance(block, SweepBlock):
            self._detector.take_sweeps(block)

    def learn(self, axis: Axis, visit_max_db: NDArray[np.floating]) -> None:
        """While learning, takes the engine's max hold after each block."""
        trigger, (samples, max_db) = self.trigger, self._learning.pop(axis)
        assert trigger and trigger.margin_db is not None
        max_db = visit_max_db if max_db is None else np.maximum(max_db, visit_max_db)
        if samples < trigger.learn_s * axis.tuning.clock_rate:
            self._learning[axis] = samples, max_db
        else:
            mask = learnt_mask(axis, max_db, trigger.margin_db + axis.offset_db(self.offset_db))
            self._learnt[axis.tuning] = replace(trigger, margin_db=None, mask=mask)

    def _make_detector(self, axis: Axis, trigger: Trigger, first_sample: int) -> Detector | SweepDetector | RunFinder:
        rate, zone, longest_s = axis.tuning.clock_rate, self._zone_of(axis, trigger), trigger.max_duration_s
        watched = np.flatnonzero(zone.lower < level_code(np.inf))
        least_samples = axis.window_samples + (round(trigger.dwell_s * rate) if trigger.density else 0)
        rules = Rules(
            axis.window_samples,
            0 if self.on_run else trigger.min_duration_s * rate,
            trigger.holdoff_s * rate,
            gap_samples=trigger.merge_gap_s * rate,
            most_samples=None if longest_s is None else max(round(longest_s * rate), least_samples),
            bins=slice(watched[0], watched[-1] + 1) if len(watched) else slice(0, 0),
            dwell_samples=round(trigger.dwell_s * rate),
            density_hits=trigger.density and trigger.density * len(watched),
        )
        if trigger.detect and isinstance(axis, SweepAxis):
            return SweepDetector(axis, rules, self._raise, self._quiet_until)
        if trigger.detect:
            return Detector(axis, rules, self._raise, self._quiet_until)
        finder = SweepRunFinder if axis.tuning.is_swept else RunFinder
        return finder(zone, rules, self.on_run or self._raise, first_sample, self._quiet_until)

    def _zone_of(self, axis: Axis, trigger: Trigger) -> Zone:
        if self._zone is None or self._zone[0] != axis:
            lower, offset_db = np.full(axis.fft_size, np.inf), axis.offset_db(self.offset_db)
            lower[axis.shown] = thresholds_db(trigger, axis) - offset_db
            if not np.isfinite(lower).any():
                log.warning("the trigger lies outside the spectrum at this tuning, so it cannot fire")
            upper = trigger.levels_db[1] - offset_db if trigger.levels_db else np.inf
            self._zone = axis, Zone(level_code(lower), int(level_code(upper)))
        return self._zone[1]

    def read_again_from(self, sample: int) -> None:
        """After a device's failure. What the detector had yet to search before this sample is lost, as in a gap."""
        detector, trigger = self._detector, self.trigger
        if trigger and isinstance(detector, Detector) and detector.zone.rows and sample > detector.searched_to:
            log.warning("%d samples that were on the failed device are not searched", sample - detector.searched_to)
            self.end_stretch()
            self._detector = self._make_detector(self._axis, trigger, sample)

    def take(self, scanned: Scanned) -> None:
        if isinstance(self._detector, RunFinder):
            self._detector.take(scanned)

    def _time_at(self, position: int, block: Block) -> float | None:
        """The source's clock comes first, since a time reckoned from the latest block depends on where that starts."""
        if self._clock and any(self._clock(place) is not None for place in (position, block.position)):
            return self._clock(position)
        return block.time_at(position)

    def _raise(self, run: Run) -> None:
        trigger, axis, block = self.trigger, self._axis, self._block
        if self.spent or trigger is None or block is None:
            return
        event = event_of(run, trigger, axis, self.offset_db, self._time_at(run.start_sample, block))
        if run.stop_sample < self.searched_to or (run.start_sample < self.searched_to and event in self.recent):
            return
        event = self.record(event)
        if axis.baseline:
            self.relative.add(event)
        self.count += 1
        self.spent = trigger.single
        self.recent = (*self.recent, event)[-_RECENT_EVENTS:]
        self.kept.append(event)
        self._on_event(event)

    def end_stretch(self) -> None:
        """No event spans a gap."""
        detector, self._detector = self._detector, None
        if detector:
            detector.close()
            self._quiet_until = detector.quiet_until

    def finish(self) -> None:
        if unlearnt := {axis.tuning for axis in self._learning} - set(self._learnt):
            where = f" at {len(unlearnt)} of the tunings" if self._learnt else ""
            log.warning("the input ended before the mask was learnt, so the trigger was never armed%s", where)
        self._learning.clear()
        self.end_stretch()
