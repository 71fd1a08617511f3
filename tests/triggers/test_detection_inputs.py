"""Detection however the samples come, on real recordings, and with what shapes events."""

import json
import re
import shutil
import tracemalloc
from contextlib import closing
from dataclasses import replace

import numpy as np
import oracle
import pytest
import references
from planting import SIZE, Band, Burst, detect, planted_band, score
from support import cli, require, write_visits

import fosphorpy
from fosphorpy import Analyzer, Trigger
from fosphorpy.core.axis import Tuning
from fosphorpy.core.encoding import CF32
from fosphorpy.core.options import Options, Settings
from fosphorpy.engines import tiles, tiling
from fosphorpy.engines.devices.builders import backend_for, limits_of, plain_context
from fosphorpy.engines.engine import Engine
from fosphorpy.engines.host.backend import FftwBackend
from fosphorpy.engines.opencl.backend import OpenClBackend
from fosphorpy.engines.opencl.runtime import cl
from fosphorpy.pipeline.pipeline import Pipeline
from fosphorpy.pipeline.processor import Processor
from fosphorpy.pipeline.pump import Pump
from fosphorpy.triggers import watch
from fosphorpy.triggers.detection.detector import Detector
from fosphorpy.triggers.runs import Rules


@pytest.fixture(scope="module")
def busy():
    """Bursts, a carrier, FSK, a keyed signal, a weak one and a gain step."""
    band, _ = planted_band(25, 1400, seed=5)
    band.add_fsk(Burst(300, 200, -350, 60, 45), 3)
    band.add(Burst(100, 600, 420, 0, 1))
    band.add(Burst(900, 400, -20, 0, 50), np.repeat(np.arange(50) % 2, 8 * SIZE))
    band.samples[777 * SIZE :] *= 3
    return band.samples


def fed(samples, cuts, trigger, **options):
    events = []
    with Analyzer(sample_rate=SIZE, trigger=Trigger(detect=True, **trigger), on_event=events.append, **options) as run:
        for block in np.split(samples, cuts):
            run.feed(block)
    return events


def assert_same(found, wanted):
    def exact(events):
        return [replace(event, peak_db=0, power_db=0, snr_db=0) for event in events]

    def levels(events):
        return np.array([(event.peak_db, event.power_db, event.snr_db) for event in events])

    assert exact(found) == exact(wanted) and np.abs(levels(found) - levels(wanted)).max() < 0.015


@pytest.mark.parametrize(
    ("trigger", "options"),
    [
        ({}, {}),
        ({"merge_gap_s": 12, "max_duration_s": 150.5, "holdoff_s": 1}, {"overlap": 0.6}),
        ({}, {"span": (-400, 0), "fft_size": 256}),
    ],
    ids=["plain", "merged and split", "span"],
)
def test_events_do_not_depend_on_how_the_input_is_cut(busy, device, trigger, options):
    whole = detect(busy, trigger, device=device, **options)
    cuts = np.sort(np.random.default_rng(1).integers(0, len(busy), 60))
    assert len(whole) > 40
    assert_same(fed(busy, [1, 700, 1025, *cuts[cuts > 1025]], trigger, device=device, **options), whole)


def test_nor_on_whether_it_is_a_file_or_a_pipe(busy, tmp_path):
    busy.tofile(path := tmp_path / "x.cf32")
    job = "--detect", "--no-window", "--rate", SIZE, "--device", "fftw"
    for result in (cli(path, *job), cli("--format", "cf32", *job, input=busy.tobytes())):
        events = [fosphorpy.Event(**json.loads(line) | {"utc": None}) for line in result.stdout.splitlines()]
        assert_same(events, detect(busy, device="fftw"))


