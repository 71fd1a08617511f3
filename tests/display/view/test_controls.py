"""Labels, readouts and gestures, without drawing."""

import math
import re

import numpy as np
import oracle
import pytest
from gestures import assert_no_overprint, click_on, composed, drag, texts
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_visits

from fosphorpy import FosphorWidget, InputError, Trigger
from fosphorpy.display.view.keys import KEYS
from fosphorpy.triggers.maskfile import read_mask


@pytest.fixture
def widget():
    with FosphorWidget(sample_rate=1e6, center_hz=100e6, device="fftw", ref_level_db=0, db_per_div=10) as widget:
        widget.push(oracle.noise(100_000, -60) + oracle.tone(100_000, 0.2003) + oracle.tone(100_000, -0.3, 0.01))
        composed(widget)
        yield widget


@pytest.mark.parametrize("scale", [1, 1.5, 2])
@pytest.mark.parametrize("size", [(400, 300), (640, 480), (1280, 800), (3840, 2160), (500, 1500), (2000, 320)])
def test_no_labels_collide(size, scale, monkeypatch):
    """By where they are put, with none having to be left out."""
    monkeypatch.setattr("fosphorpy.display.view.compose.without_overprint", list)
    for tuning in ({"sample_rate": 2e3, "center_hz": 10489.75e6}, {"sample_rate": 20e6}, {}):
        with FosphorWidget(device="fftw", **tuning) as widget:
            widget.push(oracle.scene(5000))
            for key in ("", "z", "u", "right", "q", "q", "q"):
                widget.handle("key", key=key)
                assert_no_overprint(composed(widget, *size, scale))


def test_labels_are_exact_at_ten_gigahertz():
    with FosphorWidget(sample_rate=2e3, center_hz=10489.75e6, device="fftw") as widget:
        scene = composed(widget)
        labels = [
            (label, layer.bounds(label))
            for layer in scene.under
            for label in layer.labels
            if label.text.startswith("10489")
        ]
        assert len({label.text for label, _ in labels}) == len(labels) > 5
        for label, box in labels:
            assert widget.hz_to_x(float(label.text) * 1e6) == pytest.approx(box.x + box.width / 2, abs=1.5)


@pytest.mark.parametrize("scale", [1, 1.5, 2])
def test_the_pointer_reads_true_at_any_scale(widget, scale):
    size = round(1280 * scale), round(800 * scale), scale
    assert composed(widget, *size).layout.font.size == round(13 * scale)
    widget.handle("move", widget.hz_to_x(99.7e6), widget.db_to_y(-40.1))
    frequency, level, density = re.findall(r"[-\d.]+", texts(composed(widget, *size))[-1])
    assert (float(frequency), float(level)) == (99.7, -40.1)
    assert float(density) == 100


def test_the_wheel_zooms_about_the_pointer_and_dragging_pans(widget):
    hz = widget.x_to_hz(900)
    widget.handle("wheel", 900, 200, steps=5)
    low, high = widget.options["frequency_range"]
    assert (widget.x_to_hz(900), high - low) == pytest.approx((hz, 1e6 / 1.25**5))
    drag(widget, (900, 200), (700, 200))
    assert widget.x_to_hz(700) == pytest.approx(hz, abs=1)
    level = widget.y_to_db(100)
    drag(widget, (20, 100), (20, 180))
    assert widget.y_to_db(180) == pytest.approx(level)
    divider = composed(widget).layout.spectrum.bottom + 8
    drag(widget, (600, divider), (600, divider + 100))
    assert composed(widget).layout.spectrum.bottom + 8 == pytest.approx(divider + 100, abs=1)
    widget.handle("key", key="0")
    assert [widget.options[name] for name in ("frequency_range", "ref_level_db", "split")] == [None, None, 0.55]


def test_markers_and_a_band(widget):
    for key in "kxn":
        widget.handle("key", key=key)
    shown = " ".join(texts(composed(widget)))
    assert float(re.search(r"1  max ([\d.]+) MHz   -(19.9[6-9]|20.0[0-4]) dBFS", shown)[1]) == pytest.approx(
        100.2003, abs=2e-5
    )
    assert [float(x) for x in re.search(r"2-1 (\S+) kHz   (\S+) dB", shown).groups()] == pytest.approx(
        [-500.3, -20], abs=0.15
    )
    chosen = []
    widget.configure(on_band=lambda *band: chosen.append(band), level_offset_db=-10)
    drag(widget, (widget.hz_to_x(100.1e6), 250), (widget.hz_to_x(100.3e6), 250), button="right")
    assert chosen == [pytest.approx((100.1e6, 100.3e6))]
    shown = " ".join(texts(composed(widget)))
    assert "Power -30.00 dBm" in shown
    assert "Duty 100% above" in shown


