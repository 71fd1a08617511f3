"""--doctor. tests/engines/devices has it with a bad driver."""

import getpass
import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import cli

from fosphorpy.cli.doctor import advice, checks, report


def test_it_checks_everything_and_names_no_user(screen, opencl, tmp_path):
    (tmp_path / "zmq.py").write_text("raise OSError('/home/marconi/lib/libzmq.so is not where Marconi_G put it')")
    env = screen | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{screen.get('PYTHONPATH', '')}", "LOGNAME": "Marconi"}
    result = cli("--doctor", env=env | {"FOSPHOR_NOTE": str(Path.home() / "x")})
    found = dict(re.findall(r"^(\w.*?) +(ok|absent|FAILED)\b", result.stdout, re.MULTILINE))
    for name in (f"OpenCL {opencl.id}", "engine", "OpenGL picture", "OpenGL window", "pyFFTW", "Qt"):
        assert found[name] == "ok", result.stdout
    assert (result.returncode, found["pyzmq"], "pip install pyzmq" in result.stdout) == (0, "FAILED", True)
    assert {"SoapySDR", "GNU Radio"} < set(found) and any(name.startswith("GL sharing") for name in found)
    assert "/home/USER/lib/libzmq.so is not where USER_G put it" in result.stdout
    assert f"FOSPHOR_NOTE=~{os.sep}x" in result.stdout


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (r"C:\USERS\JOHNSM~1\AppData\x.cl:3", r"C:\USERS\USER\AppData\x.cl:3"),
        (r"'C:\\Users\\John Smith\\a.dll'", r"'C:\\Users\\USER\\a.dll'"),
        ("/srv/pi/pocl: a pipe on a Raspberry Pi", "/srv/USER/pocl: a pipe on a Raspberry Pi"),
        (r"d:\PI\sdr, /tmp/pi2/x and /tmp/pipes", r"d:\USER\sdr, /tmp/USER/x and /tmp/pipes"),
        ("/home/bob is full", "/home/USER is full"),
        ("/data/margaret.hami\N{HORIZONTAL ELLIPSIS}", "/data/\N{HORIZONTAL ELLIPSIS}"),
    ],
)
def test_names_are_taken_out_however_they_are_spelt(monkeypatch, text, wanted):
    monkeypatch.setattr(getpass, "getuser", lambda: "pi")
    assert report.anonymous(text) == wanted


@pytest.mark.parametrize(
    ("system", "release", "makers", "words"),
    [
        ("linux", {"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, ["Intel"], "sudo apt install intel-opencl-icd"),
        ("linux", {"ID": "fedora"}, ["AMD"], "sudo dnf install mesa-libOpenCL, and set RUSTICL_ENABLE=radeonsi"),
        ("linux", {"ID": "manjaro", "ID_LIKE": "arch"}, [], "sudo pacman -S pocl"),
        ("linux", {"ID": "nixos"}, [], "install PoCL"),
        ("win32", {}, [], "graphics driver from Intel, AMD or NVIDIA"),
        ("darwin", {}, [], "update macOS"),
    ],
)
def test_the_advice_is_for_this_system(monkeypatch, system, release, makers, words):
    monkeypatch.setattr(advice, "distribution", lambda: release)
    monkeypatch.setattr(advice, "gpu_makers", lambda: makers)
    monkeypatch.setattr(checks, "try_loading", lambda: {"error": None, "vendors": []})
    monkeypatch.setattr(checks, "icd_files", list)
    monkeypatch.setattr(advice, "sys", SimpleNamespace(platform=system))
    (check,) = checks.Checks()._opencl()
    assert (check.status, words in check.advice) == ("absent", True)
