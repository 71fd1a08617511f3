"""Damaging an input. It must then give samples that agree with its own description, or an InputError."""

import io
import json
import logging
import math
import random
import re
import struct
import warnings
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from typing import NamedTuple
from unittest import mock

import numpy as np
import support

from fosphorpy import InputError
from fosphorpy.cli.reports import print_info
from fosphorpy.core.options import Input

NUMBERS = [
    "0",
    "-1",
    "1",
    "2",
    "4097",
    "0.5",
    "1e-320",
    "1e308",
    "1e999",
    "nan",
    "NaN",
    "-Infinity",
    "9" * 19,
    "9" * 5000,
]
WORDS = [
    "",
    "null",
    "true",
    "[]",
    "{}",
    "[[]]",
    "[{}]",
    '""',
    '"../x"',
    '"\\ud800"',
    '"\\n\\u001b"',
    "\0",
    "\n",
    "²",
    "٣",
]
EDGES = [0, 1, 2, 7, 8, 12, 24, 127, 128, 255, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1, 2**62, 2**63, 2**64 - 1]
FLOATS = [math.nan, math.inf, -math.inf, -1.0, 1e-320, 1e308, 0.0]
VALUE = rb'-?\d[\d.eE+]*|(?<=: )"[^"]*"|(?<=[>:=])\w[\w .-]*|\[.*?\]'
MOST_BLOCKS, MOST_BYTES = 2000, 256 << 10


class Target(NamedTuple):
    parts: list[bytes]
    """Packets or records, so that they also get lost, doubled and swapped."""
    open: Callable[[list[bytes], Input], np.ndarray | None]
    """Gives the samples, if it is something that has any."""
    is_file: bool = False


def damaged_part(rng, part):
    at = rng.randrange(min(len(part), rng.choice([32, 128, 600, len(part)])) or 1)
    way, new = 5 if part.isascii() and rng.random() < 0.7 else rng.randrange(8), b""
    if way == 0:
        new = bytes([(part[at] if part else 0) ^ 1 << rng.randrange(8)])
    elif way == 1:
        new = rng.randbytes(rng.randint(1, 8))
    elif way in (2, 3):
        width = rng.choice([1, 2, 4, 8])
        new = (rng.choice(EDGES) % 256**width).to_bytes(width, rng.choice(["little", "big"]))
        at -= at % width if way == 2 else 0
    elif way == 4:
        new, at = struct.pack(rng.choice("<>") + "d", rng.choice(FLOATS)), at - at % 4
    elif way in (5, 6) and (values := list(re.finditer(VALUE, part))):
        value = rng.choice(values)
        return part[: value.start()] + rng.choice(NUMBERS + WORDS).encode() + part[value.end() :]
    else:
        count = rng.choice([1, 4, 16, 100, len(part)])
        return part[:at] + part[at : at + count] * rng.choice([0, 0, 2, 30]) + part[at + count :]
    return part[:at] + new + part[at + len(new) :]


def damaged(rng, parts):
    parts = list(parts)
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        one, other = rng.randrange(len(parts)), rng.randrange(len(parts))
        if one == other or rng.random() < 0.7:
            parts[one] = damaged_part(rng, parts[one])[:MOST_BYTES]
        else:
            parts[one : one + 1] = rng.choice([[], [parts[one]] * 2, [parts[other], parts[one]]])
    return parts


def checked_samples(source):
    """All that it gives, with its description put to the uses that the program has for it."""
    with closing(source):
        source.identify()
        with redirect_stdout(text := io.StringIO()):
            print_info(source.info, as_json=True)
            described = json.loads(text.getvalue(), parse_constant=lambda word: 1 / 0)
            print_info(source.info, as_json=False)
        blocks = []
        while len(blocks) < MOST_BLOCKS and (block := source.read(np.empty(1 << 16, np.uint8))) is not None:
            rate, center = block.tuning.sample_rate, block.tuning.center_hz
            assert (rate is None or 0 < rate < math.inf) and math.isfinite(center or 0), block.tuning
            assert 0 <= block.dropped < 2**63 and math.isfinite(block.time or 0), block
            assert not blocks or block.position >= blocks[-1].stop, "samples go backwards"
            blocks.append(block)
        count = sum(block.samples for block in blocks)
        is_exact = source.kind == "file" and source.recording.seekable and len(blocks) < MOST_BLOCKS
        assert not is_exact or count == described["samples"], "the count is not what it said"
        return np.concatenate([support.decoded(block) for block in blocks] or [[]])


OPTIONS = [Input()] * 6 + [Input(format="cs16"), Input(format="rf32"), Input(recording=1), Input(start="9samples")]


class WordingOnly(logging.Handler):
    def emit(self, record):
        record.getMessage()


def try_once(target, seed):
    """Whether it opened. Anything but an InputError is a failure, and so is a warning from Python."""
    rng = random.Random(seed)
    quiet = mock.patch.multiple(logging.getLogger("fosphorpy"), propagate=False, handlers=[WordingOnly()])
    with warnings.catch_warnings(), quiet:
        warnings.simplefilter("error")
        try:
            if target.is_file and rng.random() < 0.1:
                whole = b"".join(target.parts)
                samples = target.open([whole[: rng.randrange(len(whole))]], Input())
                np.testing.assert_array_equal(samples, target.open([whole], Input())[: len(samples)], "once cut off")
            else:
                target.open(damaged(rng, target.parts), rng.choice(OPTIONS))
        except InputError:
            return False
    return True
