"""Samples in calls of a radio's size, which are gathered before the engine sees them."""

import ctypes
import signal
import threading

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_totals, burst, quantised, until

from fosphorpy import Analyzer, FosphorWidget, InputError, Trigger, analyze
from fosphorpy.core.axis import Tuning
from fosphorpy.core.block import Block, Info
from fosphorpy.core.encoding import CF32
from fosphorpy.engines.engine import Engine
from fosphorpy.sources.streams import queue


def taking(owner):
    return owner.feed if isinstance(owner, Analyzer) else owner.push


@pytest.mark.parametrize("kind", [Analyzer, FosphorWidget])
def test_one_buffer_used_again_and_again_gives_the_totals_of_the_whole(device, kind):
    """Long enough to fill several of the queue's chunks, with a large call among the small ones."""
    samples, buffer, start = oracle.scene(7_000_000), np.empty(1_500_000, np.complex64), 0
    with kind(device=device, overlap=0) as owner:
        for size in [8191] * 300 + [1_500_000, 0, 1] + [8192] * 400:
            piece = buffer[: min(size, len(samples) - start)]
            piece[:], start = samples[start : start + size], start + len(piece)
            taking(owner)(piece)
            piece[:] = np.nan
        assert_same_totals(owner.summary(), analyze(samples, device=device, overlap=0))


def test_small_calls_reach_the_engine_in_few_blocks(monkeypatch):
    feed, blocks = Engine.feed, []
    monkeypatch.setattr(Engine, "feed", lambda engine, *block: blocks.append(1) or feed(engine, *block))
    with Analyzer(device="fftw") as analyzer:
        for piece in oracle.noise(200 * 1000).reshape(200, -1):
            analyzer.feed(piece)
        assert analyzer.summary().samples == 200_000
    assert len(blocks) <= 3


def test_feed_has_delivered_every_event_that_has_ended(device):
    samples, events, late = np.tile(burst(), 6), [], 0
    analyze(samples, device=device, trigger=Trigger(level_db=-30), on_event=(all_events := []).append)
    with Analyzer(device=device, trigger=Trigger(level_db=-30), on_event=events.append) as analyzer:
        for stop in range(500, len(samples) + 1, 500):
            analyzer.feed(samples[stop - 500 : stop])
            late += len(events) != sum(event.stop_sample + 256 <= stop for event in all_events)
    assert (len(all_events), late) == (6, 0)


def test_ctrl_c_costs_no_call_that_has_returned(device, monkeypatch):
    plan, samples = Engine._plan, oracle.scene(20_000)
    with Analyzer(device=device) as analyzer:
        for piece in np.split(samples, 10):
            analyzer.feed(piece)
        monkeypatch.setattr(Engine, "_plan", lambda *args: (plan(*args), signal.raise_signal(signal.SIGINT))[0])
        with pytest.raises(KeyboardInterrupt):
            analyzer.summary()
        oracle.assert_agrees(analyzer.summary(), oracle.spectra_db(samples))


def test_the_last_small_push_is_processed_unasked():
    with FosphorWidget(device="fftw") as widget:
        for _ in range(5):
            widget.push(oracle.noise(1000))
        until(lambda: widget._pipeline.status().samples == 5000)


@pytest.mark.parametrize("kind", [Analyzer, FosphorWidget])
def test_samples_unlike_the_last_are_converted_or_refused(kind):
    stored, worth = quantised(oracle.scene(16_000), "cs16")
    floats, pairs = worth.astype(np.complex64), stored.reshape(-1, 2)
    pieces = [floats[:1000], floats[1000:2000], np.repeat(floats[2000:3000], 2)[::2], floats[3000:4000].astype(">c8")]
    pieces += [floats[4000:5000].astype(">c8"), worth[5000:6000], worth[6000:7000], list(floats[7000:8000])]
    with kind(device="fftw") as owner:
        take = taking(owner)
        for piece in pieces:
            take(piece)
        first, second, third = (part.tobytes() for part in np.split(pairs[10_000:], 3))
        buffers = first, memoryview(second + b"unused")[:-6], ctypes.create_string_buffer(third, len(third))
        for piece in (pairs[8000:9000], pairs[9000:10_000], *buffers):
            take(piece, "cs16")
        for piece, format, complaint in [(b"123", "cs16", "whole number"), (b"1234", None, "need a sample format")]:
            with pytest.raises(InputError, match=complaint):
                take(piece, format)
        oracle.assert_agrees(owner.summary(), oracle.spectra_db(worth))
        take(floats[:100])
        take(floats[:100])
    with pytest.raises(ValueError, match="closed"):
        take(floats[:100])


@pytest.mark.parametrize("kind", [Analyzer, FosphorWidget])
def test_no_sample_is_lost_between_threads(kind):
    piece = oracle.tone(4096, 0.25)
    with kind(device="fftw", overlap=0) as owner:
        threads = [threading.Thread(target=lambda: [taking(owner)(piece) for _ in range(500)]) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        summary = owner.summary()
    assert (summary.spectra, summary.min_db.max()) == (6000, pytest.approx(-20, abs=0.02))


@given(st.lists(st.tuples(st.sampled_from(["put", "extend", "read into", "take", "skip"]), st.integers(1, 40))))
def test_the_queue_gives_back_each_sample_in_its_place_and_leaves_it_there(steps):
    tuning, taken, position, wanted = Tuning(1.0, 0.0), [], 0, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(queue, "CHUNK_BYTES", 8 * 64)
        patch.setattr(queue, "BRIEF_BYTES", 8 * 20)
        blocks = queue.BlockQueue(Info("", CF32, tuning), 1 << 30)
        for step, count in [*steps, *[("take", 64)] * 2 * len(steps)]:
            data = np.arange(position, position + count, dtype=np.int64).view(np.uint8)
            if step == "take":
                taken += [] if blocks.empty else [blocks.take(count)]
                continue
            if step == "read into":
                data = blocks.buffer(8 * 40)[: len(data)]
                data.view(np.int64)[:] = range(position, position + count)
            follows = wanted and wanted[-1] == position - 1
            if step != "skip":
                if not (step == "extend" and follows and blocks.extend(data, CF32)):
                    blocks.put(Block(data, CF32, tuning, position), wait=False)
                wanted += range(position, position + count)
            position += count
    assert [value for block in taken for value in block.data.view(np.int64)] == wanted
    assert [place for block in taken for place in range(block.position, block.stop)] == wanted
    assert blocks.queued_bytes == 0
