"""Intervals add up to the run that they cut, and break nothing in it."""

import itertools
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import oracle
import pytest
from support import burst, write_sigmf

import fosphorpy
from fosphorpy.core.axis import Tuning
from fosphorpy.core.block import Block, Info
from fosphorpy.core.encoding import CF32
from fosphorpy.core.options import Options
from fosphorpy.engines.opencl.backend import OpenClBackend
from fosphorpy.engines.opencl.runtime import cl
from fosphorpy.pipeline.pipeline import Pipeline
from fosphorpy.pipeline.pump import Pump
from fosphorpy.sources.base import Source

TUNING = Tuning(1e6, 1e8)


class Scripted(Source):
    kind = "live"

    def __init__(self, blocks):
        super().__init__()
        self.info, self._blocks = Info("script", CF32, blocks[0].tuning), iter(blocks)

    def read(self, buffer):
        return next(self._blocks, None)


def block_at(position, count, dropped=0, tuning=TUNING):
    data = oracle.noise(count, -40).view(np.uint8)
    return Block(data, CF32, tuning, position, 1.7e9 + position / 1e6, dropped=dropped)


def cut(source, every, prepare=lambda pipeline: None, on_block=lambda pipeline: None, **keywords):
    found = []
    with closing(Pipeline(source, Options().changed({"device": "fftw"} | keywords))) as pipeline:
        intervals = pipeline.cut_every(every, found.append)
        prepare(pipeline)
        intervals.finish(pipeline.run(lambda number: True, lambda block: on_block(pipeline)))
    return found


def total(intervals):
    return sum(summary for interval in intervals for summary in interval.summaries)


def assert_adds_up(found, wanted):
    for name in ("samples", "spectra", "bad_samples", "dropped_samples", "hits", "max_db", "min_db"):
        np.testing.assert_array_equal(getattr(found, name), getattr(wanted, name), name)
    np.testing.assert_allclose(found.mean_db, wanted.mean_db, atol=1e-3)


@pytest.mark.parametrize("keywords", [{}, {"span": (0.05, 0.25)}, {"remove_dc": True}], ids=["plain", "span", "dc"])
def test_intervals_add_up_to_the_whole_run(tmp_path, device, keywords):
    samples = oracle.scene(60_000)
    samples[[9_900, 10_006, 10_007, 30_000]] = np.nan
    samples.tofile(path := tmp_path / "x.cf32")
    found = cut(path, "10007samples", device=device, **keywords)
    assert [each.stretch for each in found] == [(n, min(n + 10_007, 60_000)) for n in range(0, 60_000, 10_007)]
    assert [each.counts["bad_samples"] for each in found] == [2, 1, 1, 0, 0, 0]
    assert_adds_up(total(found), fosphorpy.analyze(path, device=device, **keywords))


