"""The list of events. A heading sorts it, and a row examines its event."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from ....core.axis import RELATIVE_UNIT, Axis
from ....core.errors import printable
from ....core.options import View
from ....core.units import format_si
from ....pipeline.checks import length_text
from ....triggers.trigger import Event
from ..actions import Actions
from ..canvas import Button, Canvas, Rect
from ..event_list import first_place, listed_choice, rows_in
from ..event_table import COLUMNS, EventTable, frequency_hz, power_dbfs
from ..layout import Layout, Room
from ..scene import Scene
from ..table_drawing import ROW_HEIGHT, row_height, scroll_thumb, table_area
from ..theme import Color, theme
from ..ticks import fixed, frequency_text
from .pane import Drag, Pane, Wheel

_HEADINGS = dict(zip(COLUMNS, ("Time", "Frequency", "Width", "Length", "Power", "SNR"), strict=True))
_DROPPED_FIRST = ("width", "snr", "length")
_WHEEL_ROWS = 3
_BAR_WIDTH, _LEAST_GAP, _MOST_GAP, _ARROW_WIDTH = 8, 6, 56, 11


class _Page(NamedTuple):
    """All that the list's picture depends on, besides its layout."""

    table: EventTable
    column: str
    descending: bool
    first: int
    chosen: int | None
    axis: Axis
    has_clock: bool
    has_dates: bool
    run_rate: float | None
    """Set if the events are those of a run's own recordings."""


class EventList(Pane):
    name = "events"

    def room(self, scene: Scene) -> Room:
        if not (scene.settings and len(scene.listed)) or self.name in scene.view.hide:
            return Room(0)
        # With a share of what is left, the rows would move under the pointer when a click opens the box's pane.
        return Room(height=3 * ROW_HEIGHT + 1, picture_share=0.17, below=3, shrinks_by=ROW_HEIGHT)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        state, is_of_recordings = scene.ui.event_list, bool(scene.review and scene.review.placed)
        has_clock = scene.utc_offset_s is not None or scene.status.kind != "file" or is_of_recordings
        place = state.column, state.descending, first_place(scene), listed_choice(scene)
        run_rate = scene.review.run_rate if scene.review else None
        page = _Page(scene.listed, *place, scene.frame.axis, has_clock, scene.spans_days, run_rate)
        listing = _listing(scene.layout, scene.view, page)
        scene.over += [listing, listing.lit_under(scene.ui.free_pointer, scene.ink)]
        return []

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag | None:
        """Rows and headings are buttons, which leaves the scroll bar."""
        track = _track(do.scene.layout)

        def scroll(do: Actions, x: float, y: float) -> None:
            middle = (y - track.y) / max(1, track.height) * len(do.scene.listed)
            do.scroll_list_to(round(middle - rows_in(do.scene.layout) / 2))

        if x < track.x:
            return None
        scroll(do, x, y)
        return Drag(scroll)

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        rows = rows_in(do.scene.layout)
        step = rows if wheel.shift else min(rows, _WHEEL_ROWS)
        do.scroll_list_to(first_place(do.scene) - wheel.direction * max(1, round(abs(wheel.steps))) * step)
        return True


def _area(layout: Layout) -> Rect:
    return table_area(layout, dict(layout.rects)["events"])


def _track(layout: Layout) -> Rect:
    area, row, width = _area(layout), row_height(layout), round(_BAR_WIDTH * layout.scale)
    return Rect(area.right - width, area.y + row, width, area.height - row)


def _power_text(index: int, offset_db: float, page: _Page) -> str:
    """In the unit that the event was raised in."""
    is_relative, power = page.table.rows["is_relative"][index], power_dbfs(page.table.event(index))
    if is_relative:
        return f"{fixed(power, 1)} {RELATIVE_UNIT}"
    axis = page.axis if is_relative is None else replace(page.axis, baseline=None)
    return f"{fixed(power + offset_db, 1)} {axis.level_unit(offset_db)}"


