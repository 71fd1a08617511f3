"""Running with no window: the whole input, as fast as it goes."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ..core import export
from ..core.axis import Axis, Tuning
from ..core.block import Block, Info
from ..core.errors import InputError
from ..core.levels import Settings
from ..core.measure import Band
from ..core.options import pick
from ..core.summary import Summary, axis_of
from ..core.units import format_si
from ..display.gl import offscreen
from ..display.picture import save_png, summary_scene
from ..display.view.view import View
from ..display.viewer import RECORDING
from ..pipeline.processor import MAX_TUNINGS, Processor
from ..pipeline.pump import Pipeline
from ..pipeline.recorder import Recorder
from ..sources.base import Source
from ..triggers.trigger import Event
from ..triggers.watch import Watch
from . import reports
from .terminal import Signals, say

OUTPUTS = ("png", "export", "measure")


def numbered(path: str, number: int) -> Path:
    """The first tuning's output has the name given; later ones add -2, -3 and so on."""
    file = Path(path)
    return file.with_name(f"{file.stem}-{number}{file.suffix}") if number > 1 else file


class _Clipping:
    """Looks at all of an ordinary recording, and after that only at a part of each block, to keep up with a GPU."""

    def __init__(self) -> None:
        self.seen, self._left = False, 64 << 20

    def look_at(self, block: Block) -> None:
        part = block.data[: max(self._left // 16 * 16, 1 << 18)]
        self.seen, self._left = self.seen or block.encoding.clips(part), self._left - len(part)


def run_batch(
    source: Source,
    given: dict[str, Any],
    settings: Settings,
    view: View,
    on_event: Callable[[Event], None] | None,
    signals: Signals,
) -> None:
    info = source.info
    _check_outputs(given, info, settings)
    with ExitStack() as stack:
        recorder = None
        if "record" in given:
            folder, pre_s, post_s, limit = (RECORDING | pick(given, RECORDING)).values()
            recorder = Recorder(folder, pre_s, post_s, limit, patient=source.kind == "file")
            stack.callback(recorder.close)
            recorder.check_pre_roll(info.tuning, info.encoding)
            recorder.set_recording("trigger" not in given)
        watch = Watch(given.get("trigger"), on_event, recorder, view.level_offset_db, stamp=source.kind != "file")
        processor = stack.enter_context(closing(Processor(settings, info.tuning, info.encoding, given.get("device"))))
        processor.watcher = watch if watch.trigger or recorder else None
        say(f"using {processor.device.name} [{processor.device.id}]")
        wanted = any(name in given for name in OUTPUTS)
        processor.keeps_tunings = wanted
        failure, clipping = None, _Clipping()
        with closing(Pipeline(source, processor, paced=False)) as pipeline, _progress(info) as bar:

            def on_block(block: Block) -> None:
                bar.update(block.samples)
                clipping.look_at(block)
                if watch.spent and not wanted and not (recorder and recorder.busy):
                    pipeline.stop()

            pipeline.on_block, signals.stop = on_block, pipeline.wind_down
            try:
                pipeline.run()
            except (OSError, InputError) as error:  # what was measured before the input failed is still worth having
                failure = error
        if watch.trigger:
            say(f"{watch.count} event{'s' * (watch.count != 1)}")
        if recorder:
            say(f"recordings are in {recorder.writer.folder}")
        if clipping.seen:
            say("some samples reach full scale: the input clips, so levels may be wrong")
        if processor.engine.spectra or processor.has_earlier or not (signals.received or failure):
            try:
                found = processor.summaries()
            except InputError as error:
                raise InputError(f"{info.name}: {error}") from None
            _write_outputs(found, given, view, info, watch)
        if failure:
            raise failure


def _check_outputs(given: dict[str, Any], info: Info, settings: Settings) -> None:
    if "export" in given:
        export.check_suffix(Path(given["export"]))
    if any(name in given for name in OUTPUTS) and len(info.tunings) > MAX_TUNINGS:
        raise InputError(f"{info.name}: has more than {MAX_TUNINGS} tunings; take a part with --start and --duration")
    if "measure" in given:
        _bands(info.axes(settings.fft_size), given["measure"])
    if "png" in given:
        if Path(given["png"]).suffix.lower() in (
            ".jpg",
            ".jpeg",
            ".gif",
            ".bmp",
            ".svg",
            ".pdf",
            ".webp",
            ".npz",
            ".csv",
        ):
            raise InputError(f"{given['png']}: --png writes a PNG; name it so")
        offscreen.check_available()


def _bands(axes: list[Axis], band: tuple[float, float]) -> list[Axis]:
    """The axes that a band lies on. It must lie on one."""
    found, complaint = [], None
    for axis in axes:
        try:
            Band.between(axis, axis.frequency_hz, 1, *band)
            found.append(axis)
        except InputError as error:
            complaint = complaint or InputError(f"--measure: {error}")
    if complaint and not found:
        raise complaint
    return found


def _progress(info: Info) -> Any:
    from tqdm import tqdm

    shown = bool(sys.stderr and sys.stderr.isatty())
    return tqdm(total=info.samples, unit="S", unit_scale=True, leave=False, delay=0.3, disable=not shown)


def _write_outputs(found: dict[Tuning, Summary], given: dict[str, Any], view: View, info: Info, watch: Watch) -> None:
    for count, words in (
        ("bad_samples", "bad samples were counted as zero"),
        ("dropped_samples", "samples were dropped"),
    ):
        if total := sum(getattr(summary, count) for summary in found.values()):
            say(f"{total} {words}")
    measured = _bands(list(map(axis_of, found.values())), given["measure"]) if "measure" in given else []
    for number, (tuning, summary) in enumerate(found.items(), 1):
        paths = {name: numbered(given[name], number) for name in ("export", "png") if name in given}
        if "export" in paths:
            summary.save(paths["export"])
        if "png" in paths:
            width, height = given.get("size", (1280, 800))
            save_png(paths["png"], summary_scene(summary, width, height, view, info, watch))
        for path in paths.values():
            say(f"wrote {path}" + f" for the tuning at {format_si(tuning.center_hz or 0, 'Hz', 12)}" * (len(found) > 1))
        if axis_of(summary) in measured:
            values = reports.measurements(summary, given["measure"], view.level_offset_db, given.get("duty_level_db"))
            reports.print_measurements(values, tuning.sample_rate is not None, "json" in given)
