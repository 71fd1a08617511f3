"""The `fosphorpy` command."""

import errno
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ..core.errors import DeviceError, InputError, first_line, printable
from ..core.files import check_output
from ..core.options import GROUP_OF, ROWS, Input, Options
from ..display.gl import window
from ..display.widget import FosphorWidget
from ..engines.devices.choose import list_devices
from ..engines.engine import too_short
from ..pipeline.checks import check_settings, length_text
from ..pipeline.failover import is_device_fault
from ..sources.base import Source
from ..sources.demo import DemoRecording
from ..sources.opening import open_source
from ..sources.recording import Player
from ..triggers.watch import check_reach
from . import reports
from .arguments import FLAG_OF, parse
from .batch import OUTPUTS, output_path, run_batch, run_cut
from .benchmark.report import run_benchmark
from .terminal import Signals, event_log, print_message, showing_log, spell_out_unprintable

_MODES = ("info", "list_devices", "benchmark", "doctor")
_NEEDS = {
    "json": (*_MODES, "measure"),
    "duty_level_db": ("measure",),
    "pre_s": ("record",),
    "post_s": ("record",),
    "no_window": ("trigger", "record", *OUTPUTS, "cut"),
}
_GOES_WITH = {"trigger.learn_s": "trigger.margin_db", "trigger.dwell_s": "trigger.density"}


def main(argv: Sequence[str] | None = None) -> int:
    # PyOpenGL asks for errors after every call, which costs more than the calls. A library could not turn that off.
    os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")
    spell_out_unprintable()
    signals, words = Signals(), sys.argv[1:] if argv is None else argv
    level = logging.DEBUG if "--verbose" in words else logging.INFO
    with signals.installed(), showing_log(print_message, level), warnings.catch_warnings():
        warnings.showwarning = lambda message, *where, **more: print_message(message)
        try:
            _run(parse(words), signals)
            if sys.stdout:
                sys.stdout.flush()
        except KeyboardInterrupt:
            signals.received = signals.received or signal.SIGINT
        except Exception as error:
            return _explain(error)
    return 128 + signals.received if signals.received else 0


def _explain(error: Exception) -> int:
    if isinstance(error, OSError):
        is_quiet = isinstance(error, BrokenPipeError)
        try:
            print(end="", flush=True)
        except OSError as again:  # or Python would fail to flush it again on its way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            is_quiet |= again.errno == error.errno == errno.EINVAL  # Windows' word for a pipe whose reader has gone
        if not is_quiet:
            print_message(f"{error.filename}: {first_line(error)}" if error.filename else first_line(error))
    elif isinstance(error, InputError | DeviceError):
        print_message(error)
        for note in getattr(error, "__notes__", ()):
            print(printable(note), file=sys.stderr)
    elif isinstance(error, MemoryError):
        print_message("out of memory; try a smaller --fft-size or --size")
    elif is_device_fault(error) or type(error).__module__.startswith("OpenGL"):
        print_message(f"the driver failed: {first_line(error)}")
    else:
        raise error
    return 2 if isinstance(error, InputError) else 1


def _check_combination(given: dict[str, Any]) -> None:
    chosen = [name for name in (*_MODES, "cut") if name in given] + [name for name in OUTPUTS if name in given][:1]
    if len(chosen) > 1:
        raise InputError(f"{FLAG_OF[chosen[0]]} and {FLAG_OF[chosen[1]]} do not go together")
    if "cut" in given and any(name in given for name in ("trigger", "record", "events")):
        raise InputError("--cut takes a stretch by --start and --duration; to save what a trigger finds, use --record")
    for name, partners in _NEEDS.items():
        if name in given and not any(partner in given for partner in partners):
            raise InputError(
                f"{FLAG_OF[name]} needs {' or '.join(FLAG_OF.get(partner, 'a trigger') for partner in partners)}"
            )


