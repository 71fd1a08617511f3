"""Drawing and freezing change no total, and a frozen picture stays."""

import re

import numpy as np
import oracle
import pytest
from support import assert_same_totals, assert_tone_is_drawn, burst

from fosphorpy import FosphorWidget, Trigger, analyze
from fosphorpy.core.options import Options
from fosphorpy.display.viewer import Viewer
from fosphorpy.pipeline.pipeline import Pipeline

STILL = {"sample_rate": 1e6, "waterfall_span_s": 0.01, "hide": ("status", "toolbar")}


def shown_duty(widget):
    widget.snapshot()
    texts = " ".join(label.text for layer in widget._viewer.last_scene.over for label in layer.labels)
    return float(re.search(r"([\d.]+)% above", texts)[1])


def test_drawing_on_a_fine_grid_changes_no_total(device):
    samples = oracle.noise(102_400, -60) + oracle.tone(102_400, 0.25) * (np.arange(102_400) < 26 * 1024)
    with FosphorWidget(db_per_div=2, ref_level_db=-10, overlap=0, band=(0.2, 0.3), device=device) as widget:
        for _ in range(2):
            widget.push(samples)
            widget.snapshot()
        assert_same_totals(widget.summary(), analyze(np.tile(samples, 2), overlap=0, device=device))
        assert widget.summary().duty_cycle(0.2, 0.3, -40) == pytest.approx(0.26)
        assert (shown_duty(widget), widget._viewer.last_scene.frame.grid.step_db) == (26, 1 / 16)


def test_a_fine_grid_draws_a_level_where_it_is(device):
    look = {"db_per_div": 0.5, "ref_level_db": -18, "traces": (), "hide": ("grid", "legend")}
    with FosphorWidget(device=device, **look) as widget:
        widget.snapshot()
        widget.push(oracle.tone(500_000, 0.25, 10 ** (-20.15 / 20)))
        column = widget.snapshot()[50:400, int(widget.hz_to_x(0.25))].astype(int).sum(axis=1)
        y = 50.5 + np.average(range(350), weights=column - column.min())
        assert widget.y_to_db(y) == pytest.approx(-20.15, abs=0.05)


def test_two_viewers_of_one_pipeline_keep_their_own_pictures(device):
    options = Options().changed({"device": device})
    pipeline = Pipeline(None, options, display=True)
    fine, frozen = (Viewer(pipeline, options, open_input=lambda path: None) for _ in range(2))
    fine.configure(db_per_div=1)
    frames = []
    for _ in range(2):
        pipeline.push(burst())
        frozen.configure(frozen=True)
        frames = [viewer.scene((400, 300, 1)).frame for viewer in (fine, frozen)]
    assert [(frame.grid.step_db, frame.spectra) for frame in frames] == [(1 / 16, 67), (0.5, 32)]
    oracle.assert_agrees(pipeline.summary(), oracle.spectra_db(np.tile(burst(), 2)))
    pipeline.close()


@pytest.mark.parametrize("change", [{"center_hz": 5e6}, {"sample_rate": 2e6}])
def test_a_single_shots_picture_outlasts_a_retune(device, change):
    with FosphorWidget(trigger=Trigger(level_db=-30, single=True), device=device, **STILL) as widget:
        widget.push(burst())
        captured = widget.snapshot(500, 400)
        widget.configure(**change)
        widget.push(oracle.tone(50_000, -0.25))
        np.testing.assert_array_equal(widget.snapshot(500, 400), captured)
        assert (widget.options["frozen"], widget._viewer.last_scene.trace_db("max").argmax()) == (True, 768)
        widget.configure(frozen=False, trigger=None)
        hz = widget.options["center_hz"] or 0
        picture = widget.snapshot(500, 400)
        assert_tone_is_drawn(picture, widget._viewer.last_scene.layout, hz - widget.options["sample_rate"] / 4)


def test_a_retune_that_ends_a_single_shots_event_leaves_it_in_the_picture():
    with FosphorWidget(trigger=Trigger(level_db=-30, single=True), device="fftw", **STILL) as widget:
        widget.push(oracle.tone(9000, 0.25) + oracle.noise(9000, -60))
        widget.configure(center_hz=5e6)
        assert_tone_is_drawn(widget.snapshot(), widget._viewer.last_scene.layout, 250e3, down=0.5)


def test_the_duty_cycle_of_a_frozen_display_is_frozen(device):
    with FosphorWidget(overlap=0, band=(0.2, 0.3), device=device) as widget:
        widget.push(oracle.noise(10_240, -60) + oracle.tone(10_240, 0.25))
        widget.push(oracle.noise(10_240, -60))
        widget.configure(frozen=True)
        widget.push(oracle.noise(20_480, -60))
        assert shown_duty(widget) == 50
        widget.configure(frozen=False)
        assert shown_duty(widget) == 25
