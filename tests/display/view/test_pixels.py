"""Pixel probes: what must be visible is, and in the right place."""

import math
import os
from pathlib import Path

import numpy as np
import oracle
import pytest
from PIL import Image

from fosphorpy import FosphorWidget, Trigger, analyze
from fosphorpy.core.frame import ALL_TRACES
from fosphorpy.core.options import Input, View
from fosphorpy.display.gl import offscreen
from fosphorpy.display.picture import summary_scene
from fosphorpy.display.view.theme import theme
from fosphorpy.sources.demo import DemoRecording
from fosphorpy.sources.recording import Player

PLAIN = {"colormap": "grey", "ref_level_db": 0, "db_per_div": 10, "hide": ("grid", "legend")}


def region(picture, rect):
    return picture[int(rect.y) : int(rect.bottom), int(rect.x) : int(rect.right)].max(axis=2).astype(int)


def layout_of(widget):
    return widget._viewer.last_scene.layout


def runs(flags):
    return np.flatnonzero(np.diff(flags.astype(int), prepend=0) == 1)


def test_a_one_bin_tone_of_65536_is_in_every_pane(device):
    hz = 12345 / 65536 * 1e6
    options = {"fft_size": 65536, "window": "rectangular", "zoom_range": (1e5, 3e5), "waterfall_span_s": 0.1} | PLAIN
    with FosphorWidget(sample_rate=1e6, device=device, traces=(), **options) as widget:
        widget.push(oracle.tone(200_000, 12345 / 65536) + oracle.noise(200_000, -50))
        picture = widget.snapshot(800, 600)
        layout = layout_of(widget)
        for column in layout.columns:
            x, y = column.x(hz) - column.left, layout.y(-20) - layout.spectrum.y
            assert region(picture, column.of(layout.waterfall))[20].argmax() == pytest.approx(x, abs=1.5)
            upper = region(picture, column.of(layout.spectrum))[: round(y) + 30]
            assert np.unravel_index(upper.argmax(), upper.shape) == pytest.approx((y, x), abs=2)
            assert upper.max() > 120
        widget.configure(traces=("max",), hide=(*PLAIN["hide"], "density"), zoom_range=None)
        trace = region(widget.snapshot(800, 600), layout_of(widget).spectrum) > 60
        assert np.flatnonzero(trace.any(axis=1))[0] == pytest.approx(y, abs=1.5)


@pytest.mark.parametrize("span_s", [2.1, 3.7, 9, 3600])
def test_all_of_100_short_bursts_are_in_the_waterfall(device, span_s):
    rng, samples = np.random.default_rng(2), oracle.noise(4_000_000, -60)
    frequencies = np.linspace(-0.45, 0.45, 100)
    for cycles, start in zip(frequencies, rng.integers(1000, 3_990_000, 100), strict=True):
        samples[start : start + 400] += oracle.tone(400, cycles) * np.hanning(400).astype(np.float32)
    with FosphorWidget(sample_rate=2e6, waterfall_span_s=span_s, device=device, **PLAIN) as widget:
        widget.push(samples)
        assert len(runs(region(widget.snapshot(), layout_of(widget).waterfall).max(axis=0) > 130)) == 100
    scene = summary_scene(analyze(samples, device=device), 1280, 800, View(**PLAIN))
    assert len(runs(region(offscreen.render(scene), scene.layout.waterfall).max(axis=0) > 130)) == 100


