"""The flags, and how they become keywords."""

import argparse
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..core import units
from ..core.errors import InputError, first_line
from ..core.frame import TRACES
from ..core.windows import WINDOWS, Window
from ..display.gl.offscreen import check_size
from ..display.painter import SHARING_MODES
from ..display.view.theme import THEMES
from ..sources import metadata
from ..triggers.trigger import Trigger

_EXAMPLES = """A real-time spectrum display for SDR.

examples:
  fosphorpy --demo
  fosphorpy capture.sigmf-meta
  rtl_sdr -f 433.92e6 -s 2.4e6 - | fosphorpy --format cu8 --rate 2.4M --freq 433.92M
  fosphorpy rtl_tcp://localhost --freq 433.92M --trigger-level -40 --record bursts
  fosphorpy capture.cfile --rate 2M --png capture.png --measure -100k:100k

In the window, ? shows the keys."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message.removeprefix("argument ") + " (see --help)" * message.startswith("unrecognized"))


def _typed(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _range(parse: Callable[[str], float]) -> Callable[[str], tuple[float, float]]:
    return lambda text: units.checked_range("the range", [parse(end) for end in units.parse_range(text)], math.inf)


def _whole(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text, re.ASCII):
        raise InputError(f"'{text}' is not a whole number")
    return int(text)


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text)):
        raise InputError(f"cannot read '{text}'; write it like 1280x800")
    check_size(int(match[1]), int(match[2]))
    return int(match[1]), int(match[2])


def _number(text: str) -> float:
    try:
        return float(text.removesuffix("x"))
    except ValueError:
        raise InputError(f"'{text}' is not a number") from None


def _window(text: str) -> Window:
    if not text.startswith("@"):
        return text.lower()
    try:
        return tuple(map(_number, metadata.text(metadata.read_small(Path(text[1:]))).split()))
    except OSError as error:
        raise InputError(f"{text[1:]}: {first_line(error)}") from error


_hz, _db, _seconds = units.parse_hz, units.parse_db, units.parse_seconds
_FLAGS: dict[str, list[tuple[str, str, Any, str, str]]] = {
    # flags, keyword, parser (None for a switch), the value's name, help
    "input": [
        ("-i --input", "input", str, "INPUT", "the same as INPUT"),
        ("--demo", "demo", None, "", "a generated band"),
        ("--format", "format", str, "TYPE", "cf32, cs16, cs8, cu8, rf32, cs16_be ..., or SigMF's names"),
        ("--rate", "sample_rate", _hz, "RATE", "sample rate, such as 2.4M"),
        ("--freq", "center_hz", _hz, "HZ", "centre frequency, such as 433.92M"),
        ("--gain", "gain_db", _db, "DB", "a radio's gain (automatic)"),
        ("--full-scale", "full_scale", _number, "N", "the value that is 0 dBFS, such as 2048"),
        ("--swap-iq", "swap_iq", None, "", "Q comes before I"),
        ("--remove-dc", "remove_dc", None, "", "subtract the mean"),
        ("--channel", "channel", _whole, "N", "which of a recording's channels (0)"),
        ("--start", "start", str, "TIME", "where to start: 1.5s, or 48000samples"),
        ("--duration", "duration", str, "TIME", "how much to take"),
        (
            "--speed",
            "speed",
            lambda text: math.inf if text == "max" else _number(text),
            "X",
            "playback speed, or max (1)",
        ),
        ("--no-loop", "no_loop", None, "", "play a file once"),
    ],
    "analysis": [
        ("--fft-size", "fft_size", _whole, "N", "a power of two, 64 to 65536 (1024)"),
        ("--window", "window", _window, "NAME", ", ".join(WINDOWS) + "[:BETA], or @FILE"),
        ("--overlap", "overlap", units.parse_share, "SHARE", "0 to 0.99 (0.75)"),
        ("--device", "device", str, "SPEC", "0:1, gpu, nvidia, fftw ...; wins over FOSPHOR_CL_DEV"),
        ("--gl-sharing", "gl_sharing", str, "MODE", ", ".join(SHARING_MODES)),
    ],
    "display": [
        ("--ref-level", "ref_level_db", _db, "DB", "the top of the range (automatic)"),
        ("--db-per-div", "db_per_div", _db, "DB", "a tenth of the range (automatic)"),
        ("--level-offset", "level_offset_db", _db, "DB", "add this to dBFS, for dBm"),
        ("--per-hz", "per_hz", None, "", "levels per Hz"),
        ("--persistence", "persistence_s", _seconds, "TIME", "decay time, or inf (0.5s)"),
        ("--hold-decay", "hold_decay_db_s", _db, "DB", "dB a second that the max hold sinks (0)"),
        ("--waterfall-span", "waterfall_span_s", _seconds, "TIME", "1ms to 24h (5s)"),
        ("--waterfall-mode", "waterfall_mode", str, "MODE", "max, mean"),
        (
            "--traces",
            "traces",
            lambda text: tuple(filter(None, text.split(","))),
            "LIST",
            ",".join(TRACES[:-1]) + " (live,max)",
        ),
        ("--colormap", "colormap", str, "NAME", ", ".join(THEMES)),
        ("--size", "size", _size, "WxH", "of the window or PNG (1280x800)"),
        ("--ui-scale", "ui_scale", _number, "X", "size of text and lines (the display's)"),
    ],
    "output, with no window": [
        ("--png", "png", str, "FILE", "a picture of the whole input"),
        ("--export", "export", str, "FILE", "all totals as .npz, or the traces as .csv"),
        ("--measure", "measure", _range(_hz), "LOW:HIGH", "print a band's power, width, SNR and duty cycle"),
        ("--duty-level", "duty_level_db", _db, "DB", "the level for that duty cycle (halfway up)"),
        ("--no-window", "no_window", None, "", "only trigger and record"),
    ],
    "triggers": [
        ("--trigger-level", "trigger.level_db", _db, "DB", "fire above a level"),
        ("--trigger-mask", "trigger.mask", str, "FILE", "fire above a mask: a CSV of Hz and dB"),
        ("--trigger-learn", "trigger.margin_db", _db, "DB", "learn a mask this far above the max hold"),
        ("--learn-time", "trigger.learn_s", _seconds, "TIME", "how long to learn (1s)"),
        (
            "--trigger-density",
            "trigger.density",
            units.parse_share,
            "SHARE",
            "fire when this share of hits is in a box",
        ),
        ("--trigger-levels", "trigger.levels_db", _range(_db), "LOW:HIGH", "the box's levels"),
        ("--dwell", "trigger.dwell_s", _seconds, "TIME", "the time that density is taken over (10ms)"),
        ("--trigger-band", "trigger.band", _range(_hz), "LOW:HIGH", "look only here"),
        ("--min-duration", "trigger.min_duration_s", _seconds, "TIME", "ignore shorter events"),
        ("--holdoff", "trigger.holdoff_s", _seconds, "TIME", "rest after each event"),
        ("--single", "trigger.single", None, "", "fire once; a window freezes"),
        ("--events", "events", str, "FILE", "append a JSON line for each event; - for stdout"),
        ("--record", "record", str, "DIR", "save each event as SigMF"),
        ("--pre", "pre_s", _seconds, "TIME", "record this much before (10ms)"),
        ("--post", "post_s", _seconds, "TIME", "and this much after (50ms)"),
        ("--record-limit", "record_limit", units.parse_bytes, "BYTES", "record no more than this, such as 2G"),
    ],
    "information": [
        ("--info", "info", None, "", "what the input is, and how that is known"),
        ("--list-devices", "list_devices", None, "", "every device and its score"),
        ("--benchmark", "benchmark", None, "", "measure the chosen device"),
        ("--json", "json", None, "", "print those, or --measure, as JSON"),
        ("--verbose", "verbose", None, "", "list traits too; benchmark every size"),
    ],
}
FLAG_OF = {keyword: flags.split()[-1] for group in _FLAGS.values() for flags, keyword, *_ in group}


def make_parser() -> argparse.ArgumentParser:
    # No abbreviations: each would be one more name that later versions must keep.
    parser = _Parser(
        "fosphorpy",
        "%(prog)s [INPUT] [options]",
        _EXAMPLES,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=30),
        argument_default=argparse.SUPPRESS,
        add_help=False,
        allow_abbrev=False,
    )
    for title, flags in _FLAGS.items():
        group = parser.add_argument_group(title)
        if title == "input":
            group.add_argument(
                "source",
                nargs="?",
                metavar="INPUT",
                help="a file, - for stdin, or a rtl_tcp://, soapy://, zmq://, udp:// or tcp:// URL",
            )
        for names, keyword, parse, value, words in flags:
            how: dict[str, Any] = {"type": _typed(parse), "metavar": value} if parse else {"action": "store_true"}
            group.add_argument(*names.split(), dest=keyword, help=words, **how)
    group.add_argument("--version", action="version", version=f"fosphorpy {__version__}", help="print the version")
    group.add_argument("-h", "--help", action="help", help="print this")
    return parser


def parse(argv: Sequence[str]) -> dict[str, Any]:
    """Only the keywords that were given."""
    joined: list[str] = []
    for word in argv:
        # argparse would take "-100k:100k" for a flag.
        if joined and joined[-1] in FLAG_OF.values() and re.match(r"-\.?\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    given = vars(make_parser().parse_args(joined))
    if sum(name in given for name in ("source", "input", "demo")) > 1:
        raise InputError("give one input: a name, --input or --demo")
    if "source" in given:
        given["input"] = given.pop("source")
    if trigger := {
        name.removeprefix("trigger."): value for name, value in given.items() if name.startswith("trigger.")
    }:
        if sum(name in trigger for name in ("level_db", "mask", "margin_db", "density")) != 1:
            raise InputError(
                "a trigger needs exactly one of --trigger-level, --trigger-mask, --trigger-learn and --trigger-density"
            )
        if ("density" in trigger) != ("levels_db" in trigger):
            raise InputError("--trigger-density and --trigger-levels go together")
        given["trigger"] = Trigger(**trigger)
    return given
