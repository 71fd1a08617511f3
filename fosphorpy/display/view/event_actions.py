"""What the keys do about events and annotations: going to one, and working the list."""

from dataclasses import replace

import numpy as np

from ...core.block import Annotation, Stretch
from ...core.errors import InputError
from ...triggers.trigger import Event
from .event_list import first_place, listed_choice, rows_in
from .event_table import COLUMNS
from .examined import Outline
from .outlines import annotation_ends
from .scene import ListState
from .time_actions import TimeActions

_SPECTRA_ROUND_A_MARK = 8
_LARGEST_FIRST = ("width", "length", "power", "snr")


def _mark_of(event: Event, step_hz: float) -> Annotation:
    """A level or a mask gives only the bins that met it, and the box should have the skirts too."""
    margin = 0 if event.trigger == "detect" else max((event.high_hz - event.low_hz) / 4, 8 * step_hz)
    return Annotation(event.start_sample, event.stop_sample, event.low_hz - margin, event.high_hz + margin, "event")


class EventActions(TimeActions):
    """An event that is gone to is examined, with the box on it."""

    def visit(self, direction: int) -> None:
        """Examines the next annotation or event in time."""
        extent, table = self.viewer.examination.extent_now(), self.viewer.events.tables(at_once=True)[0]
        notes = tuple(dict.fromkeys(self.viewer.pipeline.info.annotations))
        starts, stops = np.hstack((annotation_ends(notes), (table.starts, table.stops)))
        order = np.lexsort((stops, starts))
        order = order[((starts < extent.stop) & (stops > extent.start))[order]]
        if not len(order):
            raise InputError("There are no annotations or events to go to")
        in_view, last, found = self.scene.in_view(), self.ui.visited, table.index_of(self.ui.visited_event)
        last_number = len(notes) + found if found is not None else notes.index(last) if last in notes else -1
        (places,) = np.nonzero(order == last_number)
        if len(places) and last and self.scene.examined.active and last[0] < in_view.stop and last[1] > in_view.start:
            place = int(places[0]) + direction
        else:  # the first or last in view, or failing that the nearest beyond it
            edge = in_view.start if direction > 0 else in_view.stop
            place = int((starts[order] < edge).sum()) - (direction < 0)
        place %= len(order)
        if (number := int(order[place])) < len(notes):
            self.ui.visited_event = None
            self._examine(notes[number])
        else:
            self.examine_event(table.event(number - len(notes)))
        label = notes[number].label or "annotation" if number < len(notes) else "event"
        self.viewer.show_notice(f"{place + 1} of {len(order)}: {label}")

    def examine_event(self, event: Event) -> None:
        """One that is boxed. It is marked even if its samples are gone, so that stepping can go past it."""
        self.ui.visited_event = event
        self._examine(_mark_of(event, self.viewer.pipeline.axis.step_hz))
        self._scroll_to_choice()

    def choose_listed(self, event: Event) -> None:
        review = self.viewer.events.review
        if review is None or review.placed is None:
            self.examine_event(event)
        elif event in review.placed:
            self.examine_event(review.placed[event])
        else:
            self.ui.event_list = replace(self.ui.event_list, unopened=event)
            self.viewer.open_recording_of(event)
            EventActions(self.viewer).choose_listed(event)

    def _examine(self, mark: Annotation) -> None:
        """Shows the stretch round it, and puts the box on it."""
        self.ui.visited, extent = mark, self.viewer.examination.extent_now()
        self.ui.event_list = replace(self.ui.event_list, unopened=None)
        stretch = Stretch(mark.start_sample, max(mark.stop_sample, mark.start_sample + 1)).overlap(extent)
        if not stretch.length and mark.start_sample < extent.start:
            raise InputError("That event is older than the look-back")
        if not stretch.length:
            raise InputError("That event is later than the samples that are held")
        self.show_stretch(
            Stretch.around(stretch.middle, max(3 * stretch.length, _SPECTRA_ROUND_A_MARK * self._least_samples()))
        )
        self.viewer.examination.seek(stretch.middle)
        limits = self.viewer.scene_now().limits
        low, high = limits.low_hz, limits.high_hz
        if mark.low_hz is not None and mark.high_hz is not None and mark.low_hz < mark.high_hz:
            low, high = max(low, mark.low_hz), min(high, mark.high_hz)
            low, high = (low, high) if low < high else (mark.low_hz, mark.high_hz)
        if self.view.frequency_range and not self.view.frequency_range[0] <= low < high <= self.view.frequency_range[1]:
            self.set(frequency_range=None)
        self.set_box(Outline(stretch, (low, high)))

    def _require_events(self) -> None:
        if not len(self.scene.listed):
            raise InputError("There are no events to list; D detects signals")

    def toggle_event_list(self) -> None:
        hide = self.view.hide
        if "events" in hide:
            self.set(hide=tuple(part for part in hide if part != "events"))
        self._require_events()
        if "events" not in hide:
            self.set(hide=(*hide, "events"))

    def sort_events(self, column: str) -> None:
        """The same column again reverses the order."""
        self._require_events()
        state = self.ui.event_list
        descending = not state.descending if column == state.column else column in _LARGEST_FIRST
        self.ui.event_list = ListState(column, descending)

    def sort_by_next_column(self) -> None:
        self.sort_events(COLUMNS[(COLUMNS.index(self.ui.event_list.column) + 1) % len(COLUMNS)])

    def reverse_events(self) -> None:
        self.sort_events(self.ui.event_list.column)

    def step_in_list(self, direction: int) -> None:
        """From the chosen event, or with none to the first row in view."""
        self._require_events()
        scene, state = self.scene, self.ui.event_list
        order, places = scene.listed.sorted_by(state.column, state.descending)
        chosen = listed_choice(scene)
        place = first_place(scene) if chosen is None else int(places[chosen]) + direction
        self.choose_listed(scene.listed.event(order[place % len(order)]))

    def scroll_list_to(self, place: int) -> None:
        """At the very top, the list shows whatever comes first; anywhere else it stays on its rows."""
        table, state = self.scene.listed, self.ui.event_list
        place = min(place, len(table) - rows_in(self.scene.layout))
        top = table.event(table.sorted_by(state.column, state.descending)[0][place]) if place > 0 else None
        self.ui.event_list = replace(state, top=top)

    def _scroll_to_choice(self) -> None:
        """The list then stays on its rows, while a stream's later events come in."""
        scene, state = self.viewer.scene_now(), self.ui.event_list
        if (chosen := listed_choice(scene)) is None:
            return
        order, places = scene.listed.sorted_by(state.column, state.descending)
        place, rows = int(places[chosen]), max(1, rows_in(scene.layout))
        first = min(max(first_place(scene), place - rows + 1), place)
        self.ui.event_list = replace(state, top=scene.listed.event(order[first]))
