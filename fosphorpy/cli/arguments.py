"""The flags, and how they become keywords."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ..core import __version__
from ..core.errors import InputError
from ..core.options import ROWS, Devices, Events, Input, Playback, Settings, View
from ..core.peaks import MAX_PEAKS
from ..core.table import Flag, rows_of
from ..core.units import check_picture_size, parse_db, parse_hz, parse_samples, parse_whole, range_parser
from ..triggers.trigger import Trigger

TABLES = ("measure", "peaks", "channels")
OUTPUTS = ("png", "export", *TABLES)
_REPEATABLE = ("measure",)
NO_INPUT = "no input; name a file, pipe samples in, or try --demo (see --help)"
USUAL_SIZE = 1280, 800
_EXAMPLES = """A real-time spectrum display for SDR.

examples:
  fosphorpy --demo
  fosphorpy capture.sigmf-meta
  rtl_sdr -f 433.92e6 -s 2.4e6 - | fosphorpy --format cu8 --rate 2.4M --freq 433.92M
  hackrf_sweep -f 2400:2500 -w 100000 | fosphorpy
  fosphorpy rtl_tcp://localhost --freq 433.92M --trigger-level -40 --record bursts
  fosphorpy capture.sigmf-meta --detect --merge-gap 10ms --no-window
  fosphorpy capture.cfile --rate 2M --png capture.png --measure -100k:100k
  fosphorpy capture.sigmf-meta --peaks 10 --channels plan.csv
  fosphorpy rtl_tcp://localhost --freq 433.92M --every 10min --export band.npz --png band.png
  fosphorpy capture.cu8 --start 1.5s --duration 20ms --span 433.9M:434M --cut burst.sigmf-meta

In the window, Menu offers every action with its key."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        hint = " (see --help)" if message.startswith("unrecognized") else ""
        raise InputError(message.removeprefix("argument ") + hint)


def _typed(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text)):
        raise InputError(f"cannot read '{text}'; write it like 1280x800")
    check_picture_size(int(match[1]), int(match[2]))
    return int(match[1]), int(match[2])


def _peak_count(text: str) -> int:
    if not 1 <= (count := parse_whole(text)) <= MAX_PEAKS:
        raise InputError(f"takes a number from 1 to {MAX_PEAKS}, not {count}")
    return count


def _length(text: str) -> str:
    """It stays text until the sample rate is known."""
    parse_samples(text, 1.0)
    return text


def _flags_of(*groups: type, prefix: str = "") -> dict[str, Flag]:
    return {prefix + name: row.flag for group in groups for name, row in rows_of(group).items() if row.flag}


_SECTIONS = {
    # The options' own flags, and those that have no keyword.
    "input": {"input": Flag("-i --input INPUT", "the same as INPUT"), "demo": Flag("--demo", "a generated band")}
    | _flags_of(Input, Playback),
    "analysis": _flags_of(Settings, Devices),
    "display": _flags_of(View) | {"size": Flag("--size WxH", "of the window or PNG (1280x800)", _size)},
    "output, with no window": {
        "png": Flag("--png FILE", "a picture of the whole input"),
        "export": Flag("--export FILE", "all totals as .npz, or the traces as .csv"),
        "measure": Flag(
            "--measure LOW:HIGH", "print a band's power, width, SNR, duty; repeatable", range_parser(parse_hz)
        ),
        "peaks": Flag("--peaks N", "print the N strongest distinct peaks, with dBc", _peak_count),
        "duty_level_db": Flag("--duty-level DB", "the level for a duty cycle (halfway up)", parse_db),
        "every": Flag("--every TIME", "give all these outputs for each interval", _length),
        "cut": Flag("--cut FILE", "save --start, --duration, --span as SigMF, WAV, raw"),
        "annotate": Flag("--annotate FILE", "add the events to a .sigmf-meta, as annotations"),
        "no_window": Flag("--no-window", "only trigger and record"),
    },
    "triggers": _flags_of(Trigger, prefix="trigger.")
    | {"events": Flag("--events FILE", "append a JSON line for each event; - for stdout")}
    | _flags_of(Events),
    "information": {
        "info": Flag("--info", "what the input is, and how that is known"),
        "list_devices": Flag("--list-devices", "every device and its score"),
        "benchmark": Flag("--benchmark", "measure the chosen device"),
        "doctor": Flag("--doctor", "check OpenCL, OpenGL and the optional packages"),
        "json": Flag("--json", "print those, or any table, as JSON"),
        "verbose": Flag("--verbose", "drivers' own words, traits, or a longer benchmark"),
    },
}
FLAG_OF = {name: flag.names[-1] for section in _SECTIONS.values() for name, flag in section.items()}


def make_parser() -> argparse.ArgumentParser:
    # No abbreviations: each would be one more name that later versions must keep.
    parser = _Parser(
        "fosphorpy",
        "%(prog)s [INPUT] [options]",
        _EXAMPLES,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=30, width=200),
        argument_default=argparse.SUPPRESS,
        add_help=False,
        allow_abbrev=False,
    )
    for title, flags in _SECTIONS.items():
        group = parser.add_argument_group(title)
        if title == "input":
            kinds = "a file, -, or a rtl_tcp, soapy, zmq, udp or tcp URL"
            group.add_argument("source", nargs="?", metavar="INPUT", help=kinds)
        for name, flag in flags.items():
            how: dict[str, Any] = {"type": _typed(flag.parse), "metavar": flag.usage.split()[-1]}
            if how["metavar"] in flag.names:
                how = {"action": "store_false" if name in ROWS and ROWS[name].default else "store_true"}
            if name in _REPEATABLE:
                how["action"] = "append"
            group.add_argument(*flag.names, dest=name, help=flag.help, **how)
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
        if sum(name in trigger for name in ("detect", "level_db", "mask", "margin_db", "density")) != 1:
            kinds = "--detect, --trigger-level, --trigger-mask, --trigger-learn and --trigger-density"
            raise InputError(f"a trigger needs exactly one of {kinds}")
        if ("density" in trigger) != ("levels_db" in trigger):
            raise InputError("--trigger-density and --trigger-levels go together")
        given["trigger"] = Trigger(**trigger)
    return given
