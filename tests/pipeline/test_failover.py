"""A device that fails in mid-run, and one that is too small."""

import itertools
import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import oracle
import pytest
from support import burst, write_sigmf

import fosphorpy
from fosphorpy.core.options import Options
from fosphorpy.engines.opencl.backend import OpenClBackend
from fosphorpy.engines.opencl.runtime import cl
from fosphorpy.engines.opencl.shape import Limits
from fosphorpy.pipeline.pipeline import Pipeline
from fosphorpy.pipeline.pump import Pump


def break_device(backend):
    """Every later command gets a real error from the driver."""

    def fail(*args, **options):
        cl.Buffer(backend._context, cl.mem_flags.READ_WRITE, 0)

    backend._program.launch = backend._fetch = fail


def test_totals_go_on_from_the_checkpoint_and_the_loss_is_counted(opencl, caplog):
    blocks = np.split(oracle.scene(4 * 10240), 4)
    with fosphorpy.Analyzer(overlap=0, device=opencl.id) as analyzer:
        analyzer._pipeline._processor._checkpoint_due = 0
        for number, block in enumerate(blocks):
            if number == 2:
                break_device(analyzer._pipeline._processor.engine.backend)
            analyzer.feed(block)
            analyzer._pipeline.drain()
        summary = analyzer.summary()
    assert "carrying on with FFTW" in caplog.text
    assert (summary.device, summary.samples, summary.dropped_samples) == ("FFTW", 20480, 20480)
    oracle.assert_agrees(summary, oracle.spectra_db(np.concatenate([blocks[0], blocks[3]]), hop=1024))


def test_a_file_is_read_again_so_that_nothing_is_lost(opencl, tmp_path):
    samples, events = oracle.scene(5_000_000), []
    samples.tofile(tmp_path / "x.cf32")
    real = fosphorpy.pipeline.processor.Processor.process

    def process(processor, block, flush, looks_back):
        if block.position and processor.failover.device.id != "fftw":
            break_device(processor.engine.backend)
        real(processor, block.part(0, block.samples), flush)

    options = {"overlap": 0, "trigger": fosphorpy.Trigger(level_db=-15), "on_event": events.append}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fosphorpy.pipeline.processor.Processor, "process", process)
        patch.setattr(fosphorpy.pipeline.pump.Pump, "_worth_reading", lambda self: 3_000_320)
        summary = fosphorpy.analyze(tmp_path / "x.cf32", device=opencl.id, **options)
    assert (summary.device, summary.dropped_samples, len(events)) == ("FFTW", 0, 1)
    oracle.assert_agrees(summary, oracle.spectra_db(samples, hop=1024))


def test_a_span_is_read_again_from_its_checkpoint(opencl, tmp_path, monkeypatch):
    oracle.scene(4_000_000).tofile(path := tmp_path / "x.cf32")
    wanted, real = (
        fosphorpy.analyze(path, span=(0.1, 0.15), device="fftw"),
        fosphorpy.pipeline.processor.Processor.process,
    )

    def process(processor, block, flush, looks_back):
        processor._checkpoint_due = 0
        if block.position > 1_000_000 and processor.failover.device.id != "fftw":
            break_device(processor.engine.backend)
        real(processor, block, flush)

    monkeypatch.setattr(fosphorpy.pipeline.processor.Processor, "process", process)
    monkeypatch.setattr(Pump, "_worth_reading", lambda self: 700_001)
    found = fosphorpy.analyze(path, span=(0.1, 0.15), device=opencl.id)
    assert (found.device, found.samples, found.spectra) == ("FFTW", wanted.samples, wanted.spectra)
    np.testing.assert_allclose(found.mean_db, wanted.mean_db, atol=0.001)


def test_a_display_survives_a_failure_while_it_draws(opencl):
    with fosphorpy.FosphorWidget(device=opencl.id) as widget:
        widget.push(oracle.scene(9000))
        widget.summary()
        break_device(widget._pipeline._processor.engine.backend)
        widget.snapshot(400, 300)
        widget.push(oracle.tone(9000, 0.25))
        assert widget.summary().device == "FFTW"
        assert widget.summary().peak()[1] == pytest.approx(-20, abs=0.01)


