"""The `fosphorpy` command. Each mode imports what it needs, so that --help and --info answer at once."""

import errno
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from ..core.errors import DeviceError, InputError, first_line, is_device_fault, printable
from ..core.logs import Warnings
from ..core.options import GROUP_OF, ROWS, Input, Options
from ..core.units import may_mean_megahertz
from .arguments import FLAG_OF, NO_INPUT, OUTPUTS, TABLES, parse
from .terminal import Signals, has_piped_input, print_message, printing_log, spell_out_unprintable

if TYPE_CHECKING:
    from ..sources.base import Source

log = logging.getLogger(__name__)
_MODES = ("info", "list_devices", "benchmark", "doctor")
_WINDOWLESS = ("png", "export", "measure", "peaks", "json", "every", "annotate", "no_window")
"""--channels alone labels its bands in the window."""
_NEEDS = {
    "json": (*_MODES, *TABLES),
    "duty_level_db": ("measure", "channels"),
    "every": OUTPUTS,
    "annotate": ("trigger",),
    "pre_s": ("record",),
    "post_s": ("record",),
    "record_band": ("record",),
    "no_window": ("trigger", "record", *OUTPUTS, "cut"),
}


def main(argv: Sequence[str] | None = None) -> int:
    # PyOpenGL asks for errors after every call, which costs more than the calls. A library could not turn that off.
    os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")
    spell_out_unprintable()
    signals, words = Signals(), sys.argv[1:] if argv is None else argv
    level = logging.DEBUG if "--verbose" in words else logging.INFO
    warned = Warnings()
    with signals.installed(), printing_log(level), warned.collected(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *where, **more: log.warning("%s", message)
        try:
            _run(parse(words), signals, warned)
            if sys.stdout:
                sys.stdout.flush()
        except KeyboardInterrupt:
            signals.received = signals.received or signal.SIGINT
        except Exception as error:
            if not isinstance(error.__cause__, KeyboardInterrupt):  # Python 3.11 wraps one that ends a class's making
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
    if "record_band" in given and "trigger.detect" not in given:
        raise InputError("--record-band needs --detect; for one fixed band, use --span")
    for name, partners in _NEEDS.items():
        if name in given and not any(partner in given for partner in partners):
            raise InputError(
                f"{FLAG_OF[name]} needs {' or '.join(FLAG_OF.get(partner, 'a trigger') for partner in partners)}"
            )


def _run(given: dict[str, Any], signals: Signals, warned: Warnings) -> None:
    _check_combination(given)
    options = Options().changed({name: value for name, value in given.items() if name in ROWS})
    spec, as_json, verbose = given.get("device"), "json" in given, "verbose" in given
    if "list_devices" in given:
        from ..engines.devices.choose import list_devices
        from .device_list import print_devices

        print_devices(list_devices(spec), as_json, verbose, not spec)
    elif "doctor" in given:
        from .doctor.report import run_doctor

        run_doctor(spec, as_json)
    elif "benchmark" in given:
        from .benchmark.report import run_benchmark

        run_benchmark(spec, as_json, verbose)
    else:
        _run_on_input(given, options, signals, warned)


def _run_on_input(given: dict[str, Any], options: Options, signals: Signals, warned: Warnings) -> None:
    windowless = any(name in given for name in _WINDOWLESS)
    if "events" in given and windowless and "trigger" not in given:
        raise InputError("--events needs a trigger, such as --trigger-level")
    for name in ("sample_rate", "center_hz"):
        if may_mean_megahertz(given.get(name, 0)):
            log.warning("%s %g is taken as Hz; for megahertz write %gM", FLAG_OF[name], given[name], given[name])
    if "info" in given:
        from .reports import print_info

        with closing(_open(given, options.input, windowless=True)) as source:
            source.survey()
            print_info(source.info, "json" in given)
    elif "cut" in given:
        from .batch import run_cut

        with closing(_open(given, options.input, windowless)) as source:
            run_cut(source, given, options, signals)
    elif _offers_a_start(given):
        from .head_start import head_start

        with head_start(given.get("device"), windowless):
            from .window import run_start_window

            run_start_window(given, options, signals)
    else:
        from .head_start import head_start

        with head_start(given.get("device"), windowless), closing(_open(given, options.input, windowless)) as source:
            from .analysis import run_analysis

            run_analysis(source, given, options, windowless, signals, warned)


def _offers_a_start(given: dict[str, Any]) -> bool:
    """Only where nothing says that an input has been forgotten."""
    of_the_look = all(
        GROUP_OF.get(name) in ("view", "settings", "devices") for name in given.keys() - {"size", "verbose"}
    )
    return of_the_look and "review" not in given and not has_piped_input()


def _open(given: dict[str, Any], options: Input, windowless: bool) -> "Source":
    """Without a window, it waits until a stream has said what it is."""
    from ..sources.opening import open_source
    from ..sources.recording import Player

    if "demo" in given:
        from ..sources.demo import DemoRecording

        return Player(DemoRecording(options))
    if "input" not in given and "review" in given:
        from ..display.view.review import first_recording

        return open_source(first_recording(given["review"]), options)
    if "input" not in given and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError(NO_INPUT)
    with ExitStack() as cleanup:
        source = cleanup.enter_context(closing(open_source(given.get("input", "-"), options)))
        if windowless:
            source.identify()
        cleanup.pop_all()
    return source
