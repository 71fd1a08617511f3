"""Where pyFFTW has no wheel."""

import tomllib

import numpy as np
import oracle
import pytest
from packaging.requirements import Requirement
from support import ROOT, assert_same_totals, python

from fosphorpy import Analyzer, analyze
from fosphorpy.engines.host import fft


@pytest.mark.parametrize("size", [64, 1024, 65536])
@pytest.mark.parametrize("real", [False, True])
def test_numpys_transform_gives_the_same_numbers(monkeypatch, size, real):
    samples = oracle.scene(200_000)
    samples = samples.real.copy() if real else samples
    with_fftw = analyze(samples, fft_size=size, device="fftw")
    monkeypatch.setattr(fft, "find_fftw", lambda: None)
    with Analyzer(fft_size=size, device="fftw") as analyzer:
        for block in np.split(samples, [1, 70_001, 130_003]):
            analyzer.feed(block)
        summary = analyzer.summary()
    oracle.assert_agrees(summary, oracle.spectra_db(samples, size, size // 4))
    assert_same_totals(summary, analyze(samples, fft_size=size, device="fftw"))
    np.testing.assert_allclose(summary.mean_db, with_fftw.mean_db, atol=0.002)


def test_the_command_runs_and_names_what_it_uses():
    code = """
        import sys
        sys.modules["pyfftw"] = None
        from fosphorpy.cli.main import main
        assert main(["--demo", "--duration", "0.1", "--device", "fftw", "--measure", "433M:434M"]) == 0
    """
    assert "using numpy [fftw]" in python(code).stderr


@pytest.mark.parametrize(
    ("system", "machine", "release", "version", "has_wheel"),
    [
        ("linux", "x86_64", "6.1.0-19.20-amd64", "3.11", True),
        ("linux", "aarch64", "6.6.31+rpt-rpi-v8", "3.14", True),
        ("linux", "armv7l", "6.6.31+rpt-rpi-v7", "3.11", False),
        ("linux", "x86_64", "6.1.0", "3.15", False),
        ("win32", "AMD64", "11", "3.13", True),
        ("win32", "ARM64", "11", "3.13", False),
        ("darwin", "arm64", "23.0.0", "3.12", True),
        ("darwin", "arm64", "25.1.0", "3.12", True),
        ("darwin", "arm64", "22.6.0", "3.12", False),
        ("darwin", "x86_64", "22.6.0", "3.12", True),
        ("darwin", "x86_64", "21.6.0", "3.14", False),
        ("freebsd14", "amd64", "14.1-RELEASE", "3.11", False),
    ],
)
def test_it_is_asked_for_just_where_it_has_one(system, machine, release, version, has_wheel):
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    here = {"sys_platform": system, "platform_machine": machine, "platform_release": release, "python_version": version}
    assert any(each.marker.evaluate(here) for each in wanted if each.name == "pyfftw") == has_wheel
