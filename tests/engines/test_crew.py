"""The FFTW engine's helper processes."""

import os

import numpy as np
import oracle
import psutil
import pytest
from support import assert_same_totals, python, quantised, until
from systems import LINUX, WINDOWS, skip_unless

from fosphorpy import Analyzer, Trigger
from fosphorpy.engines.host import backend, crew


@pytest.fixture(autouse=True)
def eager(monkeypatch, tmp_path):
    """Three cores, and a crew at the first batch."""
    skip_unless(not WINDOWS, "Windows has no crew")
    monkeypatch.setattr(backend, "cores", lambda: 3)
    monkeypatch.setattr(backend, "_LEAST_CREW_POINTS", 0)
    for name, value in {"LEAST_CORES": 3, "_WATCH_S": 0, "_BUSY_SHARE": 0, "cache_folder": lambda: tmp_path}.items():
        monkeypatch.setattr(crew, name, value)


def crew_of(analyzer):
    return analyzer._pipeline._processor.engine.backend._crew


def hire(analyzer, samples, format=None):
    analyzer.feed(samples, format)
    analyzer.clear()
    until(lambda: crew_of(analyzer).ready)
    return [psutil.Process(helper._child.pid) for helper in crew_of(analyzer)._helpers]


def without_own_workers(analyzer, monkeypatch):
    for worker in analyzer._pipeline._processor.engine.backend._workers:
        monkeypatch.setattr(worker, "transform", None)
        monkeypatch.setattr(worker, "count", None)


@pytest.mark.parametrize(("size", "format", "in_memory"), [(1024, None, True), (64, "cs16", False)])
def test_helpers_give_the_totals_and_events_that_threads_do(monkeypatch, size, format, in_memory):
    if not in_memory:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    samples = oracle.scene(700_001)
    samples, worth = quantised(samples, format) if format else (samples, samples.copy())
    if not format:
        samples[[5, 400_000]], worth[[5, 400_000]] = np.nan, 0
    found, events = [], []
    for has_crew in (True, False):
        monkeypatch.setattr(crew, "LEAST_CORES", 3 if has_crew else 4)
        events.append(own := [])
        with Analyzer(device="fftw", fft_size=size, trigger=Trigger(level_db=-12), on_event=own.append) as analyzer:
            if has_crew:
                helpers = hire(analyzer, samples[:2048], format)
                without_own_workers(analyzer, monkeypatch)
            else:
                analyzer.feed(samples[:2048], format)
                analyzer.clear()
            analyzer.feed(samples, format)
            found.append(analyzer.summary())
    assert_same_totals(*found)
    oracle.assert_agrees(found[0], oracle.spectra_db(worth, size, size // 4))
    assert events[0] == events[1] and len(events[0]) == 1
    assert (len(helpers), [each for each in helpers if each.is_running()]) == (3, [])


@pytest.mark.parametrize("phase", ["transform", "count"])
def test_nothing_is_lost_with_a_helper_that_is_killed(monkeypatch, phase):
    samples, work = oracle.scene(600_064), crew.Crew.work

    def killing(self, method, tasks):
        if method == phase:
            helpers[1].kill()
        return work(self, method, tasks)

    with Analyzer(device="fftw") as analyzer:
        helpers = hire(analyzer, samples[:2048])
        monkeypatch.setattr(crew.Crew, "work", killing)
        for part in np.split(samples, 2):
            analyzer.feed(part)
        oracle.assert_agrees(analyzer.summary(), oracle.spectra_db(samples))
        assert not any(each.is_running() for each in helpers)


def test_there_is_one_crew_at_a_time_and_none_for_an_engine_that_keeps_up(monkeypatch):
    samples = oracle.scene(200_000)
    with Analyzer(device="fftw") as second:
        with Analyzer(device="fftw") as first:
            hire(first, samples)
            second.feed(samples)
            assert not crew_of(second)._helpers
        monkeypatch.setattr(crew, "_BUSY_SHARE", 1.1)
        second.feed(samples)
        assert not crew_of(second)._helpers
        monkeypatch.setattr(crew, "_BUSY_SHARE", 0)
        assert hire(second, samples)


def test_helpers_end_with_a_parent_that_is_killed(tmp_path):
    code = """
        import os, pathlib, sys, oracle, fosphorpy
        from fosphorpy.engines.host import backend, crew
        backend.cores, crew.cache_folder = lambda: 2, lambda: pathlib.Path(sys.argv[1])
        crew.LEAST_CORES = crew._WATCH_S = crew._BUSY_SHARE = 0
        analyzer = fosphorpy.Analyzer(device="fftw")
        analyzer.feed(oracle.noise(2048))
        print(*(each._child.pid for each in analyzer._pipeline._processor.engine.backend._crew._helpers), flush=True)
        os._exit(0)
    """

    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    first, second = map(int, python(code, tmp_path).stdout.split())
    until(lambda: has_ended(first) and has_ended(second))


def test_a_forked_copy_leaves_the_helpers_and_threads_to_its_parent(tmp_path):
    skip_unless(LINUX, "only Linux forks safely")
    code = """
        import os, pathlib, sys, time, oracle, fosphorpy
        from fosphorpy.engines.host import backend, crew
        backend.cores, crew.cache_folder = lambda: 2, lambda: pathlib.Path(sys.argv[1])
        crew.LEAST_CORES = crew._WATCH_S = crew._BUSY_SHARE = backend._LEAST_CREW_POINTS = 0
        analyzer, samples = fosphorpy.Analyzer(device="fftw", overlap=0), oracle.tone(1 << 20, 0.25)
        engine = analyzer._pipeline._processor.engine.backend
        while not engine._crew.ready:
            analyzer.feed(samples)
        analyzer.clear()
        is_parent = os.fork()
        for _ in range(8):
            analyzer.feed(samples if is_parent else samples / 100)
        summary, tasks = analyzer.summary(), [each.tasks.qsize() for each in engine._threads._helpers]
        if is_parent:
            os.wait()
        print(engine._crew.ready, round(summary.max_db[768]), round(summary.min_db[768]), max(tasks) < 4, flush=True)
    """
    assert python(code, tmp_path).stdout == "False -60 -60 True\nTrue -20 -20 True\n"
