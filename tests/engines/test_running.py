"""Persistence, traces, history and presenting, read from the bins behind the picture."""

import math
from dataclasses import replace

import numpy as np
import oracle
import pytest
import support

from fosphorpy.core.axis import Tuning
from fosphorpy.core.encoding import Encoding
from fosphorpy.core.frame import Patch, present_arrays
from fosphorpy.core.levels import Grid, to_db
from fosphorpy.core.options import Settings
from fosphorpy.engines.devices.builders import backend_for
from fosphorpy.engines.devices.choose import candidates
from fosphorpy.engines.devices.device import FFTW
from fosphorpy.engines.engine import Engine

CF32 = Encoding.named("cf32")


def engine_on(device, rate=1e6, **options):
    return Engine(Settings(**options), Tuning(rate), CF32, backend_for(next(candidates(device))), display=True)


def feed(engine, samples):
    engine.feed(samples.view(np.uint8), CF32)


def read(engine, name):
    return engine.backend.read(name)()


@pytest.mark.parametrize("decay_s", [0.05, math.inf])
def test_persistence_follows_its_formula(device, decay_s):
    engine, density, glow, before = engine_on(device, overlap=0, persistence_s=decay_s), 0, 0, 0
    weight = 0
    for step, spectra in enumerate([3, 40, 1, 17]):
        samples = oracle.scene(1024 * spectra, seed=step)
        feed(engine, samples)
        engine.picture.step()
        engine.picture.step()  # with nothing new, this must change nothing
        total = engine.summary().hits
        hits, before, keep = total - before, total, math.exp(-spectra * 1024 / 1e6 / decay_s)
        density, weight = keep * density + (1 - keep) * hits / spectra, keep * weight + 1 - keep
        wanted = total / engine.spectra if math.isinf(decay_s) else density / weight
        glow = np.where(hits > 0, 1, keep * glow)
        np.testing.assert_allclose(read(engine, "density"), wanted, rtol=1e-5)
        np.testing.assert_allclose(read(engine, "glow"), glow, rtol=1e-5)
        live, average, highest, lowest, _ = to_db(read(engine, "traces"))
        np.testing.assert_allclose(live, oracle.mean_db(oracle.spectra_db(samples, hop=1024)), atol=0.02)
    summary = engine.summary()
    np.testing.assert_allclose([average, highest, lowest], [summary.mean_db, summary.max_db, summary.min_db], atol=1e-3)


def test_turning_persistence_infinite_shows_all_hits(device):
    engine = engine_on(device, persistence_s=0.001)
    for seed in range(3):
        feed(engine, oracle.scene(20_000, seed))
        engine.picture.step()
    engine.configure(replace(engine.settings, persistence_s=math.inf))
    engine.picture.step()
    np.testing.assert_allclose(read(engine, "density"), engine.summary().hits / engine.spectra, rtol=1e-5)


def test_the_max_hold_can_decay_and_be_cleared(device):
    engine = engine_on(device, overlap=0, hold_decay_db_s=10)
    for samples in (oracle.tone(1024, 0.25), oracle.noise(512_000, -90)):
        feed(engine, samples)
        engine.picture.step()
    assert to_db(read(engine, "traces"))[2, 768] == pytest.approx(-25.12, abs=0.01)
    engine.picture.set_trace("max", np.zeros(1024, np.float32))
    assert not read(engine, "traces")[2].any()
    assert engine.summary().max_db[768] == pytest.approx(-20, abs=0.01)


def test_a_finer_grid_is_counted_beside_the_totals(device):
    engine = engine_on(device, overlap=0, persistence_s=math.inf)
    samples, grid = oracle.tone(4096, 0.25, 10 ** (-20.1 / 20)), Grid(-40, 1 / 16)
    feed(engine, 2 * samples)
    assert not engine.picture.use_grid(" fine", grid)
    feed(engine, samples)
    engine.picture.step()
    assert engine.picture.use_grid(" fine", grid)
    fine = read(engine, "density fine")[:, 768]
    assert fine.sum() == fine[int(19.9 * 16)] == 1
    oracle.assert_agrees(engine.summary(), oracle.spectra_db(np.concatenate((2 * samples, samples)), hop=1024))
    assert not engine.picture.use_grid(" fine", None)
    assert list(engine.backend.grids) == [""]


