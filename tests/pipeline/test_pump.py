"""Pipes, pacing and playback."""

import math
import os
import threading
import time
from contextlib import closing, contextmanager, suppress

import numpy as np
import oracle
import pytest
from support import assert_same_totals, assert_tone_is_drawn, quantised, until
from systems import LINUX, NamedPipe, skip_unless

from fosphorpy import FosphorWidget, InputError, Trigger, analyze
from fosphorpy.core.options import Input
from fosphorpy.pipeline.pacing import TICK_S, FilePace, Shedding, StreamPace
from fosphorpy.sources.streams import byte_stream
from fosphorpy.sources.streams import pipe as pipe_source


@contextmanager
def fifo(folder, *pieces, name="pipe.cs16", pause_s=0.0):
    def write():
        with suppress(OSError), pipe.writer() as file:
            for piece in pieces:
                file.write(piece)
                time.sleep(pause_s)

    pipe = NamedPipe(folder, name)
    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    yield pipe.path
    writer.join()


def test_reads_of_1_3_and_7_bytes_and_a_last_half_sample(tmp_path, device, caplog):
    stored = quantised(oracle.scene(700), "cs16")[0]
    pieces = np.split(np.append(stored.view(np.uint8), np.uint8([1, 2])), np.cumsum([1, 3, 7] * 250))
    with fifo(tmp_path, *pieces, pause_s=1e-4) as path:
        assert_same_totals(
            analyze(path, fft_size=64, device=device), analyze(stored, format="cs16", fft_size=64, device=device)
        )
    assert "part of a sample" in caplog.text


@pytest.mark.parametrize("rate", [None, 5e6])
def test_a_pipe_loses_nothing_while_nobody_draws_and_its_end_is_marked(tmp_path, rate):
    stored, events = quantised(oracle.scene(6_000_000), "cs16")[0], []
    options = {"sample_rate": rate, "overlap": 0, "device": "fftw"}
    with (
        fifo(tmp_path, stored) as path,
        FosphorWidget(path, trigger=Trigger(level_db=-30), on_event=events.append, **options) as widget,
    ):
        until(lambda: widget._pipeline.status().ended and events)
        assert_same_totals(widget.summary(), analyze(stored, format="cs16", **options))
        assert_tone_is_drawn(widget.snapshot(400, 300), widget._viewer.last_scene.layout, 0.1234 * (rate or 1))


def test_a_fifo_with_no_writer_says_so_and_closes(tmp_path):
    with FosphorWidget(NamedPipe(tmp_path, "pipe").path, device="fftw") as widget:
        until(lambda: widget._pipeline.status().silent_s)
        widget.snapshot(800, 600)
        assert any(
            label.text.startswith("No data for") for layer in widget._viewer.last_scene.over for label in layer.labels
        )
        assert not widget._pipeline.status().ended


@pytest.mark.parametrize(
    ("data", "complaint"),
    [(b"", "empty"), (quantised(oracle.scene(9000), "cu8")[0], "--format cu8")],
    ids=["empty", "mistyped"],
)
def test_a_pipes_errors_reach_the_caller(tmp_path, data, complaint):
    with fifo(tmp_path, data, name="pipe") as path, FosphorWidget(path, sample_rate=1e6, device="fftw") as widget:
        until(lambda: widget._pipeline.pump.stopping)
        with pytest.raises(InputError, match=complaint):
            widget.summary()


def test_a_pipe_that_stays_full_is_reported_and_paced(tmp_path, caplog):
    began = time.monotonic()
    with fifo(tmp_path, bytes(40 << 20)) as path, FosphorWidget(path, sample_rate=1e6, device="fftw") as widget:
        until(lambda: "stays full" in caplog.text)
        assert widget.summary().samples <= 1.1e6 * (time.monotonic() - began) + (1 << 18)


def test_a_writer_whose_lumps_are_larger_than_the_pipe_is_not_held_up(tmp_path, caplog, monkeypatch):
    """As with rtl_sdr on Windows and macOS, whose pipes are small."""
    monkeypatch.setattr(pipe_source, "_FULL_S", 0.3)
    monkeypatch.setattr(byte_stream, "_PIPE_BYTES", 1 << 16)
    with (
        fifo(tmp_path, *[bytes(1 << 16)] * 10, pause_s=0.1) as path,
        FosphorWidget(path, sample_rate=1e7, device="fftw") as widget,
    ):
        until(lambda: widget._pipeline.status().ended)
    assert "stays full" not in caplog.text


def test_a_looping_tone_has_no_splatter(tmp_path, device):
    samples = oracle.tone(10_001, 0.1234)
    samples.tofile(tmp_path / "x.cfile")
    with FosphorWidget(tmp_path / "x.cfile", device=device) as widget:
        until(lambda: widget._pipeline._processor.engine.samples > 100_000)
        low, high = oracle.bounds(oracle.spectra_db(samples))
        oracle.assert_between("max", widget.summary().max_db, low.max(axis=0), high.max(axis=0))