def runs_through(samples, make_backend, size=SIZE, moves_to=None):
    runs, engine = [], Engine(Settings(size, overlap=0.5), Tuning(), CF32, make_backend)
    detector = Detector(engine.axis, Rules(size, 0, 0), runs.append, 0)
    engine.zone = detector.zone
    with closing(engine):
        for block in np.array_split(samples, 3):
            engine.feed(block.view(np.uint8), CF32)
            if moves_to:
                engine.move(moves_to.pop(0))
        detector.close()
    return [(run.start_sample, run.stop_sample, run.low_bin, run.high_bin) for run in runs]


@pytest.mark.parametrize("cores", [2, 16])
def test_the_engines_agree_in_every_form_round_their_rings_and_through_a_move(opencl, busy, monkeypatch, cores):
    wanted = runs_through(busy, FftwBackend)
    monkeypatch.setattr(tiling, "cores", lambda: cores)
    monkeypatch.setattr(tiles, "_GATHERED_POINTS", 1 << 16)
    small_gpu = replace(limits_of(opencl), vector_unit=False, work_group=32, local_bytes=16384, timely_points=1 << 16)

    def in_gpu_form(job):
        return OpenClBackend(plain_context(opencl.id), "", small_gpu, job, lasting=True)

    moves = [backend_for(opencl), FftwBackend, FftwBackend]
    for found in (runs_through(busy, in_gpu_form), runs_through(busy, FftwBackend, moves_to=moves)):
        assert len(set(found) & set(wanted)) >= 0.97 * max(len(found), len(wanted)) > 100


@pytest.mark.parametrize("fails_in", ["run", "search", "run after a checkpoint"])
def test_a_file_is_searched_again_after_a_failure(opencl, busy, tmp_path, monkeypatch, caplog, fails_in):
    busy.tofile(path := tmp_path / "x.cf32")
    real = Processor.process

    def fail(*args, **options):
        cl.Buffer(plain_context(opencl.id), cl.mem_flags.READ_WRITE, 0)

    def process(processor, block, flush, looks_back):
        if block.position > 1_300_000 and processor.failover.device.id != "fftw":
            backend = processor.engine.backend
            monkeypatch.setattr(*((backend.tiles(), "loud") if fails_in == "search" else (backend, "run")), fail)
        if "checkpoint" in fails_in:
            processor._checkpoint_due = 0
        real(processor, block, flush=True)

    def starts(device):
        return sorted(event.start_sample for event in detect(path, device=device))

    wanted = starts("fftw")
    monkeypatch.setattr(Processor, "process", process)
    monkeypatch.setattr(Pump, "_worth_reading", lambda self: 100_003)
    found = starts(opencl.id)
    if "checkpoint" in fails_in:
        lost = int(re.search(r"(\d+) samples that were on the failed device are not searched", caplog.text)[1])
        missed = [start for start in wanted if np.abs(np.subtract(found, start)).min() > 2 * SIZE]
        assert lost < 700 * SIZE and all(-lost - SIZE < start - 1_300_000 < SIZE for start in missed)
    else:
        assert found == wanted and "not searched" not in caplog.text and "carrying on" in caplog.text


def test_real_samples_and_a_span_give_true_frequencies(device):
    band = Band(400, slope_db=0)
    bursts = [band.add(Burst(100, 40, 200, 30, 25)), band.add(Burst(200, 100, 300, 0, 25))]
    assert score(bursts, detect(band.samples.real.copy(), device=device)) == ([], [])
    assert score(bursts[:1], detect(band.samples, span=(150, 250), fft_size=256, device=device)) == ([], [])


def test_a_retune_raises_nothing_of_itself(tmp_path):
    quiet, loud = Band(200, slope_db=15), Band(200, seed=2, slope_db=-15)
    quiet.add(Burst(190, 10, 100, 20, 20))
    loud.add(Burst(0, 10, 100, 20, 20))
    path = write_visits(tmp_path / "x", (1e8, quiet.samples), (2e8, 30 * loud.samples), (1e8, Band(9).samples))
    result = cli(path, "--detect", "--no-window", "--device", "fftw")
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(round(e["start_sample"] / SIZE, -1), round(e["peak_hz"], -5)) for e in events] == [
        (190, 100.1e6),
        (200, 200.1e6),
    ]