def test_memory_is_sized_from_the_device(opencl, monkeypatch):
    real = Limits.of(opencl.type, opencl.traits)
    for mib in (1024, 256):
        small = replace(real, global_bytes=mib << 20, allocation_bytes=mib << 18)
        monkeypatch.setattr(Limits, "of", lambda kind, traits, small=small: small)
        if mib == 256:
            with pytest.raises(fosphorpy.DeviceError, match="MiB"):
                fosphorpy.FosphorWidget(fft_size=65536, device=opencl.id)
            continue
        with fosphorpy.FosphorWidget(fft_size=65536, device=opencl.id) as widget:
            widget.push(oracle.tone(200_000, 0.25))
            assert widget.summary().device == opencl.name


@pytest.mark.parametrize("source", ["file", "array"])
def test_a_fault_at_the_last_readback_loses_nothing(opencl, tmp_path, monkeypatch, source):
    samples, events, read = oracle.scene(100_000), [], OpenClBackend.read

    def failing(backend, name, rows=None):
        if name == "overview":
            break_device(backend)
        return read(backend, name, rows)

    samples.tofile(tmp_path / "x.cf32")
    monkeypatch.setattr(OpenClBackend, "read", failing)
    options = {"trigger": fosphorpy.Trigger(level_db=-15), "on_event": events.append, "device": opencl.id}
    summary = fosphorpy.analyze(tmp_path / "x.cf32" if source == "file" else samples, **options)
    assert (summary.device, summary.samples, summary.dropped_samples, len(events)) == ("FFTW", 100_000, 0, 1)
    oracle.assert_agrees(summary, oracle.spectra_db(samples))


@pytest.mark.parametrize("due", [0, math.inf], ids=["checkpoints", "none"])
def test_a_fault_at_any_readback_gives_the_same_totals_events_and_recordings(opencl, tmp_path, monkeypatch, due):
    # The third capture follows a gap, with no retune.
    captures = [
        {"sample_start": 20_000 * n, "frequency": hz, "global_index": 20_000 * n + n // 2}
        for n, hz in enumerate((1e8, 2e8, 2e8, 1e8))
    ]
    path = write_sigmf(tmp_path / "x", np.tile(burst(20_000), 4).tobytes(), "cf32_le", captures)
    fetch, calls = OpenClBackend._fetch, itertools.count()

    def run(failing_call):
        def failing(backend, *args):
            if next(calls) - first_call == failing_call:
                break_device(backend)
                backend._fetch()
            return fetch(backend, *args)

        events, first_call, folder = [], next(calls), tmp_path / str(failing_call)
        monkeypatch.setattr(OpenClBackend, "_fetch", fetch)
        keywords = {"trigger": fosphorpy.Trigger(level_db=-30), "on_event": events.append, "record": folder}
        with closing(Pipeline(path, Options().changed(keywords | {"device": opencl.id}))) as pipeline:
            monkeypatch.setattr(OpenClBackend, "_fetch", failing)
            totals = pipeline.run(
                lambda number: True, lambda block: setattr(pipeline._processor, "_checkpoint_due", due)
            )
        assert (len(totals.tunings), totals.count("dropped_samples")) == (2, 1)
        for tuning in totals.tunings:
            assert totals.summary(tuning).samples == 40_000
            oracle.assert_agrees(totals.summary(tuning), np.tile(oracle.spectra_db(burst(20_000)), (2, 1)))
        files = [file.read_bytes() for file in sorted(folder.glob("*-data"))]
        return [(event.start_sample, event.stop_sample) for event in events], files

    monkeypatch.setattr(Pump, "_worth_reading", lambda self: 7500)
    wanted, readbacks = run(-1), next(calls)
    assert (len(wanted[0]), len(wanted[1]), readbacks > 20) == (4, 4, True)
    for failing_call in range(1, readbacks):
        assert run(failing_call) == wanted, failing_call


def test_a_stop_before_a_file_is_read_again_counts_the_loss(opencl, tmp_path):
    burst(50_000).tofile(tmp_path / "x.cf32")
    with closing(Pipeline(tmp_path / "x.cf32", Options().changed({"device": opencl.id}))) as pipeline:

        def fail_and_stop(block):
            break_device(pipeline._processor.engine.backend)
            pipeline.pump.stop()

        totals = pipeline.run(lambda number: True, fail_and_stop)
    assert (totals.count("samples"), totals.count("dropped_samples")) == (0, 50_000)
