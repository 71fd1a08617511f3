"""The command on sweeps."""

import json
import signal
import subprocess

import numpy as np
import pytest
import sweep_logs as logs
from PIL import Image
from support import COMMAND, HEADLESS, cli
from systems import LINUX, skip_unless

from fosphorpy import InputError, Summary, analyze, cut, read
from fosphorpy.cli.main import main

HZ = logs.rtl_centers()


@pytest.fixture
def log(tmp_path, monkeypatch):
    """A burst in the sweeps at 30 s and 40 s; a pause from 60 s to 180 s; and from 240 s, another range."""
    monkeypatch.chdir(tmp_path)
    levels = logs.noise(6, 32)
    levels[3:5, 5] = -10
    runs = (levels, 88_000_000, 0), (logs.noise(6, 32), 88_000_000, 180), (logs.noise(6, 32), 144_000_000, 240)
    rows = [logs.rtl_text(each, low, start_time=logs.START_TIME + at, period_s=10) for each, low, at in runs]
    (tmp_path / "night.csv").write_bytes(b"".join(map(b"".join, rows)))
    return tmp_path / "night.csv"


def run(capsys, *words):
    status = main([*map(str, words), "--device", "fftw"])
    return status, *capsys.readouterr()


def test_info_tells_the_ranges(log, capsys):
    info = json.loads(run(capsys, log, "--info", "--json")[1])
    assert (info["container"], info["sweeps"], info["duration_s"]) == ("rtl_power text", 18, 300)
    assert [(each["ranges_hz"], each["bins"], each["period_s"]) for each in info["tunings"]] == [
        ([[low - 78125, low + 5e6 - 78125]], 32, 10) for low in (88e6, 144e6)
    ]
    assert "32 bins of 156.25 kHz; every 10 s" in run(capsys, log, "--info")[1]


def test_each_range_gets_its_outputs_and_a_band_may_lie_in_a_later_one(log):
    result = cli(log, "--png", "x.png", "--export", "x.csv", "--measure", "145M:146M", "--json", "--device", "fftw")
    assert json.loads(result.stdout)["unit"] == "dB" and Image.open("x-2.png").size == (1280, 800)
    table = np.genfromtxt("x.csv", delimiter=",", names=True)
    np.testing.assert_array_equal(table["frequency_hz"], HZ)
    assert table["max_db"][5] == -10
    picture = np.asarray(Image.open("x.png"), int).sum(axis=2)
    burst = np.flatnonzero(picture[440:770, 80 + round(5.5 / 32 * 1138)] > 300) + 440
    assert (773 - burst[[-1, 0]]) / 330 * 240 == pytest.approx([30, 50], abs=4)


def test_bins_that_are_always_holes_count_in_no_band(log, capsys):
    levels = np.full((6, 32), -70.0)
    levels[:, 4:8] = np.nan
    log.write_bytes(b"".join(logs.rtl_text(levels)))
    summary = analyze(log, device="fftw")
    assert summary.noise_density(HZ[0], HZ[12]) == pytest.approx(-70 - 10 * np.log10(156250), abs=0.01)
    assert "every sweep has a hole" in run(capsys, log, "--measure", f"{HZ[5]}:{HZ[6]}")[2]


def test_an_export_that_has_lost_a_key_is_refused(log):
    analyze(log, device="fftw", tuning=0).save("x.npz")
    with np.load("x.npz") as stored:
        np.savez("y.npz", **{name: stored[name] for name in stored if name != "merged_bins"})
        np.savez("z.npz", **stored, baseline_db=np.zeros(3))
    for name in ("y.npz", "z.npz"):
        with pytest.raises(InputError, match="not a whole"):
            Summary.load(name)


def test_no_output_overwrites_the_log(log, capsys):
    data = log.rename("x-2.csv").read_bytes()
    status, _, said = run(capsys, "x-2.csv", "--export", "x.csv")
    assert (status, "is an input" in said, log.with_name("x-2.csv").read_bytes()) == (2, True, data)


def test_every_cuts_by_real_time(log, capsys):
    status, lines, said = run(capsys, log, "--every", "1min", "--export", "x.npz", "--measure", "88M:89M", "--json")
    assert status == 0 and "interval 0003: left out, as the sweeps pause there" in said
    assert [(line["interval"], line["time_s"], line["utc"][11:19]) for line in map(json.loads, lines.splitlines())] == [
        (1, 0, "12:00:00"),
        (4, 180, "12:03:00"),
    ]
    parts, whole = Summary.load("x-0001.npz") + Summary.load("x-0004.npz"), analyze(log, tuning=0, device="fftw")
    np.testing.assert_array_equal(parts.hits, whole.hits)
    assert Summary.load("x-0005.npz").frequency_hz[0] == 144e6
    assert "shorter than one sweep" in run(capsys, log, "--every", "1s", "--export", "y.npz")[2]


def test_events_can_be_reviewed(log, capsys):
    assert run(capsys, log, "--detect", "--events", "e.jsonl", "--no-window")[0] == 0
    (event,) = map(json.loads, log.with_name("e.jsonl").read_text().splitlines())
    assert (event["time_s"], event["utc"][11:19], event["peak_hz"]) == (30, "12:00:30", HZ[5])
    assert cli(log, "--review", "e.jsonl", "--png", "x.png", "--device", "fftw").returncode == 0


@pytest.mark.parametrize(
    "words",
    [
        "--fft-size 1024 --png x.png",
        "--rbw 1k --png x.png",
        "--span 88M:89M --png x.png",
        "--overlap 0.5 --png x.png",
        "--rate 2M --png x.png",
        "--remove-dc --png x.png",
        "--cut x.cf32",
        "--record out --no-window",
        "--detect --annotate x.sigmf-meta",
    ],
)
def test_what_needs_samples_is_refused(log, capsys, words):
    status, _, said = run(capsys, log, *words.split())
    assert (status, "holds sweeps" in said, [path.name for path in log.parent.iterdir()]) == (2, True, ["night.csv"])


def test_the_library_refuses_that_too(log):
    for call in (lambda: read(log), lambda: cut(log, "x.cf32"), lambda: analyze(log, window="hann")):
        with pytest.raises(InputError, match="holds sweeps"):
            call()
    with pytest.raises(InputError, match="no sweep in that stretch; it lasts 5 min"):
        analyze(log, start=400)


def test_a_pipe_that_dribbles_is_known_and_ctrl_c_keeps_its_sweeps(tmp_path):
    skip_unless(LINUX, "the signal is sent as on Linux")
    levels = logs.noise(8, 32)
    levels[6, 3] = 0
    data = b"".join([b"a title\n", *logs.rtl_text(levels)])
    command = [*COMMAND, "--device", "fftw", "--export", tmp_path / "x.npz", "--trigger-level", "-5", "--events", "-"]
    with subprocess.Popen(command, env=HEADLESS, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for start in range(0, len(data), 7):
            process.stdin.write(data[start : start + 7])
        assert json.loads(process.stdout.readline())["time_s"] == 6
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 128 + signal.SIGTERM
    np.testing.assert_allclose(Summary.load(tmp_path / "x.npz").waterfall_db, levels, atol=1e-3)
