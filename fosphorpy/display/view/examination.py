"""Which stretch of the input a viewer shows, and getting its picture made."""

import threading
from dataclasses import replace

from ...core.block import Stretch
from ...core.errors import InputError, first_line
from ...core.frame import Frame
from ...core.options import View
from ...core.units import Range
from ...pipeline.checks import check_within
from ...pipeline.examining.box import Box
from ...pipeline.pipeline import Pipeline
from ...pipeline.tap import Tap
from ...sources.recording import Recording
from .examined import Examined, Outline
from .planning import Plan, plan_box, plan_stretch

_QUICK_SAMPLES = 1 << 25
"""A snapshot waits for the timeline of a recording up to this long."""


class Examination:
    """Any thread may call it. It never waits for the engine, unless a method says that it does."""

    def __init__(self, pipeline: Pipeline, tap: Tap, view: View) -> None:
        self._pipeline, self._tap, self._view = pipeline, tap, view
        self.examiner = pipeline.examiner()
        self._lock = threading.RLock()
        self._stretch: Stretch | None = None
        self._wants_stretch = False
        """Set while the stretch in view is to be examined, but a freeze has yet to take effect."""
        self._insists = False
        """Whether samples are wanted even where a frozen waterfall reaches further back than they do."""
        self._has_stopped_input = False
        self.keeps_totals = False
        """Set once examining has been asked for. A program that only freezes and configures changes the totals."""
        self._sought: int | None = None
        self._shot: object = None
        self._held: Recording | None = None
        self._box: tuple[Outline, Recording, object] | None = None
        """With whatever keeps its samples."""
        self._has_drawn = False

    @property
    def stopped(self) -> bool:
        return self._tap.frozen or self._pipeline.pump.resting

    @property
    def recording(self) -> Recording | None:
        return self._pipeline.recording or self._held

    @property
    def position(self) -> int:
        if self._sought is not None:
            return self._sought
        return self._tap.frozen_at if self._tap.frozen_frame else self._pipeline.pump.position

    @property
    def rate(self) -> float:
        recording = self._pipeline.recording
        return (recording.info.tuning if recording else self._tap.axis.tuning).clock_rate

    def why_not(self) -> str:
        """Why there are no samples to examine."""
        if self._pipeline.kind == "file":
            return "this file could not be unpacked; decompress it, or take a part with --start and --duration"
        if self._pipeline.options.playback.look_back_s:
            return "there are no samples to examine yet"
        return "examining a stream needs a look-back, such as --look-back 10s"

    def _stop_input(self) -> None:
        is_file = self._pipeline.kind == "file"
        if self._tap.frozen or (is_file and self._pipeline.pump.resting):
            return
        self._has_stopped_input = True
        if is_file:
            self._pipeline.pump.configure({"paused": True})
        else:
            self._tap.freeze(True)

    def _usual_length(self) -> int:
        options, recording = self._pipeline.options, self._pipeline.recording
        length = max(1, round(options.settings.waterfall_span_s * self.rate))
        if recording and recording.info.tuning.is_swept and "waterfall_span_s" not in options.given:
            return recording.extent.length  # even of a log that is longer than any span
        return min(length, recording.extent.length) if recording else length

    def _fitted(self) -> Stretch | None:
        """A file that the waterfall can show whole."""
        recording = self._pipeline.recording
        fits = recording and recording.extent.length == self._usual_length() and not self._pipeline.pump.is_following
        return recording.extent if recording and fits else None

    def show(self, stretch: Stretch, insists: bool = True) -> None:
        """Stops the input if it is running."""
        with self._lock:
            self._stop_input()
            self._stretch, self._insists, self.keeps_totals = stretch, insists, True
            self.update()

    def show_what_is_in_view(self, insists: bool = True) -> None:
        """After a change to a picture that is stopped."""
        with self._lock:
            if self.stopped:
                self._stop_input()
                self._wants_stretch, self._insists = self._stretch is None, insists or self._insists
                self.update()

    def move(self, wanted: Stretch, in_view: Stretch) -> None:
        """By hand: it goes no further beyond what there is to see than it is already."""
        with self._lock:
            self._stop_input()
            self.update()
            bounds = [in_view, *filter(None, [self.recording.extent if self.recording else None, self._history()])]
            wanted = wanted.moved_into(Stretch(min(each.start for each in bounds), max(each.stop for each in bounds)))
            self.show(wanted, insists=self._is_active() and wanted.start >= in_view.start)

    def leave(self, resumes: bool = True) -> None:
        """Back to the running picture, and to running if it was examining that stopped it."""
        with self._lock:
            if resumes and self._has_stopped_input and self._pipeline.kind == "file":
                self._pipeline.pump.configure({"paused": False})
            elif resumes and self._has_stopped_input:
                self._tap.freeze(False)
            self._forget()
            self.update()

    def _forget(self) -> None:
        self._stretch, self._wants_stretch, self._insists, self._has_stopped_input = None, False, False, False
        if self.keeps_totals:
            self._pipeline.end_examining()
        self._sought, self.keeps_totals = None, False

    def extent_now(self) -> Stretch:
        """All that could be examined. On a running stream it waits for the engine."""
        self.update()
        extent = self.recording.extent if self.recording else self._tap.look_back_extent()
        if extent is None:
            raise InputError(f"{self._pipeline.info.name}: {self.why_not()}")
        return extent

    def checked(self, time_range: Range) -> Stretch:
        start, stop = (round(seconds * self.rate) for seconds in time_range)
        check_within(
            self._pipeline.info.name, stretch := Stretch(start, max(stop, start + 1)), self.extent_now(), self.rate
        )
        return stretch

    @property
    def time_range(self) -> Range | None:
        with self._lock:
            self.update()
            if not (self._is_active() and self._stretch and self.recording):
                return None
            start, stop = self._stretch.overlap(self.recording.extent)
            return (start / self.rate, stop / self.rate) if stop > start else None

    def seek(self, position: int) -> None:
        """A file that is playing goes on from there. Anything else shows the stretch round it."""
        pump, is_file = self._pipeline.pump, self._pipeline.kind == "file"
        with self._lock:
            self.update()
            shows = not is_file or (self.stopped and self.recording is not None)
            if shows and is_file and pump.ended:
                pump.configure({"paused": True})
            pump.seek(position)
            if shows:
                length, extent = self._stretch.length if self._stretch else self._usual_length(), self.extent_now()
                self.show(Stretch.around(position, length).moved_into(extent))
                self._sought = min(max(position, extent.start), extent.stop) if self._tap.frozen else None

    def set_length(self, samples: int) -> None:
        with self._lock:
            if self._stretch and self.recording:
                self.show(Stretch.around(self._stretch.middle, samples).moved_into(self.recording.extent))

    def set_box(self, outline: Outline | None) -> None:
        """On a running stream it waits for the engine."""
        with self._lock:
            self._box = None
            if outline:
                self.update()
                hold = None if self.recording else self._tap.hold_part(outline.stretch)
                recording = hold.recording if hold else self.recording
                stretch = outline.stretch.overlap(recording.extent) if recording else None
                if not (recording and stretch and stretch.length):
                    raise InputError("those samples are not kept" if recording or self.stopped else self.why_not())
                self._box = outline._replace(stretch=stretch), recording, hold
            self.update()

    @property
    def box(self) -> Box | None:
        kept, pipeline = self._box, self._pipeline
        return kept and plan_box(pipeline.recording or kept[1], kept[0], pipeline.options.settings)

    def _history(self) -> Stretch | None:
        """What a frozen waterfall has, where that is not simply a file's."""
        frame = self._tap.frozen_frame
        if frame is None or self._pipeline.recording or not len(frame.rows.start_clock):
            return None
        stop = round(frame.rows.sample_at(frame.rows.stop_clock))
        return Stretch(stop - (frame.rows.stop_clock - int(frame.rows.start_clock[0])), stop)

    def _is_active(self) -> bool:
        recording, history = self.recording, self._history()
        if self._stretch is None or recording is None:
            return False
        return self._insists or history is None or max(self._stretch.start, history.start) >= recording.extent.start

    def set_view(self, view: View) -> None:
        with self._lock:
            self._view = view
            if self._box and self._box[0].band != view.band:
                self._box = None

    def _follow_input(self) -> None:
        tap, is_file = self._tap, self._pipeline.kind == "file"
        shot, hold = tap.shot, tap.hold if tap.frozen else None
        if not (tap.frozen or (is_file and self._pipeline.pump.resting)):
            self._forget()
        if self._held and (hold is None or hold.recording.extent.stop < self._held.extent.stop):
            self._held = self._box = None
        if hold and (self._held is None or not self.examiner.stretch.busy):  # or a hold that grows would never be drawn
            self._held = hold.recording
        if tap.frozen and shot and shot is not self._shot:
            self._stretch, self._insists, self._wants_stretch = shot.stretch, True, False
        self._shot = shot
        if self._wants_stretch and (is_file or tap.frozen_frame):
            self._wants_stretch, self._stretch = False, self._fitted() or self._before(self.position)

    def _before(self, position: int) -> Stretch:
        """What the running waterfall shows; at the start of a file, what it is about to."""
        stretch, recording = Stretch(position - self._usual_length(), position), self._pipeline.recording
        if recording and position - recording.extent.start < self._tap.axis.least_samples:
            return stretch.moved_into(recording.extent)
        return stretch

    def update(self) -> Plan | None:
        """Asks for whatever the picture now needs."""
        with self._lock:
            self._follow_input()
            recording, active, plan = self.recording, self._is_active(), None
            stretch = self._stretch if active else self._fitted() if self._has_drawn else None
            if recording and stretch:
                playhead, settings = self.position - (0 if self._tap.shot else 1), self._pipeline.options.settings
                plan = plan_stretch(recording, stretch, settings, playhead, self._view if active else None)
            self.examiner.stretch.ask(plan.question if plan else None)
            self.examiner.box.ask(self.box)
            shows_whole = self._has_drawn and "timeline" not in self._view.hide
            whole = (self._pipeline.whole_recording or self._held) if shows_whole else None
            if whole is None or not self.examiner.whole.busy:
                self.examiner.whole.ask(whole)
            return plan

    def wait(self, for_snapshot: bool) -> None:
        """Until all that is in view is exact. For a snapshot, the timeline of a long file need not be."""
        examiner, self._has_drawn = self.examiner, True
        for _ in range(3):  # a hold may have grown meanwhile
            self.update()
            recording = self.recording
            waits_for_all = not for_snapshot or (recording is not None and recording.extent.length <= _QUICK_SAMPLES)
            if waits_for_all or self._is_active():
                examiner.stretch.wait()
            examiner.box.wait()
            if waits_for_all:
                examiner.whole.wait()
        examiner.wait_for_writes()

    def close(self) -> None:
        """Lets go of the samples that it holds."""
        with self._lock:
            self._held = self._box = None

    def state(self) -> object:
        """Changes whenever `describe` would."""
        with self._lock:
            self.update()
            return self._stretch, self._insists, self._sought, self._held, self.examiner.version

    def describe(self, running: Frame) -> tuple[Frame, Examined]:
        """The frame for the traces and the density, and all else that a scene needs."""
        with self._lock:
            self._has_drawn = True
            plan, examiner, recording, active = self.update(), self.examiner, self.recording, self._is_active()
            picture, reading, box = examiner.stretch.answer, examiner.box.answer, self.box
            workers = examiner.stretch, examiner.box, examiner.whole, examiner.occupancy.worker
            errors = filter(None, (worker.error for worker in workers))
            lacks_samples = self._stretch and not active and self._pipeline.kind == "file"
            examined = Examined(
                stopped=self.stopped,
                position=self.position,
                frozen_at=self._tap.frozen_at,
                extent=recording.extent if recording else None,
                whole=examiner.whole.answer,
                active=active,
                scrolled=None if active else self._stretch,
                box=Outline(box.question.stretch, box.band) if box else None,
                reading=reading if reading and reading.box == box else None,
                trouble=next(map(first_line, errors), self.why_not() if lacks_samples else ""),
            )
            if plan is None:
                return running, examined
            if picture and not (active or picture.frame.axis.edges == running.axis.edges or self.stopped):
                picture = None
            waterfall = picture.frame if picture else replace(running, rows=running.rows.since_last_jump())
            exact = picture.exact if picture and picture.question == plan.question else 0.0
            examined = replace(
                examined,
                stretch=self._stretch if active else self._fitted(),
                waterfall=waterfall,
                exact=exact,
                has_other_tunings=bool(picture and picture.has_other_tunings),
                clips=bool(picture and picture.clips),
            )
            return (waterfall, replace(examined, limits=plan.limits)) if active else (running, examined)
