"""The occupancy trace, and a band's occupancy in the window."""

import numpy as np
import oracle
import pytest
from gestures import click_on, composed, keys, number
from support import until

from fosphorpy import FosphorWidget, analyze
from fosphorpy.core.options import View
from fosphorpy.display.gl import offscreen
from fosphorpy.display.picture import summary_scene
from fosphorpy.display.view.compose import compose
from fosphorpy.engines.tally import Tally

COUNT = 200_000
SAMPLES = oracle.noise(COUNT) + oracle.tone(COUNT, -0.25) + oracle.tone(COUNT, 0.125) * (np.arange(COUNT) < COUNT / 4)
OPTIONS = {"sample_rate": 1e6, "fft_size": 256}


def percent_drawn(picture, scene, hz):
    """The trace's highest point there, read off the labels of its scale."""
    ys = {label.text: layer.bounds(label) for layer in scene.over for label in layer.labels}
    top, bottom = (ys[text].y + ys[text].height / 2 - 1 for text in ("100%", "0%"))
    column = picture[: int(scene.layout.spectrum.bottom), round(scene.layout.columns[0].x(hz))].astype(int)
    return 100 * (bottom - np.flatnonzero(column[:, 0] - column[:, 1] > 50)[0]) / (bottom - top)


def test_the_trace_is_at_the_planted_shares_running_frozen_and_in_a_png(device):
    scene = summary_scene(
        analyze(SAMPLES, device=device, **OPTIONS), 800, 600, View(colormap="grey", traces=["occupancy"])
    )
    drawn = [(offscreen.render(scene), scene)]
    with FosphorWidget(device=device, colormap="grey", traces=(), **OPTIONS) as widget:
        widget.push(SAMPLES)
        click_on(widget, ("trace", "occupancy"))
        drawn.append((widget.snapshot(800, 600), widget._viewer.last_scene))
        keys(widget, "space", "6", "6")
        widget.push(SAMPLES[-50_000:])
        drawn.append((widget.snapshot(800, 600), widget._viewer.last_scene))
    for picture, scene in drawn:
        found = [percent_drawn(picture, scene, hz) for hz in (-250e3, 0, 125e3)]
        assert found == pytest.approx([100, 0, 25], abs=1.5)


def test_a_band_reads_the_totals_or_the_examined_stretch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with FosphorWidget(device="fftw", band=(100e3, 200e3), **OPTIONS) as widget:
        widget.push(SAMPLES)
        assert number(widget, "Occupancy #%") == pytest.approx(25, abs=0.5)
        widget.configure(time_range=(0, 0.1), traces=("occupancy",))
        assert number(widget, "Occupancy #%") == pytest.approx(50, abs=0.5)
        keys(widget, "k", "j", "t", "v")
        saved = np.genfromtxt(next(tmp_path.glob("*.csv")), delimiter=",", names=True)
        assert saved["occupancy"][[64, 128, 160]] == pytest.approx([1, 0, 0.5], abs=0.01)
        assert widget.options["traces"] == ("reference", "occupancy")


def test_a_running_picture_weighs_time_when_the_overlap_changes():
    with FosphorWidget(device="fftw", band=(100e3, 200e3), overlap=0.875, **OPTIONS) as widget:
        widget.push(SAMPLES[:50_000])
        widget.configure(overlap=0)
        widget.push(SAMPLES[50_000:])
        assert number(widget, "Occupancy #%") == pytest.approx(25, abs=0.5)


def test_hits_are_read_only_while_it_is_shown_and_it_catches_up_by_itself(monkeypatch):
    readers, read = [], Tally.start_hit_weights
    monkeypatch.setattr(Tally, "start_hit_weights", lambda tally: readers.append(tally) or read(tally))

    def share_after_a_paint():
        """As a host would, it paints only when the state has changed."""
        if (state := viewer.state()) != painted[0]:
            painted[:] = state, compose(viewer.scene(viewer.size)).occupancy
        return None if painted[1] is None else round(float(painted[1][160]), 2)

    with FosphorWidget(device="fftw", **OPTIONS) as widget:
        viewer, painted = widget._viewer, [None, None]
        widget.push(SAMPLES[:50_000])
        composed(widget)
        assert not readers
        keys(widget, "6")
        until(lambda: share_after_a_paint() == 1)
        widget.push(SAMPLES[50_000:])
        until(lambda: share_after_a_paint() == 0.25)
