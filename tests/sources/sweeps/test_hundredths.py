"""The quick way to read levels gives what Python's float does, or gives way."""

import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fosphorpy.sources.sweeps.hundredths import two_decimal_levels


def test_every_level_reads_as_float_reads_it():
    cells = [f"{' ' * (number % 2)}{number / 100:.2f}" for number in range(-99_999, 100_001)][:-2]
    rows = [",".join(cells[start : start + 2]) for start in range(0, len(cells), 2)]
    np.testing.assert_array_equal(two_decimal_levels(rows, 2).ravel(), np.array([float(cell) for cell in cells], "f4"))


@settings(max_examples=300)
@given(st.integers(0, 33), st.integers(0, 2), st.text("0189.,- eé/:", max_size=2))
def test_damage_is_never_read(at, lost, added):
    whole = " -71.38, -7.05, 14.00\n-101.20,0.00"
    rows = (whole[:at] + added + whole[at + lost :] + ", 1.00").split("\n")
    is_sound = all(re.fullmatch(r"( ?-?\d{1,3}\.\d\d,){3}", row + ",") for row in rows)
    levels = two_decimal_levels(rows, 3)
    assert (levels is not None) == is_sound
    assert not is_sound or levels.tolist() == [[np.float32(cell) for cell in row.split(",")] for row in rows]
