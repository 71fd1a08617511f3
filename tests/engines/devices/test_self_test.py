"""That the self-test sees every kernel, and what follows when it fails."""

import queue
import re
import subprocess
import sys
import threading
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from support import assert_tone_is_drawn, quantised, until

import fosphorpy
from fosphorpy.core.encoding import CF32, LEVELS_DB, Encoding
from fosphorpy.core.errors import DeviceError
from fosphorpy.core.options import Settings
from fosphorpy.core.resources import KERNELS
from fosphorpy.engines.backend import Job
from fosphorpy.engines.devices import builders, timing, verdicts
from fosphorpy.engines.devices.builders import limits_of, plain_context
from fosphorpy.engines.devices.self_test import check_filters, check_kernels
from fosphorpy.engines.devices.self_test_tiles import check_tiles
from fosphorpy.engines.host.backend import FftwBackend
from fosphorpy.engines.opencl import binaries
from fosphorpy.engines.opencl.backend import OpenClBackend
from fosphorpy.engines.opencl.filters import OpenClFilters
from fosphorpy.engines.opencl.program import Program
from fosphorpy.engines.opencl.recipe import Recipe
from fosphorpy.engines.opencl.runtime import cl
from fosphorpy.engines.opencl.shape import Limits, choose_shape

ALL = {name for file in KERNELS.glob("*.cl") for name in re.findall(r"__kernel[^{;]*?void (\w+)", file.read_text())}
SMALL_GPU = {"vector_unit": False, "work_group": 32, "local_bytes": 16384}
"""It splits a transform of 2,048 points."""


def check_all(device, size=2048, **changes):
    limits, context = replace(limits_of(device), **changes), plain_context(device.id)
    backend = OpenClBackend(context, "", limits, Job(Settings(size), CF32, True), lasting=True)
    check_kernels(backend, backend.long_slice)
    check_tiles(OpenClBackend(context, "", limits, Job(Settings(size), CF32, False), lasting=True))
    backend = OpenClBackend(context, "", limits, Job(Settings(size), LEVELS_DB, True), lasting=True)
    check_kernels(backend, backend.long_slice)
    check_filters(partial(OpenClFilters, context, limits, lambda given: given), CF32, 40_000)


