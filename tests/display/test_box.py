"""A box's numbers, its samples and its cut."""

import itertools
import json
import os

import numpy as np
import oracle
import pytest
from gestures import click_on, composed, drag, drag_box, keys, number, shown

from fosphorpy import FosphorWidget, analyze, read
from fosphorpy.display.view.panes.samples import _scale
from fosphorpy.display.view.waveform import waveform

BAUD = 10_000


def keyed():
    """A burst of FSK from 0.1 s to 0.12 s, 10 kHz either side of 200 kHz, beside a stronger steady carrier."""
    hz = 200e3 + 10e3 * np.repeat(np.tile([1, -1], 100), 100)
    samples = oracle.noise(300_000, -70) + oracle.tone(300_000, -0.1, 0.5)
    samples[100_000:120_000] += 0.1 * np.exp(2j * np.pi * np.cumsum(hz) / 1e6)
    return samples


@pytest.fixture
def widget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keyed().tofile("in.cf32")
    with FosphorWidget("in.cf32", sample_rate=1e6, time_range=(0.08, 0.14), device="fftw") as widget:
        drag_box(widget, 0.1, 0.12, 140e3, 260e3)
        yield widget


def test_a_box_is_measured_alone(widget):
    wanted = analyze(keyed()[100_000:120_000], sample_rate=1e6, device="fftw")
    assert number(widget, "Power # dBFS") == pytest.approx(-20, abs=0.02)
    assert number(widget, "99% width #Hz") == pytest.approx(wanted.occupied_bandwidth(140e3, 260e3), rel=1e-3)
    assert number(widget, "Peak # dBFS") == pytest.approx(wanted.peak(140e3, 260e3)[1], abs=0.01)
    assert number(widget, "Duration #s") == pytest.approx(0.02)
    widget.configure(time_range=(0.2, 0.3))
    assert number(widget, "Power # dBFS") == pytest.approx(-20, abs=0.02)
    widget.configure(band=(-110e3, -90e3))
    assert "Duration" not in shown(widget) and number(widget, "Power # dBFS") == pytest.approx(-6.02, abs=0.02)


def test_a_box_shorter_than_the_fft_or_narrower_than_a_bin_reads_true(widget):
    widget.configure(time_range=(0.098, 0.104))
    drag_box(widget, 0.1001, 0.1007, 100e3, 300e3)
    assert number(widget, "Power # dBFS") == pytest.approx(-20, abs=0.05)
    widget.configure(time_range=(0, 0.3), frequency_range=(-103e3, -97e3))
    drag_box(widget, 0.01, 0.29, -100.3e3, -99.7e3)
    assert number(widget, "Power # dBFS") == pytest.approx(-6.02, abs=0.02)


def test_the_pane_shows_amplitude_frequency_phase_and_i_and_q(widget):
    values = composed(widget).examined.reading.values
    places = values.first + values.stride * np.arange(len(values.samples))
    wanted = oracle.down_converted(keyed(), 0.2, 0.12, 1)[places]
    waves = {name: waveform(values, name, 1e6, 120e3).curves for name in ("amplitude", "frequency", "phase", "I/Q")}
    np.testing.assert_allclose(waves["amplitude"][0][100:-100], 0.1, atol=2e-3)
    np.testing.assert_allclose(waves["I/Q"][0] + 1j * waves["I/Q"][1], wanted, atol=2e-3)
    np.testing.assert_allclose(np.exp(1j * np.radians(waves["phase"][0]))[100:-100], 10 * wanted[100:-100], atol=0.03)
    np.testing.assert_allclose(waves["frequency"][0][places[1:] % 100 == 50], np.tile([10e3, -10e3], 100), atol=900)
    pictures = []
    for _ in waves:
        pictures.append(widget.snapshot())
        keys(widget, "i")
    assert all((one != other).mean() > 0.002 for one, other in itertools.combinations(pictures, 2))


def test_the_cursors_give_the_interval_and_the_symbol_rate(widget):
    click_on(widget, ("samples", "frequency"))
    scale = _scale(composed(widget))
    y = scale.plot.y + 20
    widget.handle("wheel", scale.x(110_000), y, steps=10)
    scale, picture = _scale(composed(widget)), widget.snapshot()
    high = np.flatnonzero(picture[int(scale.plot.y + scale.plot.height * (0.5 - 1 / 12)), :, 2] > 150)
    assert abs(scale.x(110_050) - high).min() < 3 < abs(scale.x(110_150) - high).min()
    drag(widget, (scale.x(109_500), y), (scale.x(110_400), y), button="right")
    drag(widget, (scale.x(110_400) + 2, y), (scale.x(110_500), y))
    assert (number(widget, "Δt #s"), number(widget, "1/Δt #Hz")) == pytest.approx((1e-3, 1e3))
    keys(widget, *")" * 10, "(")
    assert (number(widget, "symbol #s"), number(widget, "#Bd")) == pytest.approx((1 / BAUD, BAUD))
    click_on(widget, ("samples", "close"))
    assert composed(widget).examined.box is None


