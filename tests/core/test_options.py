"""Flags, keywords and types all follow from the one table."""

import runpy
import subprocess
import sys

from support import ROOT

from fosphorpy.cli.arguments import FLAG_OF, parse
from fosphorpy.core.options import ROWS


def test_the_typed_keywords_are_up_to_date():
    script = runpy.run_path(ROOT / "scripts" / "write-keywords")
    assert script["TARGET"].read_text("utf-8") == script["source"](), "run scripts/write-keywords"


def test_every_row_with_a_flag_reaches_the_command_line():
    assert {name for name, row in ROWS.items() if row.flag} <= set(FLAG_OF)
    assert parse(["--no-loop", "--swap-iq", "--rate", "2M"]) == {"loop": False, "swap_iq": True, "sample_rate": 2e6}


def test_mypy_takes_right_keywords_and_rejects_wrong_ones(tmp_path):
    right = [
        "import numpy, fosphorpy, fosphorpy.qt",
        "widget = fosphorpy.FosphorWidget(fft_size=64, record='.', traces=['max'], window=numpy.ones(64))",
        "widget.configure(center_hz=1, trigger=None, channels=[(1, 2, 'a')], on_click=print)",
        "fosphorpy.analyze('x', start='1s', overlap=0)",
    ]
    wrong = [
        "fosphorpy.FosphorWidget(fftsize=64)",
        "widget.configure(centre_hz=1)",
        "widget.configure(record='.')",
        "widget.configure(fft_size='64')",
        "widget.center_hz = 1",
        "fosphorpy.analyze('x', colormap='grey')",
        "fosphorpy.Analyzer(start=1)",
        "fosphorpy.qt.QFosphorWidget(samplerate=1)",
    ]
    (tmp_path / "program.py").write_text("\n".join(right + wrong))
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    refused = {int(line.partition(": error:")[0].rpartition(":")[2]) for line in lines if ": error:" in line}
    assert refused == set(range(len(right) + 1, len(right + wrong) + 1)), lines
