"""The one table of actions and their keys, which serves the controls, the menu, the help and the docs."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from ...core.frame import ALL_TRACES
from .actions import Actions
from .scene import Scene

_Test = Callable[[Scene], object]


def _always(scene: Scene) -> bool:
    return True


class Action(NamedTuple):
    keys: str
    """With spaces between them. An action with none is only in the menu."""
    words: str
    run: Callable[[Actions], object]
    applies: _Test = _always
    """If not, it is dimmed. Choosing it then says why."""
    is_on: _Test = lambda scene: False
    repeats: bool = False
    """Whether the menu stays open after it."""


def _steps(
    less: tuple[str, str], more: tuple[str, str], step: Callable[[Actions, int], object], applies: _Test = _always
) -> list[Action]:
    return [
        Action(*less, lambda do: step(do, -1), applies, repeats=True),
        Action(*more, lambda do: step(do, 1), applies, repeats=True),
    ]


def _typed(keys: str, words: str, entry: str, applies: _Test = _always) -> Action:
    return Action(keys, f"{words}…", lambda do: do.ask(entry), applies)


def _chosen(words: str, chip: str, applies: _Test = _always) -> Action:
    return Action("", f"{words}…", lambda do: do.open_menu(chip), applies)


def _trace(number: int, words: str) -> Action:
    name = ALL_TRACES[number]
    return Action(
        str(number + 1),
        words,
        lambda do: do.toggle_trace(number),
        is_on=lambda scene: name in scene.view.traces,
        repeats=True,
    )


def _file(scene: Scene) -> bool:
    return scene.status.kind == "file"


def _seekable(scene: Scene) -> bool:
    return _file(scene) or scene.examined.extent is not None


def _samples(scene: Scene) -> bool:
    return not scene.frame.axis.tuning.is_swept


def _labelled_by_hand(scene: Scene) -> bool:
    return _samples(scene) and not scene.status.tunable


def _box(scene: Scene) -> bool:
    return _samples(scene) and scene.examined.box is not None


def _events(scene: Scene) -> bool:
    return len(scene.listed) > 0


_radio, _trigger, _opens = attrgetter("status.tunable"), attrgetter("trigger"), attrgetter("offers.opening")

# fmt: off
SECTIONS: dict[str, list[Action]] = {
    "File": [
        _typed("/", "Open a file or a radio", "open", _opens),
        Action("", "Show the demo", Actions.open_demo, _opens),
        _typed("", "Correct the sample rate", "sample_rate", _labelled_by_hand),
        _typed("", "Correct the input's centre", "input_center", _labelled_by_hand),
        Action("o", "Save a PNG", lambda do: do.viewer.save("png")),
        Action("v", "Save the traces as CSV", lambda do: do.viewer.save("csv")),
        Action("C", "Cut out the box, or the view", Actions.cut, _samples),
        Action("R", "Record", Actions.toggle_recording, _samples, lambda scene: scene.status.recording),
        Action("f f11", "Full screen", Actions.toggle_fullscreen, attrgetter("offers.fullscreen")),
        Action("? f1", "All keys and gestures", Actions.toggle_help),
        Action("escape", "Quit, or close what is open", Actions.escape, attrgetter("offers.quitting")),
    ],
    "Settings": [
        _typed("#", "RBW", "rbw", _samples),
        _chosen("FFT size", "fft_size", _samples),
        _chosen("Window", "window", _samples),
        _chosen("Overlap", "overlap", _samples),
        Action("", "Remove DC", Actions.toggle_dc, _samples, lambda scene: scene.settings and scene.settings.remove_dc),
        _chosen("Persistence", "persistence_s"),
        _chosen("Waterfall's length", "waterfall_span_s"),
        *_steps(("e", "Less waterfall"), ("q", "More waterfall"), Actions.move_split),
        _chosen("Colours", "colormap"),
    ],
    "Frequency": [
        _typed("@", "Centre", "center"),
        _typed(":", "Span", "span"),
        Action("z", "Zoom pane", Actions.toggle_zoom, is_on=lambda scene: scene.view.zoom_range),
        *_steps(("s", "Zoom in"), ("w", "Zoom out"), Actions.widen_zoom),
        *_steps(("a", "Move the zoom down"), ("d", "Move the zoom up"), Actions.move_zoom),
        Action("Z", "Make the zoom the span, or go back", Actions.toggle_span, _samples),
        Action("0 home", "Reset the view; stop examining", Actions.reset_view),
    ],
    "Levels": [
        _typed("!", "Reference level", "ref_level"),
        *_steps(("up", "Move the picture up"), ("down", "Move the picture down"), Actions.move_reference),
        *_steps(("left", "Fewer dB a division"), ("right", "More dB a division"), Actions.step_division),
        Action("r", "Fit the range to the signal", Actions.auto_range),
        Action("u", "Per Hz", Actions.toggle_per_hz, _samples, lambda scene: scene.view.per_hz),
        Action("U", "Relative to the average", Actions.toggle_baseline, is_on=lambda scene: scene.frame.axis.baseline),
        _typed("", "Relative to an export", "baseline"),
        _typed("", "Offset for dBm", "level_offset"),
    ],
    "Traces": [
        *map(_trace, range(6), ("Live", "Average", "Max hold", "Min hold", "Reference", "Occupancy")),
        Action("t", "Store the markers' trace as reference", Actions.store_reference),
        Action("h", "Let the max hold decay", Actions.toggle_hold_decay,
            is_on=lambda scene: scene.settings and scene.settings.hold_decay_db_s),
        Action("c", "Clear all but the reference", lambda do: do.viewer.clear()),
    ],
    "Measure": [
        Action("k", "Marker to the peak", lambda do: do.peak_search(onward=False), repeats=True),
        Action("n", "Marker to the next peak", lambda do: do.peak_search(onward=True), repeats=True),
        Action("m", "Add a marker", Actions.add_marker, repeats=True),
        Action("x", "Markers relative to the first", Actions.toggle_delta, is_on=lambda scene: scene.ui.delta),
        Action("j", "Markers to the next trace", Actions.next_marker_trace, repeats=True),
        _typed("", "Measure a band", "band"),
        Action("backspace", "Remove markers, band and box", Actions.remove_marks),
        Action("7", "Table of peaks", Actions.toggle_peaks, is_on=lambda scene: scene.ui.shows_peaks),
        Action("8", "Table of channels", Actions.toggle_channels, is_on=lambda scene: scene.ui.shows_channels),
        _typed("", "Load channels", "channels"),
    ],
    "Play": [
        Action("space", "Freeze; input is still read", Actions.toggle_freeze, is_on=lambda scene: scene.frozen),
        Action("p", "Pause", Actions.toggle_pause, _file, lambda scene: scene.status.playback.paused),
        Action(".", "Step", Actions.step, lambda scene: _file(scene) or scene.examined.active, repeats=True),
        *_steps(("[", "Seek back"), ("]", "Seek forward"), Actions.seek, _seekable),
        _typed("", "Go to a time", "time", _seekable),
        *_steps(("-", "Slower"), ("+ =", "Faster"), Actions.change_speed, _file),
        Action("l", "Loop", Actions.toggle_loop, _file, lambda scene: _file(scene) and scene.status.playback.loop),
    ],
    "Examine": [
        *_steps(("pageup", "Stop, and go later"), ("pagedown", "Stop, and go earlier"), Actions.page_history),
        *_steps(("I", "Zoom in in time"), ("O", "Zoom out in time"), Actions.step_time_zoom),
        Action("A", "All of the file or look-back", Actions.show_all),
        Action("i", "Box: amplitude, frequency, phase, I/Q", Actions.next_quantity, _box, repeats=True),
        *_steps(("(", "Box: fewer symbols"), (")", "Box: more symbols"), Actions.count_symbols, _box),
    ],
    "Events": [
        Action("D", "Detect signals", Actions.toggle_detection,
            is_on=lambda scene: scene.trigger and scene.trigger.detect),
        *_steps(("P", "Previous event or annotation"), ("N", "Next event or annotation"), Actions.visit),
        Action("E", "List of events", Actions.toggle_event_list, _events,
            lambda scene: _events(scene) and "events" not in scene.view.hide),
        *_steps(("K", "Up the list"), ("J", "Down the list"), Actions.step_in_list, _events),
        Action("b", "Sort by the next column", Actions.sort_by_next_column, _events, repeats=True),
        Action("B", "Reverse the list", Actions.reverse_events, _events),
        _typed("", "Review a run's events", "review", _file),
    ],
    "Trigger": [
        _typed("", "Fire above a level", "trigger_level"),
        Action("M", "Draw a mask", Actions.toggle_mask_editing, is_on=lambda scene: scene.ui.editing_mask),
        Action("L", "Learn a mask from the max hold", Actions.learn_mask),
        _typed("", "Load a mask", "mask"),
        Action("S", "Save the mask", lambda do: do.viewer.save("mask"),
            lambda scene: scene.trigger and scene.trigger.mask),
        Action("T", "Single shot: freeze on an event", Actions.toggle_single, _trigger,
            lambda scene: scene.trigger and scene.trigger.single),
        Action("X", "Remove the trigger", Actions.disarm, _trigger),
    ],
    "Radio": [
        *_steps(("<", "Tune down"), (">", "Tune up"), Actions.tune, _radio),
        Action("y", "Tune to the marker", Actions.tune_to_marker, _radio),
        _typed("*", "Gain", "gain", _radio),
        *_steps(("g", "Less gain"), ("G", "More gain"), Actions.change_gain, _radio),
    ],
}
# fmt: on
GESTURES = (
    ("wheel", "Zoom; on an axis, its range"),
    ("shift wheel", "When stopped, move in time"),
    ("drag", "Pan; move an axis, divider or mask"),
    ("click", "Place the marker; pick a trace or row"),
    ("right drag", "Measure a band or box (or shift drag)"),
    ("right click", "On a trace's name: clear it"),
    ("drop", "Open a file"),
)
KEYS = {key: action for actions in SECTIONS.values() for action in actions for key in action.keys.split()}
