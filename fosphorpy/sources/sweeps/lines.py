"""What a line looks like: a tool's message, or a row, however badly it is spelled."""

import math
import re

from .dialects import MAX_LEVEL_DB, ROUNDING_HZ
from .spelling import NoRowError, cells_of, head_numbers, level_of, scientific_unit

OWN_MESSAGE = re.compile(
    r"call hackrf_|hackrf_\w+\(\) |Sweeping from \d|Stop with Ctrl-C|\d+ total sweeps completed|Total sweeps: "
    r"|Number of frequency hops: |Dongle bandwidth: |Downsampling by: |Cropping by: |(Total|Logged) FFT bins: "
    r"|FFT bin size: |Reporting every \d|(INFO: )?Using device[ :]|Found \d+ device|Tuner (gain|error) set to "
)
_CHATTER = re.compile(
    r"\[?(INFO|WARNING|DEBUG|ERROR|R82XX)[]:]|Buffer size: |\d+:  |Found .{1,40} tuner|Exact sample rate|exit$"
    r"|(De|Reat)tached kernel driver|(Dis|En)abled direct sampling|Caught signal|Signal caught|Exiting|User cancel"
    r"|No supported devices|Couldn't transfer"
)
"""What the tools and their drivers print, but other programs might too."""
_STAMP = re.compile(r"\d\d?:\d\d|\d[-./]\d\d?[-./]\d|\d[- ][A-Za-z]{3}[- ]\d")
_MIN_SPAN_HZ = 1000
_MAX_STAMP_CELLS = 3


def is_message(line: str) -> bool:
    return bool(OWN_MESSAGE.match(line.strip()) or _CHATTER.match(line.strip()))


def begins_row(line: str, is_whole: bool = True) -> bool:
    """Whether two edges, a step and a count that suit one another come after a stamp, or after what is left of one."""
    cells = cells_of(line)
    for at in range(min(_MAX_STAMP_CELLS + 1, len(cells) - 4)):
        try:
            low, high, step, count = head_numbers(cells[at : at + 24])
        except NoRowError:
            continue
        has_stamp = any(_STAMP.search(cell) for cell in cells[:at])
        has_count = count >= 0 and not count % 1
        if step <= 0 or not (has_count or (has_stamp and low >= 1e6)) or not _may_be_level(cells[at + 4], has_stamp):
            continue
        if has_stamp and 1e6 <= low <= high and scientific_unit(cells[at + 1]):
            return True
        bins, values = (high - low) / step, len(cells) - at - 4
        if high - low < _MIN_SPAN_HZ or not 0.99 < bins < 1e9:
            continue
        has_its_values = is_whole and -0.5 < values - bins < 3.5
        has_whole_bins = abs(bins - round(bins)) * step <= 2 + bins * ROUNDING_HZ
        if has_stamp and (has_whole_bins or (has_its_values and high >= 1e6)):
            return True
        if high >= 1e6 and has_whole_bins and (has_its_values or (not is_whole and 100 < values < bins + 3.5)):
            return True
    return False


def _may_be_level(cell: str, has_stamp: bool) -> bool:
    """After a stamp, one in a spelling that is not read counts too, so that the reader can say what is wrong."""
    try:
        return not MAX_LEVEL_DB < abs(level_of(cell)) < math.inf
    except NoRowError:
        return has_stamp
