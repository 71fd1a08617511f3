"""The one table of keys and gestures, which serves the controls, the help and the docs."""

from typing import Any, NamedTuple


class Binding(NamedTuple):
    keys: dict[str, tuple[Any, ...]]
    """Each key's method of `Actions`, and its arguments."""
    words: str


def _pair(less: str, more: str, method: str) -> dict[str, tuple[Any, ...]]:
    return {less: (method, -1), more: (method, 1)}


BINDINGS = (
    Binding(_pair("up", "down", "move_reference"), "move the picture up or down a division"),
    Binding(_pair("left", "right", "step_division"), "fewer or more dB per division"),
    Binding({"r": ("auto_range",)}, "fit the level range to the signal"),
    Binding({"0": ("reset_view",), "home": ("reset_view",)}, "reset the view, and stop examining"),
    Binding({"z": ("toggle_zoom",)}, "zoom pane"),
    Binding(_pair("a", "d", "move_zoom"), "move the zoom pane"),
    Binding(_pair("s", "w", "widen_zoom"), "narrow or widen the zoom pane"),
    Binding({"Z": ("toggle_span",)}, "make the zoomed view the span, or go back"),
    Binding(_pair("e", "q", "move_split"), "less or more waterfall"),
    Binding({"space": ("toggle_freeze",)}, "freeze; input is still read"),
    Binding(_pair("pageup", "pagedown", "page_history"), "stop, and go later or earlier"),
    Binding(_pair("I", "O", "step_time_zoom"), "zoom in or out in time"),
    Binding({"A": ("show_all",)}, "examine all of the file or look-back"),
    Binding(_pair("P", "N", "visit"), "previous or next annotation or event"),
    Binding({"E": ("toggle_event_list",)}, "show or hide the list of events"),
    Binding(_pair("K", "J", "step_in_list"), "the event above or below in the list"),
    Binding(
        {"b": ("sort_by_next_column",), "B": ("reverse_events",)}, "sort the list by its next column, or reverse it"
    ),
    Binding({"i": ("next_quantity",)}, "the box's amplitude, frequency, phase, I/Q"),
    Binding(_pair("(", ")", "count_symbols"), "fewer or more symbols between the cursors"),
    Binding({"C": ("cut",)}, "cut the box, or the view, out as SigMF"),
    Binding({str(n + 1): ("toggle_trace", n) for n in range(5)}, "live, average, max, min, reference"),
    Binding({"6": ("toggle_trace", 5)}, "occupancy: each bin's share of time in use"),
    Binding({"t": ("store_reference",)}, "store the markers' trace as reference"),
    Binding({"h": ("toggle_hold_decay",)}, "max hold: infinite or decaying"),
    Binding({"c": ("clear",)}, "clear all but the reference trace"),
    Binding({"u": ("toggle_per_hz",)}, "levels per bin or per Hz"),
    Binding({"U": ("toggle_baseline",)}, "levels relative to the average, or absolute"),
    Binding({"m": ("add_marker",)}, "add a marker"),
    Binding({"k": ("peak_search", False), "n": ("peak_search", True)}, "marker to the peak, or the next one"),
    Binding({"x": ("toggle_delta",)}, "markers relative to the first"),
    Binding({"j": ("next_marker_trace",)}, "markers to the next trace"),
    Binding({"backspace": ("remove_marks",)}, "remove the markers, the band and the box"),
    Binding({"o": ("save", "png"), "v": ("save", "csv")}, "save a PNG, or the traces"),
    Binding({"p": ("toggle_pause",), ".": ("step",)}, "pause a file, or step it"),
    Binding(_pair("[", "]", "seek"), "seek back or forward"),
    Binding({**_pair("-", "+", "change_speed"), "=": ("change_speed", 1)}, "play slower or faster"),
    Binding({"l": ("toggle_loop",)}, "loop on or off"),
    Binding(_pair("<", ">", "tune"), "tune a radio down or up"),
    Binding({"y": ("tune_to_marker",)}, "tune a radio to the marker"),
    Binding(_pair("g", "G", "change_gain"), "less or more gain"),
    Binding({"D": ("toggle_detection",)}, "detect signals, or stop"),
    Binding({"M": ("toggle_mask_editing",)}, "draw a trigger mask"),
    Binding({"L": ("learn_mask",)}, "learn a mask from the max hold"),
    Binding({"S": ("save", "mask"), "X": ("disarm",)}, "save the mask, or remove the trigger"),
    Binding({"T": ("toggle_single",)}, "single shot: freeze on the next event"),
    Binding({"R": ("toggle_recording",)}, "start or stop recording"),
    Binding({"f": ("toggle_fullscreen",), "f11": ("toggle_fullscreen",)}, "full screen"),
    Binding({"?": ("toggle_help",), "f1": ("toggle_help",)}, "this help"),
    Binding({"escape": ("escape",)}, "close the help, or quit"),
)
GESTURES = (
    ("wheel", "zoom; on an axis, its range"),
    ("shift wheel", "when stopped, move in time"),
    ("drag", "pan; or move an axis, divider or mask"),
    ("click", "place the marker; pick a trace or an event"),
    ("right drag", "measure a band or a box (also shift drag)"),
    ("right click", "on a trace's name: clear it"),
)
KEYS = {key: action for binding in BINDINGS for key, action in binding.keys.items()}
HELP = (*((" ".join(binding.keys), binding.words) for binding in BINDINGS), *GESTURES)