@pytest.mark.parametrize("rate", [48_000, 20_000_000])
def test_one_pulse_a_second_has_the_same_spacing_at_any_rate(opencl, rate):
    second = np.zeros(2 * rate, np.int8)
    second[rate : rate + rate // 25 : 2] = 60
    with FosphorWidget(
        sample_rate=rate, format="cs8", overlap=0.5, waterfall_span_s=3, device=opencl.id, **PLAIN
    ) as widget:
        for _ in range(3):
            widget.push(second)
        picture, rect = widget.snapshot(), layout_of(widget).waterfall
        pulses = runs(region(picture, rect).max(axis=1) > 150)
        np.testing.assert_allclose(pulses / rect.height * 3, [0.48, 1.48, 2.48], atol=0.03)
        labels = {label.text: label.baseline for layer in widget._viewer.last_scene.over for label in layer.labels}
        assert labels["\N{MINUS SIGN}2.0 s"] - labels["\N{MINUS SIGN}1.0 s"] == pytest.approx(rect.height / 3, abs=1)


def test_one_hit_in_a_million_is_plain_and_then_fades(opencl):
    quiet = np.zeros(64 * 500_000, np.complex64)
    with FosphorWidget(
        sample_rate=64e6, fft_size=64, overlap=0, traces=(), device=opencl.id, **PLAIN | {"colormap": "fosphor"}
    ) as widget:
        for block in (quiet, oracle.tone(64, 0.25, 0.103), quiet):
            widget.push(block)
        seen = []
        for _ in range(2):
            picture, x, y = widget.snapshot(), round(widget.hz_to_x(16e6)), round(widget.db_to_y(-19.75))
            seen.append(picture[y - 1 : y + 2, x].max())
            widget.configure(persistence_s=0.05)
            widget.push(quiet)
    assert seen[0] > 150
    assert seen[1] < 30


def test_changing_the_view_clears_no_trace(device):
    with FosphorWidget(sample_rate=1e6, device=device) as widget:
        widget.push(oracle.tone(5000, 0.25))
        widget.push(oracle.noise(900_000))
        for size, view in (
            ((400, 300), {}),
            ((900, 700), {"zoom_range": (0, 1e5), "db_per_div": 1}),
            ((640, 480), {"db_per_div": 10}),
        ):
            widget.configure(**view)
            widget.snapshot(*size)
            assert widget._viewer.last_scene.trace_db("max")[768] == pytest.approx(-20, abs=0.01)


@pytest.mark.parametrize("gain", [1e-3, 1, 5000])
def test_auto_range_after_silence_holds_the_noise_and_the_peak(gain):
    samples = np.concatenate((np.zeros(50_000), gain * (oracle.noise(90_000) + oracle.tone(90_000, 0.25)))).astype(
        np.complex64
    )
    with FosphorWidget(device="fftw") as widget:
        for block in np.split(samples, 7):
            widget.push(block)
            widget.snapshot(400, 300)
        live = layout_of(widget)
    for layout in (live, summary_scene(analyze(samples, device="fftw"), 400, 300).layout):
        assert 0 < layout.top_db - (20 * math.log10(gain) - 20) < 10
        assert 10 < (20 * math.log10(gain) - 67) - layout.bottom_db < 35


def test_the_uniform_map_rises_evenly_in_lightness():
    linear = ((theme("uniform").maps[0] / 255 + 0.055) / 1.055) ** 2.4
    lightness = 116 * np.cbrt(linear @ (0.2126, 0.7152, 0.0722)) - 16
    steps = np.diff(lightness[::32])
    assert steps.min() > 0.7 * steps.max()


def demo_widget(**options):
    widget, demo = (
        FosphorWidget(sample_rate=2.4e6, center_hz=433.92e6, device="fftw", waterfall_span_s=1, **options),
        Player(DemoRecording(Input())),
    )
    for _ in range(7):
        widget.push(demo.read(np.empty(1 << 22, np.uint8)).data.view(np.complex64))
    return widget


EVERYTHING = {
    "traces": ALL_TRACES,
    "zoom_range": (434e6, 434.1e6),
    "markers": (434.0325e6,),
    "band": (433e6, 433.6e6),
    "trigger": Trigger(mask=[(434.1e6, -20), (435.1e6, -30)]),
}


@pytest.mark.parametrize(
    ("name", "options"), [("default", {}), ("everything", EVERYTHING), ("print", {"colormap": "print"})]
)
def test_reference_pictures(name, options):
    """FOSPHORPY_NEW_PICTURES=1 writes them again. A GPU draws edges a little differently, which the blur allows for."""
    with demo_widget(hide=("status", "events"), **options) as widget:
        picture = Image.fromarray(widget.snapshot(640, 400))
    path = Path(__file__).parent / "pictures" / f"{name}.png"
    if os.environ.get("FOSPHORPY_NEW_PICTURES"):
        picture.save(path, optimize=True)
    difference = np.abs(np.asarray(picture.reduce(4), float) - np.asarray(Image.open(path).reduce(4)))
    assert difference.mean() < 1
    assert (difference > 40).mean() < 0.002
