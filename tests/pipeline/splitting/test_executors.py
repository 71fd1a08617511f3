"""Real pools and a real cluster, workers that die, and a caller that gives up."""

import multiprocessing
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

import numpy as np
import oracle
import psutil
import pytest
from splits import Stalling, assert_same, with_events
from support import ROOT, burst, python, until, write_visits
from systems import WINE, skip_unless

from fosphorpy import Trigger, analyze
from fosphorpy.core import threads
from fosphorpy.engines.host import backend

OPTIONS = {"device": "fftw", "trigger": Trigger(level_db=-30)}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests")  # for the workers
    return write_visits(tmp_path / "x", (1e8, np.tile(burst(), 60) + oracle.noise(540_000, -60, 2)))


@contextmanager
def one_worker_killed(executor, folder):
    """Gives an executor whose third task is under way when its worker's process is killed."""

    def kill():
        pid = int(until(lambda: next(folder.glob("*.pid"), None)).stem)
        (worker,) = [child for child in psutil.Process().children(recursive=True) if child.pid == pid]
        worker.kill()

    with ThreadPoolExecutor(1) as killer:
        killing = killer.submit(kill)
        yield Stalling(executor, folder)
        killing.result()


def test_a_process_pool_and_then_the_death_of_one_of_its_workers(path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(with_events(path, executor=pool, **OPTIONS), serial := with_events(path, **OPTIONS))
        assert len(serial[1]) == 60
        with (
            one_worker_killed(pool, path.parent) as executor,
            pytest.raises(BrokenProcessPool, match=r"x\.sigmf-meta: a worker has died"),
        ):
            analyze(path, executor=executor, **OPTIONS)


def test_a_dask_cluster_makes_up_for_a_worker_that_is_killed(path):
    skip_unless(not WINE, "no Dask cluster starts under Wine 8")
    import dask
    import distributed

    # With no dashboard the scheduler still serves its health check, by default on a fixed port.
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set({"temporary-directory": str(path.parent)}),
        distributed.Client(n_workers=2, threads_per_worker=1, processes=True, **local) as client,
    ):
        with pytest.raises(TypeError, match=r"give client\.get_executor\(\)"):
            analyze(path, executor=client)
        with one_worker_killed(client.get_executor(), path.parent) as executor:
            split = with_events(path, executor=executor, **OPTIONS)
    assert_same(split, with_events(path, **OPTIONS))


def test_threads_each_keep_to_one_core_and_events_come_on_the_callers(path, monkeypatch):
    sizes, callers = set(), set()
    monkeypatch.setattr(backend, "ThreadGroup", lambda size: sizes.add(size) or threads.ThreadGroup(size))
    with ThreadPoolExecutor(3) as pool:
        analyze(path, executor=pool, on_event=lambda event: callers.add(threading.current_thread()), **OPTIONS)
    assert (sizes, callers) == ({1}, {threading.current_thread()})


class OnlyTheFirst(Executor):
    def __init__(self):
        self.futures, self.arguments = [], []

    def submit(self, work, *args):
        self.futures.append(future := Future())
        self.arguments.append(args)
        if len(self.futures) == 1:
            future.set_result(work(*args))
        return future


def test_events_come_before_the_end_and_ctrl_c_cancels_this_analysis_alone(path):
    def interrupt(event):
        raise KeyboardInterrupt

    pools = OnlyTheFirst(), OnlyTheFirst()
    for pool in pools:
        with pytest.raises(KeyboardInterrupt):
            analyze(path, executor=pool, on_event=interrupt, **OPTIONS)
        assert {future.cancelled() for future in pool.futures[1:]} == {True}
    assert pools[0].arguments[0] != pools[1].arguments[0], "Dask would take them for one task"


def test_the_caller_loads_neither_an_engine_nor_dask(path):
    code = """
        import sys, concurrent.futures, fosphorpy

        class Full(concurrent.futures.Executor):
            def submit(self, *args):
                print(*sys.modules)
                sys.exit()

        analyze = fosphorpy.analyze
        assert "fosphorpy.pipeline.splitting" not in sys.modules
        analyze(sys.argv[1], executor=Full())
    """
    loaded = set(python(code, path).stdout.split())
    assert "fosphorpy.pipeline.splitting" in loaded
    assert not loaded & {"pyopencl", "pyfftw", "dask", "distributed"}