@pytest.mark.parametrize("size", [(400, 300), (640, 480), (1280, 800)])
def test_no_label_of_the_panes_collides(widget, size):
    for _ in range(4):
        keys(widget, "i", ")")
        scene = composed(widget, *size)
        top = dict(scene.layout.rects)["samples"].y
        boxes = [
            layer.bounds(label) for layer in scene.under + scene.over for label in layer.labels if label.baseline > top
        ]
        assert not [pair for pair in itertools.combinations(boxes, 2) if pair[0].meets(pair[1])]
        assert all(box.x >= 0 and box.right <= size[0] for box in boxes)


def test_one_key_cuts_the_box_or_the_view(widget, tmp_path):
    for key in ("C", "backspace", "C"):
        keys(widget, key)
        widget.wait()
    cuts = {
        json.loads(path.read_text())["captures"][0]["core:global_index"]: read(path) for path in tmp_path.glob("*-meta")
    }
    wanted = read("in.cf32", sample_rate=1e6, start=0.1, duration=0.02, span=(140e3, 260e3), device="fftw")
    assert (cuts[100_002].center_hz, cuts[100_002].sample_rate) == (pytest.approx(200e3), 1e6 / 6)
    np.testing.assert_allclose(cuts[100_002].values, wanted.values, atol=1e-6)
    np.testing.assert_array_equal(cuts[80_000].values, keyed()[80_000:140_000])
    assert "Saved fosphorpy-" in shown(widget)


def test_a_box_on_a_running_stream_stops_nothing_and_keeps_its_samples():
    with FosphorWidget(sample_rate=1e6, waterfall_span_s=0.3, look_back_s=0.5, device="fftw") as widget:
        widget.push(keyed())
        drag_box(widget, 0.101, 0.119, 140e3, 260e3)
        widget.push(oracle.noise(1_000_000))
        widget.configure(window="hann")
        assert not widget.options["frozen"] and number(widget, "Power # dBFS") == pytest.approx(-20, abs=0.02)


def test_the_second_burst_of_a_real_recording(recordings):
    path, tuning = recordings / "rtlsdr_868.950M_1M6_samples2.cu8", {"sample_rate": 1.6e6, "center_hz": 868.95e6}
    with FosphorWidget(path, device="fftw", **tuning) as widget:
        drag_box(widget, 0.455, 0.470, 868.7e6, 869.2e6)
        assert number(widget, "Power # dBFS") == pytest.approx(-9.4, abs=0.2)
        assert number(widget, "99% width #Hz") == pytest.approx(355e3, rel=0.05)


def test_a_box_reads_the_same_whatever_the_span_and_wherever_its_burst_lies(widget):
    widget.configure(span=(205e3, 260e3), fft_size=64)
    assert number(widget, "Peak # dBFS") > -24 and number(widget, "Power # dBFS") == pytest.approx(-20, abs=0.02)
    widget.configure(span=None, fft_size=16384, time_range=(0, 0.3))
    for start_s in (0.0999, 0.02):
        drag_box(widget, start_s, start_s + 0.2, 140e3, 260e3)
        assert number(widget, "Power # dBFS") == pytest.approx(-30, abs=0.02)


def test_clipping_is_still_said_when_it_is_measured(recordings):
    with FosphorWidget(recordings / "g001_433.92M_250k.cu8", paused=True, device="fftw") as widget:
        drag_box(widget, 0.28, 0.49, 433.914e6, 433.938e6)
        assert shown(widget).count("Clipping") == 2
        assert number(widget, "Peak # dBFS") > number(widget, "Power # dBFS")


def test_a_file_that_has_shrunk_gives_no_cut(widget, tmp_path):
    widget.wait()
    os.truncate("in.cf32", 8 * 110_000)
    keys(widget, "C")
    widget.wait()
    assert "Nothing was cut: in.cf32: has become shorter" in shown(widget)
    assert [path.name for path in tmp_path.iterdir()] == ["in.cf32"]
