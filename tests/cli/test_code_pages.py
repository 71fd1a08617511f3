"""Names and text beyond ASCII, on a terminal or in a locale that lacks them."""

import json

import numpy as np
import oracle
import pytest
import support
import systems
from PIL import Image
from support import cli

from fosphorpy import Summary, read

NAME = "\N{CYRILLIC SMALL LETTER E}\N{CYRILLIC SMALL LETTER EF}\N{CYRILLIC SMALL LETTER I} \N{MICRO SIGN} \u96fb\u6ce2"


@pytest.mark.parametrize(("code_page", "micro"), [("cp1252", "\N{MICRO SIGN}"), ("cp866", r"\xb5"), ("ascii", r"\xb5")])
def test_what_a_code_page_lacks_is_spelt_out(tmp_path, code_page, micro):
    oracle.scene(2000).tofile(path := tmp_path / f"{NAME}.cf32")
    env = support.HEADLESS | {"PYTHONIOENCODING": code_page}
    result = cli(path, "--rate", "10M", "--info", env=env)
    assert (result.returncode, f"200 {micro}s" in result.stdout, r"\u96fb" in result.stdout) == (0, True, True)
    assert cli("--help", env=env).returncode == 0
    assert json.loads(cli(path, "--measure", "0:0.2", "--json", "--device", "fftw", env=env).stdout)["low_hz"] == 0


def test_every_output_and_the_cache_may_have_such_a_name(tmp_path):
    (folder := tmp_path / NAME).mkdir()
    samples = support.burst()
    samples.view(np.uint8)[[0, 4, 5, 8]] = 0x1A, 0x0D, 0x0A, 0x0A  # what a read in text mode would stop at or change
    (folder / f"{NAME}.csv").write_text("-5e5,-30\n5e5,-30\n")
    outputs = {"--png": "png", "--export": "npz", "--events": "jsonl", "--record": "d", "--trigger-mask": "csv"}
    job = [word for flag, suffix in outputs.items() for word in (flag, folder / f"{NAME}.{suffix}")]
    env = support.HEADLESS | {"PYTHONIOENCODING": "cp1252"} | systems.with_cache_in(folder)
    env.setdefault("POCL_CACHE_DIR", str(support.CACHE / "pocl" / "kcache"))
    assert cli("--rate", "1M", "--pre", "1s", *job, input=samples.tobytes(), env=env).returncode == 0
    oracle.assert_agrees(Summary.load(folder / f"{NAME}.npz"), oracle.spectra_db(samples))
    assert Image.open(folder / f"{NAME}.png").size == (1280, 800)
    assert json.loads((folder / f"{NAME}.jsonl").read_bytes())["peak_hz"] == 250e3
    (recording,) = folder.glob("*/*-meta")
    cut = folder / f"{NAME}.sigmf-meta"
    assert cli(recording, "--cut", cut, env=env).returncode == 0
    np.testing.assert_array_equal(read(cut).values, samples)