def test_the_strip_and_the_legend(widget):
    click_on(widget, ("trace", "max"), button="right")
    click_on(widget, ("trace", "min"))
    assert composed(widget).traces == ["min", "live"]
    for name, value in {
        "fft_size": 256,
        "window": "hann",
        "overlap": 0.5,
        "persistence_s": math.inf,
        "waterfall_span_s": 3600,
        "colormap": "print",
    }.items():
        click_on(widget, name)
        click_on(widget, (name, value))
        assert widget.options[name] == value
    click_on(widget, "help")
    assert set(KEYS) <= set(" ".join(texts(composed(widget))).split())
    words = []
    while widget._viewer.ui.help:
        words += " ".join(texts(composed(widget, 400, 300))).split()
        widget.handle("key", key="?")
    assert set(KEYS) <= set(words)


def test_a_frozen_display_keeps_reading_and_scrolls_back(widget):
    widget.configure(waterfall_span_s=0.02, frozen=True)
    before = composed(widget)
    widget.push(oracle.tone(3_000_000, 0.4))
    widget.handle("key", key="pagedown")
    after = composed(widget)
    assert widget.summary().samples == 3_100_000
    assert after.trace_db("max")[round(512 + 409.6)] < -60
    assert before.in_view().stop - after.in_view().stop == pytest.approx(10_000, abs=300)
    widget.handle("key", key="space")
    assert composed(widget).trace_db("max")[round(512 + 409.6)] > -21


def test_drawing_dragging_and_saving(widget, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    widget.handle("key", key="M")
    drag(widget, (widget.hz_to_x(99.8e6), widget.db_to_y(-50)), (widget.hz_to_x(100.1e6), widget.db_to_y(-30)))
    widget.handle("key", key="escape")
    drag(widget, (widget.hz_to_x(99.95e6), widget.db_to_y(-40)), (widget.hz_to_x(99.95e6), widget.db_to_y(-45)))
    for key in "SSoovv":
        widget.handle("key", key=key)
    masks = list(tmp_path.glob("*mask*"))
    np.testing.assert_allclose(read_mask(masks[0]), [(99.8e6, -55), (100.1e6, -35)])
    assert (len(masks), len(list(tmp_path.glob("*.png"))), len(list(tmp_path.iterdir()))) == (2, 2, 6)
    traces = np.genfromtxt(min(set(tmp_path.glob("*.csv")) - set(masks)), delimiter=",", names=True)
    np.testing.assert_allclose(traces["max_db"], widget.summary().max_db, atol=1e-3)
    widget.handle("key", key="L")
    widget.push(oracle.tone(9000, 0.4))
    widget.push(oracle.noise(9000, -60))
    assert "1 event" in texts(composed(widget))


def test_a_wrong_option_changes_nothing(widget):
    before = widget.options
    for wrong in (
        {"overlap": 1},
        {"colormap": "x"},
        {"center_hz": math.nan},
        {"trigger": 3},
        {"speed": 0},
        {"gain_db": 3},
    ):
        with pytest.raises(InputError):
            widget.configure(split=0.3, fft_size=64, **wrong)
    with pytest.raises(TypeError, match="did you mean 'fft_size'"):
        widget.configure(fftsize=64)
    widget.configure(**before)
    assert widget.options == before
    assert widget.summary().samples == 100_000


INPUTS = ["empty", "complex", "real", "file"]
PLACES = st.tuples(st.integers(-50, 700), st.integers(-50, 450))
GESTURES = st.one_of(
    st.tuples(st.just("key"), st.just((0, 0)), st.builds(dict, key=st.sampled_from(sorted(set(KEYS) - set("ovSRC"))))),
    st.tuples(st.sampled_from(["press", "move", "release", "leave"]), PLACES, st.builds(dict, shift=st.booleans())),
    st.tuples(st.just("wheel"), PLACES, st.builds(dict, steps=st.integers(-30, 30), shift=st.booleans())),
)


@settings(max_examples=20)
@given(
    st.lists(GESTURES, min_size=20, max_size=40),
    st.sampled_from([(640, 400), (1, 1), (90, 600)]),
    st.sampled_from(INPUTS),
)
def test_no_run_of_gestures_breaks_the_display(tmp_path_factory, gestures, size, kind):
    visits = (0, oracle.scene(30_000)), (3e5, oracle.scene(20_000))
    path = write_visits(tmp_path_factory.mktemp("x") / "x", *visits) if kind == "file" else None
    options = {"sample_rate": None if kind == "empty" else 1e6, "fft_size": 64, "trigger": Trigger(level_db=-30)}
    with FosphorWidget(path, device="fftw", **options) as widget:
        if kind in ("complex", "real"):
            widget.push(oracle.scene(30_000) if kind == "complex" else oracle.scene(30_000).real)
        for event, place, details in gestures:
            widget.handle(event, *place, **details)
            layout = composed(widget, *size).layout
            assert not widget._viewer.last_scene.examined.trouble
            assert all(column.width > 0 and column.low_hz < column.high_hz for column in layout.columns)
