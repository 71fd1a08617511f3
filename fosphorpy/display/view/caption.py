"""What a saved picture says about itself, in place of the status line: nothing is left out for want of width."""

from ...core.errors import printable
from ...core.units import format_utc
from ...pipeline.checks import length_text
from .font import Font
from .scene import Report, Scene
from .status_items import status_items

Word = tuple[str, str]
"""Text, and its ink."""
_MOST_LINES_OF_A_WARNING = 3


def _utc_text(unix_s: float, places: int) -> str:
    return format_utc(round(unix_s, places))[: 20 + places if places else 19].replace("T", " ") + " UTC"


def _time(scene: Scene, report: Report) -> str:
    """When the picture begins, and for how long it goes on."""
    stretch, rate = report.stretch, scene.frame.axis.tuning.sample_rate
    assert stretch
    start = max(0, stretch.start)
    length = length_text(max(0, stretch.stop - start), rate)
    if rate and scene.utc_offset_s is not None:
        return f"{length} from {_utc_text(scene.utc_offset_s + start / rate, 3 if stretch.length < 10 * rate else 0)}"
    place = "the start of the input" if not start else f"{start / rate:.9g} s" if rate else f"sample {start}"
    if report.arrived_at is not None:
        return f"{length} from {place}, which arrived {_utc_text(report.arrived_at, 0)}"
    return f"{length} from {place}" + ("" if report.saved_at is None else f", saved {_utc_text(report.saved_at, 0)}")


def caption_words(scene: Scene, report: Report) -> tuple[list[Word], list[Word]]:
    """Those that describe the picture, and the warnings."""
    items = [(text, role) for _, text, role in status_items(scene)]
    name = items.pop(0) if scene.status.info.name else ("Summary", "text")
    described = [name, (_time(scene, report), "text"), *(item for item in items if item[1] != "alert")]
    frame = scene.frame
    if not frame.axis.tuning.is_swept:
        if scene.settings and not scene.examined.active:  # the time above is the waterfall's
            length = length_text(frame.spectra * frame.hop * frame.axis.stride, frame.axis.tuning.sample_rate, 3)
            described.insert(2, (f"Traces of the last {length}", "text"))
        described.append((f"Window {scene.frame.window}", "dim"))
    if scene.view.level_offset_db:
        described.append((f"Offset {scene.view.level_offset_db:+g} dB", "dim"))
    texts = [text for text, role in items if role == "alert"]
    texts += [printable(text.removeprefix(f"{scene.status.info.name}: "), 600) for text in report.warnings]
    return described, [(text, "alert") for text in texts]


def caption_lines(scene: Scene, report: Report, font: Font, room: float, gap: float) -> list[list[Word]]:
    """The source and the time, then the warnings, and then the settings, since a small picture cuts off the end."""
    described, warnings = caption_words(scene, report)
    lines: list[list[Word]] = []
    used = room
    for group in (described[:2], warnings, described[2:]):
        for text, role in group:
            for part in font.wrap(text, room, _MOST_LINES_OF_A_WARNING):
                if used + font.width(part) > room:
                    lines.append([])
                    used = 0
                lines[-1].append((part, role))
                used += font.width(part) + gap
    return lines