def test_history_rows_wrap_and_change_length(device):
    engine, samples = engine_on(device, fft_size=64, overlap=0, waterfall_span_s=0.15), oracle.scene(64 * 30_000)
    for number, block in enumerate(np.array_split(samples, 9)):
        engine.configure(replace(engine.settings, waterfall_span_s=0.15 if number != 6 else 0.6))
        feed(engine, block)
    rows = engine.picture.history.rows(engine.hop)
    assert set(np.diff(rows.start_clock)) >= {128, 512}
    assert len(rows.start_clock) == 8192
    low, high = (
        np.maximum.reduceat(x, rows.start_clock // 64) for x in oracle.bounds(oracle.spectra_db(samples, 64, 64))
    )
    oracle.assert_between("history", to_db(np.roll(read(engine, "history"), -rows.first, axis=0)), low, high)


def test_presenting_takes_the_maximum_under_each_value(device):
    engine = engine_on(device)
    feed(engine, oracle.scene(100_000))
    engine.picture.step()
    layers = {name: read(engine, name) for name in ("density", "glow", "traces", "history")}
    columns, spans = np.array([0, 2, 5, 636, 1021], np.int32), np.array([[3, 1], [2, 3], [8191, 4]], np.int32)
    levels = np.array([[190, 1], [200, 80], [1, 0]], np.int32)
    patches = [
        Patch("history", columns, 3, spans),
        Patch("traces", columns, 3, spans[:1]),
        Patch("density", columns, 3, levels),
    ]
    found = engine.backend.present(patches)()
    wanted = [
        to_db(layers["history"].take(range(a, a + n), 0, mode="wrap")[:, c : c + 3].max())
        for a, n in spans
        for c in columns
    ]
    wanted += [to_db(layers["traces"][3, c : c + 3].min()) for c in columns]
    np.testing.assert_allclose(found[:20], wanted, atol=0.005)
    np.testing.assert_allclose(found[20:], present_arrays(layers, patches[2:]), atol=1e-3)
    assert found[28] > 0.6
    assert not found[30:].any()


def test_state_moves_between_engines(opencl):
    samples = oracle.scene(60_000)
    moved, stayed = engine_on(opencl.id), engine_on(opencl.id)
    for number, block in enumerate(np.array_split(samples, 3)):
        for engine in (moved, stayed):
            feed(engine, block)
            engine.picture.step()
        moved.move(backend_for(opencl if number % 2 else FFTW))
    oracle.assert_agrees(moved.summary(), oracle.spectra_db(samples))
    np.testing.assert_allclose(read(moved, "density").sum(axis=0), read(stayed, "density").sum(axis=0), rtol=1e-4)
    np.testing.assert_allclose(to_db(read(moved, "history")), to_db(read(stayed, "history")), atol=0.02)


@pytest.mark.parametrize(
    ("size", "spectra", "limits"),
    [
        (64, 75, "False, 1, 1, 64, 32768"),
        (2048, 2, "False, 1, 1, 256, 32768"),
        (2048, 2, "False, 1, 1, 64, 16384"),
        (256, 9, "True, 1, 8, 64, 0"),
    ],
)
def test_oclgrind_finds_no_race_or_bad_access(tmp_path, size, spectra, limits):
    vendors = support.oclgrind_vendors(tmp_path)
    code = f"""
        import numpy as np, oracle
        from functools import partial
        from fosphorpy.core.encoding import Encoding
        from fosphorpy.engines.backend import Zone
        from fosphorpy.engines.engine import Engine
        from fosphorpy.engines.opencl.backend import Limits, OpenClBackend, cl
        from fosphorpy.core.frame import Patch
        from fosphorpy.core.options import Settings
        from fosphorpy.core.axis import Tuning

        platform, = cl.get_platforms()
        assert platform.name == "Oclgrind"
        make = partial(OpenClBackend, cl.Context(platform.get_devices()), "", Limits({limits}, 1 << 30, 1 << 26))
        cf32, samples, found = Encoding.named("cf32"), oracle.scene({size * spectra}), []
        samples[7] = np.nan
        engine = Engine(Settings({size}, overlap=0, waterfall_span_s=100), Tuning(), cf32, make, {size} < 2048)
        engine._overview.shift = 7
        engine.zone, engine.on_scanned = Zone(np.full({size}, 22000, np.int32), 65536), found.append
        engine.feed(samples.view(np.uint8), cf32)
        engine.flush()
        oracle.assert_agrees(engine.summary(), oracle.spectra_db(np.nan_to_num(samples), {size}, {size}))
        assert sum(len(scanned.matches) for scanned in found) == {spectra}
        if {size} == 64:
            engine.picture.step()
            engine.backend.halve_overview()
            patches = [Patch(x, np.int32([0, 62]), 2, np.int32([[0, 2]])) for x in ("density", "traces", "history")]
            assert len(engine.backend.present(patches)()) == 6
    """
    checks = {"OCL_ICD_VENDORS": str(vendors), "OCLGRIND_DATA_RACES": "1"}
    if limits.startswith("True"):  # optimised, the CPU form needs LLVM intrinsics that Oclgrind lacks
        checks["OCLGRIND_BUILD_OPTIONS"] = "-cl-opt-disable"
    result = support.python(code, env=support.HEADLESS | checks)
    assert result.stderr == ""


def test_pictures_that_are_presented_at_once_do_not_mix(device):
    """Two threads wait for their values outside the lock, so the second may begin before the first has them."""
    engine = engine_on(device)
    feed(engine, oracle.scene(50_000))
    bins = np.arange(1024, dtype=np.int32)
    patches = [[Patch("history", bins, 1, np.int32([[row, 1]]))] for row in (0, 2)]
    alone = [engine.backend.present(each)() for each in patches]
    begun = [engine.backend.present(each) for each in patches]
    engine.bad_samples()
    np.testing.assert_array_equal([finish() for finish in begun], alone)
    assert not np.array_equal(*alone)