def test_pause_step_seek_and_the_end(tmp_path):
    oracle.scene(2_000_000).tofile(tmp_path / "x.cfile")
    with FosphorWidget(
        tmp_path / "x.cfile", sample_rate=2e5, waterfall_span_s=5, paused=True, loop=False, device="fftw"
    ) as widget:
        pipeline = widget._pipeline
        for key, position in ((".", 20_000), ("]", 120_000), ("]", 220_000), ("[", 120_000)):
            widget.handle("key", key=key)
            until(lambda position=position: pipeline.status().position == position)
        assert widget.summary().samples == 20_000
        widget.snapshot()
        line = dict(widget._viewer.last_scene.layout.rects)["timeline"]
        widget.handle("press", line.x + 0.9 * line.width, line.y + 2)
        until(lambda: pipeline.status().position == 1_800_000)
        widget.configure(speed=math.inf, paused=False)
        until(lambda: pipeline.status().ended)
        assert widget.summary().samples == 220_000
        widget.snapshot()
        widget._painted = widget._state()
        assert not widget.needs_paint
        widget.handle("key", key="l")
        until(lambda: widget.summary().samples > 2_300_000)


def test_playback_keeps_the_true_rate_and_never_sprints():
    playback, played = FilePace(), 0
    for tick in range(600):
        playback.took(count := playback.allowance(tick * TICK_S, 48_000))
        played += count
    assert played == pytest.approx(480_000, abs=1)
    assert playback.allowance(100, 48_000) <= 12_000


@pytest.mark.parametrize("head_start", [0, 200_000])
def test_lumps_twice_a_second_scroll_smoothly_and_no_delay_stays(head_start):
    smoother, backlog, taken = StreamPace(), head_start, []
    for tick in range(600):
        backlog += 131_072 * (tick % 30 == 0)
        smoother.took(count := min(backlog, smoother.due(tick * TICK_S, 262_144, backlog)))
        backlog -= count
        taken.append(count)
    assert max(taken[240:]) < 1.15 * 262_144 * TICK_S
    assert np.mean(np.array(taken[240:]) > 0) > 0.9
    assert backlog == 0


def simulate(rate, spectra_per_s, hop, size, seconds, shedding):
    """A steady source and an engine of a given speed. Yields the time, the hop and how late the output is."""
    now = done = dropped = 0
    in_force = hop
    while now < seconds:
        queued = int(now * rate) - done - dropped
        room = min(2 * rate, shedding.most_queued)
        dropped, queued = dropped + max(0, queued - int(room)), min(queued, int(room))
        most = (1 << 21) // size
        shedding.observe(now, done, queued, queued > most * in_force, queued / room)
        in_force = shedding.hop(hop, size)
        taken, speed = min(queued, most * in_force), spectra_per_s(now) * in_force
        now, done = now + taken / speed + (0.01 if taken == queued else 0), done + taken
        yield now, in_force, queued / speed, dropped


@pytest.mark.parametrize(("rate", "size", "speed"), [(10e6, 1024, 60e3), (2.4e6, 65536, 500), (2.4e6, 65536, 50)])
def test_overlap_goes_before_any_sample_and_comes_back(rate, size, speed):
    hop = round(size * 0.01)
    steps = list(simulate(rate, lambda now: speed if now < 20 else 4 * rate / hop, hop, size, 60, Shedding()))
    assert max(late for now, _, late, _ in steps if now > 2) < 1.2
    assert (steps[-1][1], steps[-1][3]) == (hop, 0)


def test_with_no_overlap_left_samples_are_dropped_sooner_than_be_late():
    *_, (_, hop, late, dropped) = simulate(30e6, lambda now: 10e3, 256, 1024, 20, Shedding())
    assert (hop, dropped > 0, late < 1.1) == (1024, True, True)


def test_one_stall_costs_no_overlap():
    steps = simulate(10e6, lambda now: 700 if 1 <= now < 1.01 else 80e3, 256, 1024, 5, Shedding())
    assert {hop for _, hop, _, _ in steps} == {256}


def test_a_live_source_that_outruns_the_engine_loses_overlap_and_then_blocks():
    from fosphorpy.core.axis import Tuning
    from fosphorpy.core.block import Block, Info
    from fosphorpy.core.encoding import Encoding
    from fosphorpy.sources.base import Source

    class Flood(Source):
        kind, info, position = "live", Info("flood", Encoding.named("cs8"), Tuning()), 0

        def read(self, buffer):
            if self.interrupted.wait(0.001) or self.position > 4e8:
                return None
            self.position += len(buffer) // 2
            return Block(buffer, self.info.encoding, self.info.tuning, self.position - len(buffer) // 2)

    flood = Flood()
    with FosphorWidget(flood, device="fftw") as widget:
        until(lambda: widget._pipeline.status().ended)
        summary = widget.summary()
    assert summary.max_hop > summary.hop
    assert 0 < summary.dropped_samples == flood.position - summary.samples


def test_a_terminal_whose_reads_are_short_is_not_paused_for(monkeypatch):
    skip_unless(LINUX, "only Linux has pipes that are worth pausing for")
    import tty

    writer, reader = os.openpty()
    tty.setraw(reader)
    with closing(pipe_source.PipeSource("tty", reader, Input(format="cu8", sample_rate=250e3))) as source:
        source.shown, source.slack_s, samples = True, 1, 0
        monkeypatch.setattr(pipe_source.time, "sleep", lambda seconds: pytest.fail("it paused"))
        for _ in range(3):
            os.write(writer, bytes(range(100, 200)) * 20)
            samples += source.read(np.empty(1 << 20, np.uint8)).samples
    os.close(writer), os.close(reader)
    assert samples > 2000