def _run(given: dict[str, Any], signals: Signals) -> None:
    _check_combination(given)
    keywords = {name: value for name, value in given.items() if name in ROWS}
    options = Options().changed(keywords)
    if "list_devices" in given:
        reports.print_devices(
            list_devices(given.get("device")), "json" in given, "verbose" in given, not given.get("device")
        )
        return
    if "doctor" in given:
        from .doctor.report import run_doctor

        run_doctor(given.get("device"), "json" in given)
        return
    if "benchmark" in given:
        run_benchmark(given.get("device"), "json" in given, "verbose" in given)
        return
    windowless = any(name in given for name in (*OUTPUTS, "no_window"))
    if "events" in given and windowless and "trigger" not in given:
        raise InputError("--events needs a trigger, such as --trigger-level")
    for name in ("sample_rate", "center_hz"):
        if 0 < given.get(name, 0) < 1000 and given[name] != 1:
            print_message(f"{FLAG_OF[name]} {given[name]:g} is taken as Hz; for megahertz write {given[name]:g}M")
    with closing(_open(given, options.input)) as source:
        if windowless or "info" in given:
            source.identify()
        if "info" in given:
            reports.print_info(source.info, "json" in given)
            return
        if "cut" in given:
            run_cut(source, given, options, signals)
            return
        _check_input(source, given, options, windowless)
        if unused := [name for name in given if _is_unused(name, given, source, windowless)]:
            print_message(f"{', '.join(FLAG_OF[name] for name in unused)}: no effect on this run")
        keywords = {name: value for name, value in keywords.items() if name not in unused}
        events_to = given.get("events", "-" if "no_window" in given and "record" not in given else None)
        with event_log(events_to) as on_event:
            if windowless:
                run_batch(source, given, Options().changed(keywords | {"on_event": on_event}), signals)
            else:
                _run_window(source, keywords | {"on_event": on_event}, given.get("size", (1280, 800)), signals)


def _open(given: dict[str, Any], options: Input) -> Source:
    if "demo" in given:
        return Player(DemoRecording(options))
    if "input" not in given and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("no input; name a file, pipe samples in, or try --demo (see --help)")
    return open_source(given.get("input", "-"), options)


def _check_input(source: Source, given: dict[str, Any], options: Options, windowless: bool) -> None:
    info, settings = source.info, options.settings
    check_settings(settings, source, info.tunings or [info.tuning], windowless)
    if info.samples is not None and info.samples < (axis := settings.axes(info)[0]).fft_size:
        raise InputError(f"{info.name}: {too_short(info.samples, axis)}")
    if info.samples and (options.input.stretch(info.tuning.sample_rate)[1] or 0) > info.first_sample + info.samples + 1:
        print_message(f"--duration goes past the end; there is {length_text(info.samples, info.tuning.sample_rate)}")
    if "per_hz" in given and info.tuning.sample_rate is None and source.kind == "file":
        raise InputError("--per-hz needs the sample rate; give --rate")
    if "trigger" in given and not windowless and (info.tuning.sample_rate or source.kind == "file"):
        check_reach(given["trigger"], settings.axes(info))
    paths = [
        output_path(given[name], n + 1)
        for name in ("png", "export")
        if name in given
        for n in range(len(info.tunings) or 1)
    ]
    paths += [Path(given["events"])] if given.get("events", "-") != "-" else []
    inputs = [*source.files, *filter(None, [given.get("trigger.mask")])]
    for number, path in enumerate(paths):
        check_output(path, inputs)
        if os.path.realpath(path) in map(os.path.realpath, paths[:number]):
            raise InputError(f"{path}: is named for two outputs")


class _PlaysOnceShown(FosphorWidget):
    """A file starts with the first picture, so that none of it goes by unseen."""

    def _start(self) -> None:
        if self._pipeline.status().kind != "file":
            super()._start()

    def paint(self, *args: Any, **keywords: Any) -> None:
        super().paint(*args, **keywords)
        if not self._pipeline.pump.paced:
            super()._start()


def _run_window(source: Source, keywords: dict[str, Any], size: tuple[int, int], signals: Signals) -> None:
    try:
        window.check_display()
    except window.NoDisplayError as error:
        raise DeviceError(f"{error}; --png FILE draws the input without one") from None
    with _PlaysOnceShown(source, **keywords) as widget:
        signals.stop_with(widget._pipeline.pump.stop)
        notice = widget._viewer.show_notice
        with showing_log(lambda text: notice(text.removeprefix(f"{source.info.name}: ")), logging.WARNING):
            widget.show(*size)


def _is_unused(name: str, given: dict[str, Any], source: Source, windowless: bool) -> bool:
    if name in _GOES_WITH:
        return _GOES_WITH[name] not in given
    if name == "size" or (GROUP_OF.get(name) == "view" and name != "level_offset_db"):
        return windowless and "png" not in given
    for_window = GROUP_OF.get(name) in ("playback", "settings", "devices") and ROWS[name].widget_only
    return (for_window and windowless) or (name in ROWS and source.kind not in ROWS[name].inputs)