def _cells(index: int, view: View, page: _Page) -> dict[str, str]:
    event = page.table.event(index)
    axis, samples, width = page.axis, event.stop_sample - event.start_sample, event.high_hz - event.low_hz
    rate = page.run_rate or axis.tuning.sample_rate
    if page.run_rate and event.time_s:  # the file may hold several runs
        rate = event.start_sample / event.time_s
    if page.has_clock and event.utc:
        time = printable(event.utc[5:19].replace("T", " ") if page.has_dates else event.utc[11:23])
    else:
        time = f"{fixed(event.start_sample / rate, 4)} s" if rate else f"{event.start_sample} Sa"
    power = _power_text(index, view.level_offset_db, page)
    hz = frequency_hz(event)
    return {
        "time": time,
        "frequency": frequency_text(axis, hz, min(axis.step_hz, 1000)) if rate else fixed(hz, 4),
        "width": format_si(width, "Hz") if rate else fixed(width, 4),
        "length": length_text(samples, rate, 3) if rate else f"{samples} Sa",
        "power": f"peak {power}" if event.power_db is None else power,
        "snr": "\N{EN DASH}" if event.snr_db is None else f"{fixed(event.snr_db, 1)} dB",
    }


def _columns(layout: Layout, rows: list[dict[str, str]], sorted_by: str) -> dict[str, tuple[float, float]]:
    """The left and right of each that there is room for. The one that sorts the list always has room."""
    font, scale, left = layout.font, layout.scale, _area(layout).x
    widths = {
        name: max([font.width(heading) + _ARROW_WIDTH * scale, *(font.width(row[name]) for row in rows)])
        for name, heading in _HEADINGS.items()
    }
    room = _track(layout).x - left - 2 * scale
    for name in _DROPPED_FIRST:
        if name != sorted_by and sum(widths.values()) + len(widths) * _LEAST_GAP * scale > room:
            del widths[name]
    # Equal columns, where they fit, stay put while the list scrolls.
    equal = min(room / len(widths), 130 * scale)
    if max(widths.values()) + _LEAST_GAP * scale <= equal:
        widths = dict.fromkeys(widths, equal - _LEAST_GAP * scale)
        gap = _LEAST_GAP * scale
    else:
        gap = min(_MOST_GAP * scale, (room - sum(widths.values())) / len(widths))
    places = {}
    for name, width in widths.items():
        places[name] = left, left + width + gap
        left += width + gap
    return places


@lru_cache(maxsize=4)
def _listing(layout: Layout, view: View, page: _Page) -> Canvas:
    canvas, ink, area, height = Canvas(layout.font), theme(view.colormap).ink, _area(layout), row_height(layout)
    table, track, scale = page.table, _track(layout), layout.scale
    indices = table.sorted_by(page.column, page.descending)[0][page.first :][: rows_in(layout)].tolist()
    rows = [_cells(index, view, page) for index in indices]
    columns = _columns(layout, rows, page.column)
    canvas.outline(area, ink["frame"], layout.hairline)
    canvas.box(area._replace(height=height), ink["panel"])
    y = area.y + height / 2
    for name, (left, right) in columns.items():
        color = ink["accent" if name == page.column else "dim"]
        canvas.text(right, y, _HEADINGS[name], color, 1)
        if name == page.column:
            _arrow(canvas, right - layout.font.width(_HEADINGS[name]) - 7 * scale, y, page.descending, color, scale)
        canvas.buttons.append(Button(Rect(left, area.y, right - left, height), ("sort", name), partial(_sort, name)))
    count = f"{page.first + 1:,} to {page.first + len(rows):,} of {len(table):,}"
    if max(right for _, right in columns.values()) + layout.font.width(count) + 16 * scale < track.x:
        canvas.text(track.x, y, count, ink["dim"], 1)
    for number, (index, cells) in enumerate(zip(indices, rows, strict=True)):
        rect = Rect(area.x, track.y + number * height, track.x - area.x, height)
        if index == page.chosen:
            canvas.box(rect, ink["hover"])
        color = ink["accent" if index == page.chosen else "text"]
        for name, (left, right) in columns.items():
            canvas.text(right, rect.y + height / 2, layout.font.fit(cells[name], right - left - 2), color, 1)
        canvas.buttons.append(Button(rect, ("row", number), partial(_choose, table.event(index))))
    if rows and len(rows) < len(table):
        scroll_thumb(canvas, track, range(page.first, page.first + len(rows)), len(table), ink["dim"], scale)
    return canvas


def _arrow(canvas: Canvas, x: float, y: float, down: bool, color: Color, scale: float) -> None:
    rise = (2 if down else -2) * scale
    for wing in (-3, 3):
        canvas.line(x, y + rise, x + wing * scale, y - rise, color, 1.4 * scale)


def _sort(column: str, do: Actions, secondary: bool) -> None:
    do.sort_events(column)


def _choose(event: Event, do: Actions, secondary: bool) -> None:
    do.choose_listed(event)
