"""The tables of measured bands, channels and peaks."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ....core.answers import (
    BAND_COLUMNS_DROPPED,
    Cells,
    Values,
    absolute_power_db,
    as_channel,
    band_cells,
    band_values,
    is_covered,
    peak_cells,
    peak_values,
    ranked,
)
from ....core.channels import Channel
from ....core.errors import InputError
from ..actions import Actions
from ..canvas import Button, Canvas, Rect
from ..layout import Room
from ..pointers import Point, point_at
from ..scene import Scene
from ..table_drawing import ROW_HEIGHT, Shape, draw_table, row_height, scroll_thumb, table_area
from .pane import Pane, Wheel

_PEAKS_IN_A_WINDOW, _PEAKS_SEARCHED = 12, 200
_PEAKS_WIDTH = 380


class _Row(NamedTuple):
    cells: Cells
    press: Callable[[Actions, bool], object]


class _Table(Pane):
    """Its rows may stand in several blocks, side by side.

    A window scrolls to those that have no room, and a saved picture counts them in its last line.
    """

    ink: str
    dropped_first: tuple[str, ...]
    block_width = math.inf

    @abstractmethod
    def count(self, scene: Scene) -> int | None:
        """Of its rows, as far as that is known before they are measured. None hides it."""

    @abstractmethod
    def rows(self, scene: Scene, wanted: range) -> list[_Row]: ...

    def why_empty(self, scene: Scene) -> str:
        return "No spectrum yet"

    def _blocks(self, scene: Scene) -> int:
        width, _, scale = scene.size
        return max(1, min(int(width / scale // self.block_width), math.ceil((self.count(scene) or 0) / 3)))

    def room(self, scene: Scene) -> Room:
        if (count := self.count(scene)) is None:
            return Room(0)
        lines = 1 + math.ceil(count / self._blocks(scene))
        return Room((lines * round(ROW_HEIGHT * scene.size[2]) + 1) / scene.size[2], below=3, shrinks_by=ROW_HEIGHT)

    def in_view(self, scene: Scene) -> range:
        count, blocks = self.count(scene) or 0, self._blocks(scene)
        lines = int(dict(scene.layout.rects)[self.name].height) // row_height(scene.layout) - 1
        if scene.report and lines * blocks < count:
            lines -= 1
        fitting = min(count, max(0, lines) * blocks)
        first = min(scene.ui.table_tops.get(self.name, 0), count - fitting)
        return range(first, first + fitting)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        wanted = self.in_view(scene)
        listing = scene.hold(
            self.name,
            (wanted, self.count(scene), scene.frame.axis, scene.examined.exact < 1),
            lambda: self._listing(scene, rect, wanted),
        )
        scene.over += [listing, listing.lit_under(scene.ui.free_pointer, scene.ink)]
        return []

    def _listing(self, scene: Scene, rect: Rect, wanted: range) -> Canvas:
        rows, count = self.rows(scene, wanted) if scene.frame.spectra else [], self.count(scene) or 0
        note = "" if rows else self.why_empty(scene)
        if count and not wanted:
            note = f"No room for the {self.name}"
        elif len(wanted) < count and scene.report:
            note = f"{len(wanted)} of {count} {self.name}; a larger picture has all"
        blocks = self._blocks(scene)
        shape = Shape(blocks, max(1, math.ceil(len(wanted) / blocks)), self.dropped_first, self.ink)
        canvas, places = draw_table(scene, rect, [row.cells for row in rows], shape, note)
        if 0 < len(wanted) < count and not scene.report:
            area, heading = table_area(scene.layout, rect), row_height(scene.layout)
            track = Rect(area.right - 8 * scene.layout.scale, area.y + heading, 0, area.height - heading)
            scroll_thumb(canvas, track, wanted, count, scene.ink["dim"], scene.layout.scale)
        for number, (row, place) in enumerate(zip(rows, places, strict=True)):
            canvas.buttons.append(Button(place, (self.name, number), row.press))
        return canvas

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        in_view = self.in_view(do.scene)
        do.ui.table_tops[self.name] = max(0, in_view.start - wheel.direction * min(3, len(in_view)))
        return True


def _band_row(scene: Scene, values: Values) -> _Row:
    band = values["low_hz"], values["high_hz"]
    return _Row(band_cells(values, scene.frame.axis), lambda do, secondary: do.measure_band(band))


class Bands(_Table):
    """Those of --measure."""

    name, ink, dropped_first = "bands", "band", BAND_COLUMNS_DROPPED

    def count(self, scene: Scene) -> int | None:
        return (len(scene.answers.bands) or None) if scene.answers else None

    def rows(self, scene: Scene, wanted: range) -> list[_Row]:
        assert scene.answers
        return [_band_row(scene, scene.answers.bands[number]) for number in wanted]


class Channels(_Table):
    name, ink, dropped_first = "channels", "reference", BAND_COLUMNS_DROPPED

    def count(self, scene: Scene) -> int | None:
        if scene.answers:
            return len(scene.answers.channels) or None
        return len(_channels_inside(scene)) if scene.ui.shows_channels and scene.view.channels else None

    def why_empty(self, scene: Scene) -> str:
        return "Every channel lies outside this spectrum" if scene.frame.spectra else super().why_empty(scene)

    def rows(self, scene: Scene, wanted: range) -> list[_Row]:
        if scene.answers:
            return [_band_row(scene, scene.answers.channels[number]) for number in wanted]
        traces, first, inside = scene.frame.traces, scene.view.channels[0][:2], _channels_inside(scene)
        first_db, rows = None, []
        with suppress(InputError):  # it was not swept
            first_db = absolute_power_db(traces, first) if is_covered(traces.axis, first) else None
        for low, high, name in (inside[number] for number in wanted):
            with suppress(InputError):
                values = band_values(traces, (low, high), scene.view.level_offset_db)
                shown = name if is_covered(traces.axis, (low, high)) else f"(part) {name}"
                rows.append(
                    _band_row(scene, as_channel(shown, values, absolute_power_db(traces, (low, high)), first_db))
                )
        return rows


def _channels_inside(scene: Scene) -> list[Channel]:
    low, high = scene.frame.axis.edges
    return [channel for channel in scene.view.channels if channel[0] < high and low < channel[1]]


class Peaks(_Table):
    """A window lists those in its main pane, against the strongest that the frame has."""

    name, ink, dropped_first, block_width = "peaks", "accent", ("Trace",), _PEAKS_WIDTH

    def count(self, scene: Scene) -> int | None:
        if scene.answers:
            return None if scene.answers.peaks is None else len(scene.answers.peaks)
        # A fixed count, so that the plots do not move as peaks come and go.
        return _PEAKS_IN_A_WINDOW if scene.ui.shows_peaks else None

    def why_empty(self, scene: Scene) -> str:
        return "No peak stands out of the noise" if scene.frame.spectra else super().why_empty(scene)

    def _peaks(self, scene: Scene) -> Sequence[Values]:
        if scene.answers:
            return scene.answers.peaks or ()
        main, frame, offset_db = scene.layout.columns[0], scene.frame, scene.view.level_offset_db

        def search() -> list[Values]:
            return ranked(peak_values(frame.traces, _PEAKS_SEARCHED, offset_db)) if frame.spectra else []

        found = scene.held.get("found peaks", (frame.axis, frame.epoch, offset_db), frame.version, search)
        return [peak for peak in found if main.low_hz <= peak["peak_hz"] <= main.high_hz][:_PEAKS_IN_A_WINDOW]

    def rows(self, scene: Scene, wanted: range) -> list[_Row]:
        axis, peaks = scene.frame.axis, self._peaks(scene)[wanted.start : wanted.stop]
        has_only_the_zoom = bool(scene.examined.active and scene.settings and axis.span != scene.settings.span)
        return [_Row(peak_cells(peak, axis, has_only_the_zoom), partial(_mark, peak["peak_hz"])) for peak in peaks]

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        canvas, highest, axis = Canvas(scene.layout.font), scene.trace_db("max") + scene.shift_db, scene.frame.axis
        places = [(peak["peak_hz"], f"P{peak['rank']}") for peak in self._peaks(scene)]
        point_at(canvas, scene, [Point(hz, float(highest[axis.nearest_bin(hz)]), name) for hz, name in places])
        scene.over.append(canvas)
        return super().draw(scene, rect)


def _mark(hz: float, do: Actions, secondary: bool) -> None:
    do.place_marker(hz)


TABLES = (Bands(), Channels(), Peaks())


def rows_left_out(scene: Scene) -> int:
    return sum((table.count(scene) or 0) - len(table.in_view(scene)) for table in TABLES)