def test_events_come_soon_after_they_end():
    band, events = Band(900), []
    band.add(Burst(700, 10, 100, 20, 20))
    with Analyzer(sample_rate=SIZE, trigger=Trigger(detect=True), on_event=events.append, device="fftw") as analyzer:
        analyzer.feed(band.samples[: 810 * SIZE])
        assert len(events) == 1


def test_the_band_the_least_length_the_hold_off_and_the_offset_apply():
    band = Band(400)
    for burst in ((20, 30, -200), (60, 30, -200), (80, 6, 300), (100, 5, -210), (200, 30, -200), (210, 40, -100)):
        band.add(Burst(*burst, 10, 20))

    def starts(**trigger):
        return sorted(round(event.time_s, -1) for event in detect(band.samples, trigger, device="fftw"))

    assert starts(band=(-300, -150)) == [20, 60, 100, 200]
    assert starts(min_duration_s=15) == [20, 60, 200, 210]
    assert starts(holdoff_s=40) == [20, 100, 200, 210]
    assert starts(single=True) == [20]
    options = {"trigger": Trigger(detect=True, single=True), "level_offset_db": 7, "device": "fftw"}
    with closing(Pipeline(None, Options().changed(options))) as pipeline:
        pipeline.push(band.samples)
        pipeline._processor.finish()
        (shifted,), plain = pipeline.kept_events(), detect(band.samples, device="fftw")[0]
    assert (shifted.power_db - 7, shifted.snr_db) == pytest.approx((plain.power_db, plain.snr_db))


def test_a_storm_keeps_nothing_of_the_events_that_have_gone(monkeypatch):
    monkeypatch.setattr(watch, "_KEPT_EVENTS", 10)
    band, counts = Band(256, slope_db=0), [0]
    for start in range(0, 256, 16):
        for lane in range(4):
            band.add(Burst(start + 3 * lane, 4.5, 200 * lane - 300, 0, 20))

    def count(event):
        counts[0] += 1

    def memory_after(rounds):
        for _ in range(rounds):
            analyzer.feed(band.samples)
        only = tracemalloc.Filter(True, "*triggers*")
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([only]).traces)

    with Analyzer(trigger=Trigger(detect=True), on_event=count, device="fftw", overlap=0.5) as analyzer:
        tracemalloc.start()
        try:
            before, after = memory_after(8), memory_after(12)
        finally:
            tracemalloc.stop()
    assert counts == [20 * 64] and after - before < 200 * 12 * 64


def test_the_nb_iot_bursts_are_where_their_author_marked_them(recordings, device):
    events = references.events_in(recordings / references.NB_IOT, device)
    areas = references.against_annotations(recordings / references.NB_IOT, [e for e in events if e.snr_db > 10])
    assert (
        len(events) <= 12 and areas.touched == areas.annotations == 19 and areas.covered > 0.75 and areas.precise > 0.55
    )


@pytest.mark.parametrize("name", references.KEYED)
def test_each_burst_that_rtl_433_decodes_is_one_event(recordings, name):
    require(shutil.which("rtl_433"), "rtl_433 is not installed")
    sample_format, rate = references.KEYED[name]
    events = references.events_in(recordings / name, "fftw", merge_gap_s=references.MERGE_GAP_S)
    (burst,) = references.decoded_bursts(recordings / name, sample_format, rate)
    (event,) = references.overlapping(burst, events, rate)
    assert abs(event.start_sample - burst.start_s * rate) < 4 * SIZE
    assert abs(event.stop_sample - (burst.start_s + burst.length_s) * rate) < 4 * SIZE


def test_noise_from_an_eight_bit_receiver_raises_only_its_dc_line():
    stored = np.rint(oracle.noise(1 << 21, -38).view(np.float32) * 128 + 128).astype(np.uint8)
    (event,) = detect(stored, format="cu8", device="fftw")
    assert event.peak_hz == 0 and event.stop_sample == 1 << 21
