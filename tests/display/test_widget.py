"""The widget as a library's guest."""

import gc
import io
import os
import threading

import numpy as np
import oracle
import pytest
from PIL import Image
from support import assert_same_totals, assert_tone_is_drawn, python, quantised, until

from fosphorpy import FosphorWidget, InputError, Trigger, analyze
from fosphorpy.display.picture import summary_scene


def test_push_takes_any_array_and_keeps_none(device):
    stored, worth = quantised(oracle.scene(24_000), "cs16")
    parts, ints = np.split(worth, 6), np.split(stored, 6)
    frozen = parts[3].astype(">c8")
    frozen.flags.writeable = False
    blocks = [
        parts[0].astype(np.complex64),
        parts[1].copy(),
        np.repeat(parts[2], 2)[::2],
        frozen,
        ints[4].reshape(-1, 2).copy(),
        ints[5].tobytes(),
    ]
    with FosphorWidget(format="cs16", device=device) as widget:
        for block in blocks:
            widget.push(block)
            if isinstance(block, np.ndarray) and block.flags.writeable:
                block[:] = 0
        oracle.assert_agrees(widget.summary(), oracle.spectra_db(worth))
        for wrong, complaint in (
            (np.zeros((3, 3), complex), "shape"),
            (np.zeros(4, np.int8), "cannot hold"),
            (b"abc", "whole number"),
            (["a"], "numbers"),
            (np.zeros(4), "mixed"),
        ):
            with pytest.raises(InputError, match=complaint):
                widget.push(wrong)
        widget.clear()
        widget.push(worth.real.astype(np.float16))
        oracle.assert_agrees(widget.summary(), oracle.spectra_db(worth.real.astype(np.float16).astype(float)))


def test_pushes_from_many_threads(device):
    block = oracle.tone(10_240, 0.25)
    with FosphorWidget(device=device) as widget:
        threads = [threading.Thread(target=lambda: [widget.push(block) for _ in range(50)]) for _ in range(4)]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            widget.snapshot(200, 150)
        assert_same_totals(widget.summary(), analyze(np.tile(block, 200), device=device))


def test_the_queue_is_bounded_and_drops_are_counted():
    block = np.zeros(1 << 20, np.complex64)
    with FosphorWidget(overlap=0, device="fftw") as widget:
        with widget._pipeline._processor._lock:  # stands for an engine that cannot keep up
            dropped = sum(widget.push(block, wait=False) for _ in range(20))
        summary = widget.summary()
        assert 9 << 20 < dropped == summary.dropped_samples == (20 << 20) - summary.samples
        assert sum(widget.push(block) for _ in range(20)) == 0


def test_a_workers_error_reaches_the_caller():
    widget = FosphorWidget(trigger=Trigger(level_db=-15), on_event=lambda event: 1 / 0, device="fftw")
    with pytest.raises(ZeroDivisionError):
        widget.push(oracle.scene(9000))
        widget.summary()
    widget.close()
    with pytest.raises(ValueError, match="closed"):
        widget.push(np.zeros(1))


def test_a_dropped_widget_takes_its_threads_with_it():
    before = threading.active_count()
    FosphorWidget(device="fftw").push(oracle.scene(2_000_000))
    gc.collect()
    until(lambda: threading.active_count() <= before)


def test_a_program_that_forgets_close_exits_silently_with_its_signals_intact():
    code = """
        import signal, oracle, fosphorpy, systems
        widgets = [fosphorpy.FosphorWidget(), fosphorpy.FosphorWidget(systems.endless_zeros(), format="cs8")]
        widgets[0].push(oracle.scene(3_000_000))
        widgets[0].snapshot()
        assert (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)) == (signal.default_int_handler, 0)
    """
    result = python(code)
    assert (result.stdout, result.stderr) == ("", "")


def test_notebooks_get_pictures():
    with FosphorWidget(device="fftw") as widget:
        widget.push(oracle.scene(50_000))
        picture, summary = Image.open(io.BytesIO(widget._repr_png_())), widget.summary()
        assert_tone_is_drawn(picture, widget._viewer.last_scene.layout, 0.1234)
    assert_tone_is_drawn(Image.open(io.BytesIO(summary._repr_png_())), summary_scene(summary, 960, 600).layout, 0.1234)


def test_files_are_read_without_linuxs_calls(tmp_path, monkeypatch):
    for name in ("preadv", "sched_getaffinity"):
        monkeypatch.delattr(os, name, raising=False)
    samples = oracle.scene(1_500_000)
    samples.tofile(path := tmp_path / "x.cfile")
    assert_same_totals(analyze(path, device="fftw"), analyze(samples, device="fftw"))
