"""--channels and --peaks, and pictures that stand by themselves."""

import json
import re

import numpy as np
import oracle
import pytest
from gestures import assert_no_overprint, texts
from PIL import Image
from support import cli, quantised, write_sigmf, write_visits
from systems import LINUX, skip_unless

from fosphorpy.cli import outputs

COUNT = 200_000
PLANTED = [(100.1003e6, -10), (99.7e6, -40), (100.13e6, -55)]
NASTY = "=cmd|' /C calc'!A0 \x1b[31m{0}%s"


@pytest.fixture
def capture(tmp_path):
    samples = sum(oracle.tone(COUNT, hz / 1e6 - 100, 10 ** (level / 20)) for hz, level in PLANTED)
    (tmp_path / "c.csv").write_text(f"name,low,high\nmain,100.09M,100.11M\n{NASTY},99.69M,99.71M\nfar,200M,201M\n")
    (samples + oracle.noise(COUNT, -70)).tofile(tmp_path / "x_100M_1000k.cf32")
    return "x_100M_1000k.cf32"


@pytest.fixture
def drawn(monkeypatch):
    """The scene of each picture that the command saves."""
    scenes, save = [], outputs.save_png
    monkeypatch.setattr(outputs, "save_png", lambda path, scene: (scenes.append(scene), save(path, scene)))
    return scenes


def lines(result):
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_a_channels_line_is_its_bands_with_a_name_and_a_relative_power(command, capture):
    result = command(capture, "--channels", "c.csv", "--json", "--level-offset", "-7")
    first, second = lines(result)
    (band,) = lines(command(capture, "--measure", "99.69M:99.71M", "--json", "--level-offset", "-7"))
    assert second == band | {"name": NASTY, "relative_db": pytest.approx(-30, abs=0.02)}
    assert (first["name"], first["relative_db"], first["unit"]) == ("main", 0, "dBm")
    assert first["channel_power_db"] == pytest.approx(-17, abs=0.02)
    assert "outside the spectrum: far" in result.err


def test_without_the_first_channel_no_power_is_relative(command, capture, tmp_path):
    (tmp_path / "c.csv").write_text("far,200M,201M\nedge,100.4M,100.6M\n")
    (edge,) = lines(result := command(capture, "--channels", "c.csv", "--json"))
    assert (edge["relative_db"], edge["high_hz"]) == (None, pytest.approx(100.5e6, abs=1000))
    assert "no relative power" in result.err and "as far as the spectrum goes: edge" in result.err


def test_peaks_as_lines_and_both_as_tables(command, capture):
    found = lines(result := command(capture, "--peaks", "9", "--json"))
    assert [line["peak_hz"] for line in found] == pytest.approx([hz for hz, _ in PLANTED], abs=30)
    assert [line["peak_db"] for line in found] == pytest.approx([-10, -40, -55], abs=0.05)
    assert [line["relative_db"] for line in found] == pytest.approx([0, -30, -45], abs=0.05)
    assert "only 3 of the 9" in result.err
    text = command(capture, "--peaks", "2", "--channels", "c.csv").out
    assert re.search(r"^2 +99\.7000\d MHz +-(40\.0|39\.9)\d dBFS +-(30\.0|29\.9)\d dBc +mean$", text, re.MULTILINE)
    assert re.search(r"^main .* -10\.00 dBFS +\+0\.00 dB ", text, re.MULTILINE)
    assert "\x1b" not in text and r"A0 \x1b[31m{0}%s " in text
    assert len(text.splitlines()) == 7


def test_each_of_the_demos_signals_is_one_peak(command):
    found = sorted(line["peak_hz"] - 433.92e6 for line in lines(command("--demo", "--peaks", "20", "--json")))
    planted = [
        (-620e3, 250e3),
        (-130e3, 70e3),
        (112.5e3, 100),
        *((300e3 + 70e3 * n, 15e3) for n in range(7)),
        (960e3, 45e3),
    ]
    assert found == [pytest.approx(hz, abs=half_width) for hz, half_width in planted]


def test_tunings_share_one_ranking_and_one_first_channel(command, tmp_path):
    def heard(center_hz, *planted):
        tones = sum(oracle.tone(50_000, (hz - center_hz) / 1e6, 10 ** (level / 20)) for hz, level in planted)
        return center_hz, tones + oracle.noise(50_000, -70)

    both = (100.3e6, -30)
    path = write_visits(tmp_path / "x", heard(100e6, (99.8e6, -20), both), heard(100.6e6, both, (100.9e6, -10)))
    found = lines(command(path, "--peaks", "5", "--json"))
    assert [(round(line["peak_hz"], -3), round(line["relative_db"])) for line in found] == [
        (100.9e6, 0),
        (99.8e6, -10),
        (100.3e6, -20),
    ]
    (tmp_path / "c.csv").write_text("a,100.85M,100.95M\nb,99.75M,99.85M\n")
    assert [round(line["relative_db"], 1) for line in lines(command(path, "--channels", "c.csv", "--json"))] == [0, -10]


def test_over_a_baseline_channels_still_compare_truly_and_peaks_do_not_pretend_to(command, capture, tmp_path):
    (oracle.tone(COUNT, 0.1003, 0.1) + oracle.noise(COUNT, -70, 2)).tofile(tmp_path / "room_100M_1000k.cf32")
    assert command("room_100M_1000k.cf32", "--export", "room.npz").status == 0
    _, spur, peak = lines(command(capture, "--baseline", "room.npz", "--channels", "c.csv", "--peaks", "1", "--json"))
    assert (spur["unit"], spur["relative_db"], peak["relative_db"]) == ("dBr", pytest.approx(-30, abs=0.02), None)


