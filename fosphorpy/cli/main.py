"""The `fosphorpy` command."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ..core.errors import DeviceError, InputError, first_line, printable
from ..core.files import check_writable
from ..core.levels import Settings
from ..core.options import names_of, pick
from ..core.units import checked, one_of
from ..display.gl import window
from ..display.painter import SHARING_MODES
from ..display.view.view import View
from ..display.viewer import RECORDING, SETTINGS, VIEW
from ..display.widget import FosphorWidget
from ..engines.devices.choose import list_devices
from ..engines.engine import too_short
from ..pipeline.processor import is_device_fault
from ..sources.base import Options, Source
from ..sources.demo import DemoSource
from ..sources.opening import open_source
from ..triggers.watch import check_reach
from . import reports
from .arguments import FLAG_OF, parse
from .batch import OUTPUTS, numbered, run_batch
from .benchmark.report import run_benchmark
from .terminal import Signals, event_log, say, showing_log

_MODES = ("info", "list_devices", "benchmark")
_NEEDS = {
    "json": (*_MODES, "measure"),
    "duty_level_db": ("measure",),
    "pre_s": ("record",),
    "post_s": ("record",),
    "no_window": ("trigger", "record", *OUTPUTS),
}


def main(argv: Sequence[str] | None = None) -> int:
    # PyOpenGL asks for errors after every call, which costs more than the calls. A library could not turn that off.
    os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")
    signals = Signals()
    with signals.installed(), showing_log(say, logging.INFO):
        try:
            _run(parse(sys.argv[1:] if argv is None else argv), signals)
            if sys.stdout:
                sys.stdout.flush()
        except KeyboardInterrupt:
            signals.received = signals.received or signal.SIGINT
        except Exception as error:
            return _explain(error)
    return 128 + signals.received if signals.received else 0


def _explain(error: Exception) -> int:
    if isinstance(error, OSError):
        try:
            print(end="", flush=True)
        except OSError:  # or Python would fail to flush it again on its way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            say(f"{error.filename}: {first_line(error)}" if error.filename else first_line(error))
    elif isinstance(error, InputError | DeviceError):
        say(error)
        for note in getattr(error, "__notes__", ()):
            print(printable(note), file=sys.stderr)
    elif isinstance(error, MemoryError):
        say("out of memory; try a smaller --fft-size or --size")
    elif is_device_fault(error) or type(error).__module__.startswith("OpenGL"):
        say(f"the driver failed: {first_line(error)}")
    else:
        raise error
    return 2 if isinstance(error, InputError) else 1


def _check_combination(given: dict[str, Any]) -> None:
    chosen = [name for name in _MODES if name in given] + [name for name in OUTPUTS if name in given][:1]
    if len(chosen) > 1:
        raise InputError(f"{FLAG_OF[chosen[0]]} and {FLAG_OF[chosen[1]]} do not go together")
    for name, partners in _NEEDS.items():
        if name in given and not any(partner in given for partner in partners):
            raise InputError(
                f"{FLAG_OF[name]} needs {' or '.join(FLAG_OF.get(partner, 'a trigger') for partner in partners)}"
            )
    one_of("--gl-sharing", given.get("gl_sharing", "auto"), SHARING_MODES)
    checked("the speed", given.get("speed", 1), 1e-6, float("inf"))


def _run(given: dict[str, Any], signals: Signals) -> None:
    _check_combination(given)
    settings, view = Settings(**pick(given, SETTINGS)), View(**pick(given, VIEW))
    options = Options(**pick(given, names_of(Options)))
    if "list_devices" in given:
        reports.print_devices(
            list_devices(given.get("device")), "json" in given, "verbose" in given, not given.get("device")
        )
        return
    if "benchmark" in given:
        run_benchmark(given.get("device"), "json" in given, "verbose" in given)
        return
    windowless = any(name in given for name in (*OUTPUTS, "no_window"))
    if "events" in given and windowless and "trigger" not in given:
        raise InputError("--events needs a trigger, such as --trigger-level")
    for name in ("sample_rate", "center_hz"):
        if 0 < given.get(name, 0) < 1000 and given[name] != 1:
            say(f"{FLAG_OF[name]} {given[name]:g} is taken as Hz; for megahertz write {given[name]:g}M")
    with closing(_open(given, options)) as source:
        if windowless or "info" in given:
            source.identify()
        if "info" in given:
            reports.print_info(source.info, "json" in given)
            return
        _check_input(source, given, settings, windowless)
        with event_log(
            given.get("events", "-" if "no_window" in given and "record" not in given else None)
        ) as on_event:
            if windowless:
                run_batch(source, given, settings, view, on_event, signals)
            else:
                _run_window(source, given | {"on_event": on_event}, signals)


def _open(given: dict[str, Any], options: Options) -> Source:
    if "demo" in given:
        return DemoSource(options)
    if "input" not in given and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("no input; name a file, pipe samples in, or try --demo (see --help)")
    return open_source(given.get("input", "-"), options)


def _check_input(source: Source, given: dict[str, Any], settings: Settings, windowless: bool) -> None:
    info = source.info
    if info.samples is not None and info.samples < settings.fft_size:
        raise InputError(f"{info.name}: {too_short(info.samples, settings.fft_size)}")
    if "per_hz" in given and info.tuning.sample_rate is None and source.kind == "file":
        raise InputError("--per-hz needs the sample rate; give --rate")
    if "trigger" in given and (
        info.tuning.sample_rate or source.kind == "file" or (windowless and source.kind == "pipe")
    ):
        check_reach(given["trigger"], info.axes(settings.fft_size))
    paths = [
        numbered(given[name], n + 1)
        for name in ("png", "export")
        if name in given
        for n in range(len(info.tunings) or 1)
    ]
    paths += [Path(given["events"])] if given.get("events", "-") != "-" else []
    inputs = [*source.files, *filter(None, [given.get("trigger.mask")])]
    for number, path in enumerate(paths):
        check_writable(path)
        if any(_same(path, each) for each in inputs):
            raise InputError(f"{path}: is an input, and would be overwritten")
        if os.path.realpath(path) in map(os.path.realpath, paths[:number]):
            raise InputError(f"{path}: is named for two outputs")


def _same(output: Path, source: Any) -> bool:
    try:
        return os.path.samestat(output.stat(), os.stat(source))
    except OSError:
        return False


def _run_window(source: Source, given: dict[str, Any], signals: Signals) -> None:
    try:
        window.check_display()
    except window.NoDisplayError as error:
        raise DeviceError(f"{error}; --png FILE draws the input without one") from None
    names = (*SETTINGS, *VIEW, *RECORDING, "device", "gl_sharing", "trigger", "on_event", "speed")
    with FosphorWidget(source, loop="no_loop" not in given, paused=True, **pick(given, names)) as widget:
        instrument = widget._instrument
        instrument.plays_once_shown = True
        signals.stop = instrument.pipeline.stop
        with showing_log(lambda text: instrument.notify(text.removeprefix(f"{source.info.name}: ")), logging.WARNING):
            widget.show(*given.get("size", (1280, 800)))