def test_each_has_the_spectra_that_end_in_it_however_the_input_is_read(tmp_path, monkeypatch):
    samples = oracle.scene(20_000)
    path = write_sigmf(tmp_path / "x", samples.tobytes(), "cf32_le", [{"datetime": "2024-01-01T00:00:00Z"}])
    wanted = oracle.spectra_db(samples[1000:])
    ends = 1024 + 256 * np.arange(len(wanted))
    for read in (777, 5000, 20_000):
        monkeypatch.setattr(Pump, "_worth_reading", lambda self, read=read: read)
        found = cut(path, "5ms", start="1ms")
        assert [each.stretch.start for each in found] == [1000, 6000, 11_000, 16_000]
        for each in found:
            (summary,) = each.summaries
            oracle.assert_agrees(summary, wanted[(ends - 1) // 5000 == each.index])
            assert each.start_time == pytest.approx(1704067200 + each.stretch.start / 1e6, abs=1e-6)
            assert summary.start_time == pytest.approx(1704067200 + summary.row_start_sample[0] / 1e6, abs=1e-6)


@pytest.mark.parametrize("span", [None, (0.1, 0.4)])
def test_an_event_and_its_recording_go_on_across_an_end(tmp_path, span):
    np.tile(burst(18_000), 2).tofile(path := tmp_path / "x.cf32")

    def run(every):
        events, folder = [], tmp_path / every
        cut(path, every, trigger=fosphorpy.Trigger(level_db=-30), on_event=events.append, record=folder, span=span)
        recordings = [Path(event.recording).with_suffix(".sigmf-data").read_bytes() for event in events]
        assert len(list(folder.glob("*-data"))) == len(events)
        return [replace(event, recording=None) for event in events], recordings

    events, recordings = run("1Msamples")
    assert (len(events), len(recordings), events[0].start_sample < 7500 < events[0].stop_sample) == (2, 2, True)
    assert run("2500samples") == (events, recordings)


def test_lost_samples_keep_the_intervals_on_time():
    blocks = [block_at(0, 4000), block_at(5500, 6500, 1500), block_at(31_000, 4000, 19_000)]
    found = cut(Scripted(blocks), "5ms")
    assert [(each.index, each.counts["samples"], each.counts["dropped_samples"]) for each in found] == [
        (0, 4000, 1000),
        (1, 4500, 500),
        (2, 2000, 3000),
        (6, 4000, 16_000),
    ]
    assert [each.start_time - 1.7e9 for each in found] == pytest.approx([0, 0.005, 0.01, 0.03], abs=1e-6)
    assert_adds_up(total(found), total(cut(Scripted(blocks), "1s")))


def test_samples_that_gave_no_spectrum_are_counted_in_the_next_summary():
    blocks = [block_at(0, 500), block_at(5000, 5000, 4500)]
    empty, full = cut(Scripted(blocks), "5ms")
    assert (empty.summaries, full.summaries[0].samples, full.summaries[0].dropped_samples) == ([], 5500, 4500)


def test_an_interval_keeps_its_duration_when_the_rate_changes():
    found = cut(Scripted([block_at(0, 7000), block_at(7000, 16_000, tuning=Tuning(2e6, 1e8))]), "5ms")
    assert [each.stretch for each in found] == [(0, 5000), (5000, 13_000), (13_000, 23_000)]
    assert [summary.sample_rate for summary in found[1].summaries] == [1e6, 2e6]


def test_a_stream_that_never_states_its_rate_is_refused():
    with pytest.raises(fosphorpy.InputError, match=r"--every: .* give --rate"):
        cut(Scripted([block_at(0, 7000, tuning=Tuning())]), "5ms")


@pytest.mark.parametrize("checkpoints", [False, True])
def test_a_device_that_fails_at_any_readback_changes_no_interval(opencl, tmp_path, monkeypatch, checkpoints):
    samples = burst(9000)
    samples[2900] = np.nan
    samples.tofile(path := tmp_path / "x.cf32")
    fetch, calls = OpenClBackend._fetch, itertools.count()

    def run(failing_call):
        def failing(backend, *args):
            if next(calls) - first_call == failing_call:
                cl.Buffer(backend._context, cl.mem_flags.READ_WRITE, 0)
            return fetch(backend, *args)

        def make_checkpoint_due(pipeline):
            if checkpoints:
                pipeline._processor._checkpoint_due = 0

        events, first_call = [], next(calls)
        monkeypatch.setattr(OpenClBackend, "_fetch", fetch)
        found = cut(
            path,
            "3000samples",
            prepare=lambda pipeline: monkeypatch.setattr(OpenClBackend, "_fetch", failing),
            on_block=make_checkpoint_due,
            device=opencl.id,
            trigger=fosphorpy.Trigger(level_db=-30),
            on_event=events.append,
        )
        return found, [(event.start_sample, event.stop_sample) for event in events]

    monkeypatch.setattr(Pump, "_worth_reading", lambda self: 3300)
    (wanted, wanted_events), readbacks = run(-1), next(calls)
    assert (len(wanted), len(wanted_events), readbacks > 10) == (3, 1, True)
    devices = set()
    for failing_call in range(1, readbacks):
        found, events = run(failing_call)
        assert [(each.stretch, each.counts) for each in found] == [(each.stretch, each.counts) for each in wanted]
        assert events == wanted_events, failing_call
        for one, other in zip(found, wanted, strict=True):
            np.testing.assert_allclose(one.summaries[0].mean_db, other.summaries[0].mean_db, atol=0.02)
        devices.add(tuple(each.summaries[0].device == "FFTW" for each in found))
    assert {(True, True, True), (False, True, True), (False, False, True)} <= devices