def test_narrow_neighbours_are_all_named_in_a_picture(command, capture, tmp_path, drawn):
    (tmp_path / "c.csv").write_text(
        "The carrier,100.095M,100.105M\nLower one,100.085M,100.095M\nUpper one,100.105M,100.115M"
    )
    assert command(capture, "--channels", "c.csv", "--png", "x.png").status == 0
    assert [texts(drawn[0]).count(name) for name in ("The carrier", "Lower one", "Upper one")] == [2, 2, 2]


def test_each_interval_has_its_tables(command, capture):
    found = lines(result := command(capture, "--every", "0.1s", "--channels", "c.csv", "--peaks", "1", "--json"))
    assert [(line["interval"], line.get("name", line.get("rank"))) for line in found] == [
        (interval, name) for interval in (1, 2) for name in ("main", NASTY, 1)
    ]
    assert result.err.count("outside the spectrum") == 1
    text = command(capture, "--every", "0.1s", "--channels", "c.csv", "--peaks", "1").out
    assert "\x1b" not in text and "name main" in text and "peak 1  frequency 100.1003" in text


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--peaks 0", "from 1 to 1000"),
        ("--peaks x", "not a whole number"),
        ("--channels none.csv --json", "none.csv: No such file"),
        ("--channels c.csv --json --freq 5M", "every channel lies outside the spectrum"),
        ("--channels c.csv --export c.csv", "is an input"),
        ("--peaks 3 --info", "do not go together"),
    ],
)
def test_a_mistake_is_refused_before_any_work(command, capture, words, complaint):
    result = command(capture, *words.split())
    assert (result.status, result.out) == (2, "")
    assert complaint in result.err and "using" not in result.err


def test_channels_alone_want_a_window(capture, tmp_path):
    skip_unless(LINUX, "only Linux can be without a display")

    result = cli(capture, "--channels", "c.csv", "--device", "fftw", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot open a window" in result.stderr


@pytest.mark.parametrize("size", ["1280x800", "800x600", "3840x2160"])
def test_a_picture_has_its_source_time_rbw_measurements_and_warnings(command, tmp_path, drawn, size):
    stored = quantised(oracle.tone(COUNT, 0.1003, 0.5) + oracle.noise(COUNT, -50), "cs16")[0]
    stored[1000] = 32767
    captures = [{"sample_start": 0, "frequency": 100e6, "datetime": "2026-03-04T05:06:07.25Z"}]
    path = write_sigmf(tmp_path / "tx", stored.tobytes() + b"\0", captures=captures)
    (tmp_path / "c.csv").write_text("my channel,100.09M,100.11M\n")
    asked = "--measure", "100.05M:100.15M", "--measure", "99.6M:99.7M", "--channels", "c.csv", "--peaks", "1"
    *_, empty_band, _, _ = lines(command(path, *asked, "--json", "--png", "x.png", "--size", size))
    shown = " ".join(texts(drawn[0]))
    for words in (
        "tx.sigmf-meta",
        "200 ms from 2026-03-04 05:06:07.250 UTC",
        "RBW 1.96 kHz",
        "Clipping",
        "part of a sample",
    ):
        assert words in shown
        assert words in Image.open(tmp_path / "x.png").text["Description"]
    assert re.search(r"Band 1 100.05000 MHz 100.15000 MHz -6.02 dBFS", shown)
    assert f"Band 2 99.60000 MHz 99.70000 MHz {empty_band['channel_power_db']:.2f} dBFS" in shown
    assert re.search(r"my channel 100.09000 MHz .* 1 100.1003\d MHz -6.0\d dBFS 0.00 dBc", shown)
    assert "P1" in shown
    assert_no_overprint(drawn[0])
    layout, picture = drawn[0].layout, np.asarray(Image.open(tmp_path / "x.png"), int)
    inside, outside = (picture[round(layout.y(-25)), round(layout.columns[0].x(hz))] for hz in (99.65e6, 99.75e6))
    assert inside[2] > outside[2] + 15  # the band is shaded


def test_only_the_interval_that_clipped_says_so(command, tmp_path, drawn):
    stored = quantised(oracle.noise(30_000, -30), "cs16")[0]
    stored[2 * 15_000] = -32768
    stored.tofile(tmp_path / "x.cs16")
    assert command("x.cs16", "--rate", "10k", "--every", "1s", "--png", "x.png").status == 0
    assert ["Clipping" in " ".join(texts(scene)) for scene in drawn] == [False, True, False]
    assert re.search(r"1 s from 2 s", " ".join(texts(drawn[2])))


def test_a_picture_grows_for_its_tables_unless_it_has_a_size(command, capture, tmp_path, drawn):
    (tmp_path / "c.csv").write_text("".join(f"ch{n},{99.6 + n / 100:.2f}M,{99.61 + n / 100:.2f}M\n" for n in range(60)))
    assert command(capture, "--channels", "c.csv", "--png", "x.png").status == 0
    assert {f"ch{n}" for n in range(60)} <= {*texts(drawn[0])}
    assert Image.open(tmp_path / "x.png").height > 800
    result = command(capture, "--channels", "c.csv", "--png", "x.png", "--size", "400x300")
    shown = int(re.search(r"(\d+) of 60 channels", " ".join(texts(drawn[1])))[1])
    assert f"no room for {60 - shown} rows" in result.err
    assert Image.open(tmp_path / "x.png").size == (400, 300)
    assert_no_overprint(drawn[1])