@pytest.mark.parametrize("kernel", [None, *sorted(ALL)])
def test_it_notices_any_kernel_that_leaves_work_undone(opencl, monkeypatch, kernel):
    launch, allocate, launched = Program.launch, OpenClBackend._allocate, set()

    def allocate_zeroed(backend, size, zeroed=True):
        """New memory may hold the right answers of the test before. Another queue may be the next to write it."""
        buffer = allocate(backend, size)
        backend._queue.finish()
        return buffer

    def launch_too_few(program, name, items, group, *args, **more):
        launched.add(name)
        if name != kernel:
            return launch(program, name, items, group, *args, **more)
        if (groups := -(-items[0] // group[0])) == 1:
            return cl.enqueue_marker(program._queue)
        return launch(program, name, (groups // 2 * group[0], *items[1:]), group, *args, **more)

    monkeypatch.setattr(Program, "launch", launch_too_few)
    monkeypatch.setattr(OpenClBackend, "_allocate", allocate_zeroed)
    if kernel is None:
        check_all(opencl, **SMALL_GPU)
        assert (launched, len(ALL)) == (ALL, 18)
    else:
        with pytest.raises(DeviceError, match="wrongly"):
            check_all(opencl, **SMALL_GPU)


SLIPS = {
    None: ("", ""),
    "the main loop of tally": ("NOTE(code[i]);", "NOTE(code[i] + 9);"),
    "later slices": ("all_sum += sum[i];", "all_sum += first ? 2 * sum[i] : sum[i];"),
    "the phase": ("(length) - (phase), 0", "(length) + (phase), 0"),
    "a row begun before": ("pen->filled = at.filled;", "pen->filled = 0;"),
    "the ring's end": ("== at.rows ? 0 :", "== at.rows ? 1 :"),
    "the sum's error": ("(old - (total - taken)) + (added - taken)", "0"),
    "a zone's top": (" & code < upper;", ";"),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_it_notices_a_slip_in_a_path_that_only_some_batches_take(opencl, monkeypatch, slip):
    limits = replace(limits_of(opencl), vector_unit=False, work_group=256, local_bytes=32768)
    source = Recipe.source.fget
    monkeypatch.setattr(Recipe, "source", property(lambda recipe: source(recipe).replace(*SLIPS[slip])))
    backend = OpenClBackend(plain_context(opencl.id), "", limits, Job(Settings(64), CF32, False))
    with pytest.raises(DeviceError, match="wrongly") if slip else nullcontext():
        check_kernels(backend, backend.long_slice)


@pytest.mark.parametrize("size", [64, 512, 4096])
def test_it_passes_the_other_engine_in_every_format(size):
    for name in ("cf32", "cs16", "cs8", "cu8", "rf32", "rs16", "rs8", "ru8"):
        for swap in {False, name[0] == "c"}:
            check_kernels(FftwBackend(Job(Settings(size), Encoding.named(name).adjusted(None, swap), True)), 67)


def test_no_kernel_gets_a_larger_group_than_it_allows_and_tables_are_waited_for(opencl, monkeypatch):
    launch, ask, launches = Program.launch, cl.Kernel.get_work_group_info, {}
    free = ALL - {"transform", "tally"}

    def noting(program, name, items, group, *args, after=None, **more):
        launches[name] = np.prod(group), after
        return launch(program, name, items, group, *args, after=after, **more)

    monkeypatch.setattr(Program, "launch", noting)
    monkeypatch.setattr(
        cl.Kernel, "get_work_group_info", lambda k, *args: 20 if k.function_name in free else ask(k, *args)
    )
    check_all(opencl, **SMALL_GPU)
    assert {name: launches[name][0] for name in free} == dict.fromkeys(free, 16)
    assert all(isinstance(launches[name][1], cl.Event) for name in ("present_density", "present_levels"))


@pytest.fixture
def wrong_at_256(opencl, monkeypatch):
    verdict = builders.kernels_verdict
    wrong = {"error": "computes a spectrum wrongly"}
    monkeypatch.setattr(
        builders, "kernels_verdict", lambda on, size, *rest: wrong if size == 256 else verdict(on, size, *rest)
    )
    return opencl.id


def test_a_change_to_kernels_that_fail_goes_on_with_the_next_engine(wrong_at_256, caplog):
    samples = oracle.scene(9000)
    with fosphorpy.FosphorWidget(device=wrong_at_256) as widget:
        widget.configure(fft_size=256)
        widget.push(samples)
        oracle.assert_agrees(summary := widget.summary(), oracle.spectra_db(samples, 256, 64))
    assert (summary.device, caplog.text.count("256 points of cf32: computes a spectrum wrongly")) == ("FFTW", 1)
    with pytest.raises(DeviceError, match="wrongly"):
        fosphorpy.analyze(samples, fft_size=256, device=wrong_at_256)


def test_a_format_whose_span_fails_in_mid_run_is_filtered_as_floats(opencl, monkeypatch, caplog):
    verdict, (stored, worth) = builders.filters_verdict, quantised(oracle.scene(90_000), "cs16")
    wrong = {"error": "computes a span wrongly"}
    monkeypatch.setattr(
        builders, "filters_verdict", lambda on, kind, retry: wrong if kind.name == "cs16" else verdict(on, kind, retry)
    )
    with fosphorpy.Analyzer(span=(0.1, 0.15), device=opencl.id) as analyzer:
        analyzer.feed(worth[:30_000].astype(np.complex64))
        analyzer.feed(stored[60_000:], "cs16")
        summary = analyzer.summary()
    assert (summary.device, summary.samples, caplog.text.count("giving it floats")) == (opencl.name, 90_000, 1)
    np.testing.assert_allclose(
        summary.mean_db, fosphorpy.analyze(worth, span=(0.1, 0.15), device="fftw").mean_db, atol=0.02
    )


def test_no_test_of_new_settings_keeps_the_samples_waiting(opencl, monkeypatch):
    def noting(verdict):
        def first_asked(*args):
            held.setdefault(verdict.__name__, lock._owner == threading.get_ident())
            return verdict(*args)

        return first_asked

    with fosphorpy.FosphorWidget(device=opencl.id) as widget:
        held, lock = {}, widget._pipeline._processor._lock
        for name in ("kernels_verdict", "filters_verdict"):
            monkeypatch.setattr(builders, name, noting(getattr(builders, name)))
        widget.configure(span=(0.1, 0.15))
    assert held == {"kernels_verdict": False, "filters_verdict": False}


@pytest.fixture
def slow_test(opencl, monkeypatch):
    """Makes the test of 256 points last until its verdict is put in."""
    answers, real, known = queue.SimpleQueue(), builders.kernels_verdict, {}

    def kernels_verdict(on, size, *rest):
        if size == 256 and not known:
            known.update(answers.get(timeout=60))
        return known if size == 256 else real(on, size, *rest)

    monkeypatch.setattr(builders, "kernels_verdict", kernels_verdict)
    monkeypatch.setattr(builders, "known_verdict", lambda on, retry, size, *rest: (size != 256 or known) or None)
    return answers


@pytest.mark.parametrize("error", [None, "computes a spectrum wrongly"])
def test_a_watched_picture_goes_on_while_a_new_size_is_tested(opencl, slow_test, caplog, error):
    samples = oracle.scene(30_000)
    with fosphorpy.FosphorWidget(device=opencl.id, sample_rate=1e4) as widget:
        assert widget.needs_paint
        widget.configure(fft_size=256)
        widget.push(samples[:10_001])
        picture = widget.snapshot(500, 400)
        assert_tone_is_drawn(picture, widget._layout(), 1234)
        assert (widget.summary().device, widget._pipeline.status().device) == ("numpy", "numpy")
        slow_test.put({"error": error})
        until(lambda: widget.summary().device != "numpy")
        assert ("carrying on with FFTW" in caplog.text) == bool(error)
        assert_tone_is_drawn(widget.snapshot(500, 400), widget._layout(), 1234, down=0.03)
        widget.push(samples[10_001:])
        oracle.assert_agrees(summary := widget.summary(), oracle.spectra_db(samples, 256, 64))
    assert (summary.device, summary.dropped_samples) == ("FFTW" if error else opencl.name, 0)


def test_an_examined_picture_does_not_wait_either(opencl, slow_test):
    with fosphorpy.FosphorWidget(device=opencl.id, sample_rate=1e5) as widget:
        assert widget.needs_paint
        widget.push(oracle.tone(50_000, 0.25))
        reader = widget._viewer.examination.examiner._reader
        for start_s, name in ((0.1, "numpy"), (0.2, opencl.name)):
            widget.configure(time_range=(start_s, 0.3), fft_size=256)
            widget._viewer.examination.examiner.stretch.wait()
            traces_db = widget._viewer.scene((400, 300, 1.0)).frame.traces_db
            assert (traces_db.shape[1], traces_db[1].max()) == (256, pytest.approx(-20, abs=0.02))
            assert reader.engine.backend.name == name
            for _ in range(3):  # the running picture and the timeline may be waiting for it too
                slow_test.put({"error": None})
            reader._processor.failover._tester.wait()


def test_closing_ends_a_test_that_is_under_way_and_holds_nothing_against_the_device(opencl, tmp_path, monkeypatch):
    children = []

    def never_ending(*args, variables, **streams):
        children.append(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], **streams))
        return children[0]

    with fosphorpy.FosphorWidget(device=opencl.id) as widget:
        assert widget.needs_paint
        monkeypatch.setattr(verdicts, "cache_folder", lambda: tmp_path)
        monkeypatch.setattr(verdicts, "start_module", never_ending)
        widget.configure(fft_size=256)
        until(lambda: children)
    assert (children[0].poll() is not None, list(tmp_path.iterdir())) == (True, [])


def test_examining_with_kernels_that_fail_does_so_too(wrong_at_256, tmp_path, caplog):
    oracle.tone(100_000, 0.25).tofile(path := tmp_path / "x.cf32")
    with fosphorpy.FosphorWidget(path, sample_rate=1e6, loop=False, speed=np.inf, device=wrong_at_256) as widget:
        widget.wait()
        widget.configure(time_range=(0.02, 0.04), fft_size=256)
        widget.snapshot(400, 300)
        traces_db = widget._viewer.last_scene.frame.traces_db
    assert (traces_db.shape[1], traces_db[1].max()) == (256, pytest.approx(-20, abs=0.02))
    assert "carrying on with FFTW" in caplog.text


@pytest.mark.parametrize(
    ("points_per_s", "launch_s", "wanted"),
    [(1e8, 1e-4, 2**18), (2e9, 3e-4, 2**23), (2e9, 0.02, 2**22), (2e11, 1e-4, 2**29), (1e6, 1e-4, 2**17)],
)
def test_a_batch_is_sized_by_its_time(points_per_s, launch_s, wanted):
    taken = []

    def seconds_for(points):
        taken.append(points / points_per_s)
        return launch_s + taken[-1]

    assert timing.timely_points(seconds_for, 2**22) == wanted
    assert max(taken) <= max(0.02, 2**17 / points_per_s)


def test_the_measured_batch_is_used_whatever_the_count_of_units(opencl, monkeypatch):
    iris_xe, rx_6600 = (Limits(False, units, 1, 256, 65536, 8 << 30, 4 << 30, 2**21) for units in (96, 14))
    assert [choose_shape(each, 1024, 8).batch_points for each in (iris_xe, rx_6600)] == [2**21] * 2
    assert choose_shape(iris_xe, 1024, 8).block_bytes == 8 << 20
    small, job = replace(limits_of(opencl), **SMALL_GPU, timely_points=2**18), Job(Settings(2048), CF32, False)
    assert timing.time_kernels(OpenClBackend(plain_context(opencl.id), "", small, job, lasting=True)) >= 2**17
    monkeypatch.setattr(builders, "limits_of", lambda device: small)
    monkeypatch.setattr(builders, "kernels_verdict", lambda *_: {"error": None, "timely_points": 2**19})
    assert builders.backend_for(opencl)(job).batch_spectra == 2**19 // 2048


def test_a_program_is_kept_for_a_driver_that_keeps_none(opencl, tmp_path, monkeypatch):
    def answer():
        program, found = binaries.build(context, source, ("-w", "-DANSWER=42")), np.zeros(1, np.int32)
        buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
        program.answer(queue, (1,), None, buffer)
        cl.enqueue_copy(queue, found, buffer)
        return found[0], len(from_source)

    def noting(*args):
        if isinstance(args[1], str):
            from_source.append(args[1])
        return program_type(*args)

    context, program_type, from_source = plain_context(opencl.id), cl.Program, []
    source, queue = "__kernel void answer(__global int *out) { *out = ANSWER; }", cl.CommandQueue(context)
    monkeypatch.setattr(binaries, "_KEEP_THEIR_OWN", ())
    monkeypatch.setattr(binaries, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(binaries, "cl", SimpleNamespace(Program=noting, Error=cl.Error))
    assert [answer(), answer()] == [(42, 1), (42, 1)]
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes()[:-100])
    assert [answer(), answer()] == [(42, 2), (42, 2)]
