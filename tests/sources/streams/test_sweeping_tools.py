"""Debian's real hackrf_sweep and rtl_power, piped straight in, over libraries that hear one tone."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from support import cli, require

from fosphorpy import Summary


def piped(command, library, folder):
    """The export of a tool's output, with its messages mixed in if it is text; and what was said about that."""
    require(shutil.which(command[0]), f"{command[0]} is not installed")
    errors = subprocess.DEVNULL if "-B" in command else subprocess.STDOUT
    with subprocess.Popen(command, env=os.environ | library, stdout=subprocess.PIPE, stderr=errors) as tool:
        result = cli("--export", folder / "x.npz", "--device", "fftw", stdin=tool.stdout)
    assert result.returncode == 0, result.stderr
    return Summary.load(folder / "x.npz"), result.stderr


@pytest.mark.parametrize("form", [[], ["-B"]], ids=["text", "binary"])
def test_hackrf_sweep(fake_hackrf, tmp_path, form):
    command = ["hackrf_sweep", "-f", "2400:2480", "-f", "430:450", "-w", "100000", "-N", "40", *form]
    summary, said = piped(command, fake_hackrf, tmp_path)
    step = 20e6 / 204
    wanted = np.concatenate([low + (np.arange(bins) + 0.5) * step for low, bins in ((430e6, 204), (2400e6, 816))])
    np.testing.assert_allclose(summary.frequency_hz, wanted, atol=1e-3, rtol=0)
    assert summary.spectra in (39, 40) if not form else summary.spectra == 40  # a message may spoil the last row
    assert summary.hits.sum(axis=0).min() >= 37 and ("skipped" in said) == (not form)
    # A quarter of full scale is -12 dB, and the tool's Hann window takes 6 more.
    assert summary.peak(trace="mean") == (pytest.approx(2442.5e6, abs=1), pytest.approx(-18.1, abs=0.1))


@pytest.mark.parametrize(
    ("options", "bins"), [("430M:440M:10k", 1024), ("430M:440M:10k -c 0.2", 1030), ("430M:440M:1M", 10)]
)
def test_rtl_power(fake_dongle, tmp_path, options, bins):
    summary, said = piped(["rtl_power", "-f", *options.split(), "-i", "1", "-1", "-"], fake_dongle, tmp_path)
    assert (summary.spectra, len(summary.frequency_hz), "skipped" in said) == (1, bins, True)
    assert summary.frequency_hz[[0, -1]] == pytest.approx([430e6, 440e6], abs=1.01 * summary.rbw_hz)
    if bins > 10:  # with no FFT, a hop is no narrower than the dongle's filter
        assert summary.peak()[0] == pytest.approx(434.22e6, abs=summary.rbw_hz / 2)
