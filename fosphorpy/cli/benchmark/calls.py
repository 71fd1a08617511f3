"""What a program gets from the library: `feed` and `push` in calls of a radio's size, and whole calls of `analyze`."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.threads import cores
from ...display.widget import FosphorWidget
from ...engines.devices.device import FFTW, Device
from ...pipeline.analyzer import Analyzer, analyze
from ...triggers.trigger import Trigger
from . import yardsticks
from .figure import Figure
from .signals import check_totals, noise
from .yardsticks import Work, median_rates

_SMALL_CALL, _LARGE_CALL = 1 << 13, 1 << 20
_CPU_SAMPLES, _GPU_SAMPLES = 1 << 24, 1 << 26
_TRIGGERED_SAMPLES = 1 << 21
_MOST_WORKERS, _WORKER_SAMPLES = 8, 1 << 25
_CREW_STARTS = 10
"""A round this many times the usual gives the FFTW engine the time to start its helpers."""


def _keywords(device: Device) -> dict[str, Any]:
    return {"sample_rate": 20e6, "overlap": 0, "device": device.id}


def figures(device: Device, path: Path) -> Iterator[Figure]:
    """`path` is a cached file of noise."""
    samples = noise(_GPU_SAMPLES if device.type == "gpu" else _CPU_SAMPLES)
    yield from _in_calls(device, samples)
    yield from _whole_calls(device, samples, path)
    if cores() > 2 and sys.platform == "linux":
        yield _fftw_on_all_cores(samples)
    if cores() > 1:
        yield _workers(path)


def _calling(owner: Analyzer | FosphorWidget, samples: NDArray[np.complex64], size: int) -> Work:
    pieces = list(samples.reshape(-1, min(size, len(samples))))
    take: Callable[[Any], object] = owner.feed if isinstance(owner, Analyzer) else owner.push

    def work() -> int:
        for piece in pieces:
            take(piece)
        owner._pipeline.wait_for_device()  # as `summary` would, without the reading
        return len(samples)

    return work


def _in_calls(device: Device, samples: NDArray[np.complex64]) -> Iterator[Figure]:
    keywords = _keywords(device)
    with ExitStack() as stack:
        fed, fed_whole = (stack.enter_context(Analyzer(**keywords)) for _ in range(2))
        armed = stack.enter_context(Analyzer(trigger=Trigger(level_db=0), **keywords))
        pushed = stack.enter_context(FosphorWidget(**keywords))
        forgetful = stack.enter_context(FosphorWidget(look_back_s=0, **keywords))
        works = {
            f"feed in calls of {_SMALL_CALL}": _calling(fed, samples, _SMALL_CALL),
            "the same with a trigger": _calling(armed, samples[:_TRIGGERED_SAMPLES], _SMALL_CALL),
            f"push in calls of {_SMALL_CALL}": _calling(pushed, samples, _SMALL_CALL),
            "the same with no look-back": _calling(forgetful, samples, _SMALL_CALL),
            f"push in calls of {_LARGE_CALL}": _calling(pushed, samples, _LARGE_CALL),
        }
        if device.type == "gpu":
            name, yardstick = "one thread copying", yardsticks.copying_pieces(samples, _SMALL_CALL)
        else:
            name, yardstick = "one large feed", _calling(fed_whole, samples, len(samples))
        other, *rates = median_rates([yardstick, *works.values()], longer=2)
        for owner in (fed, armed, pushed, forgetful):
            check_totals(owner.summary(), "small calls")
    for row, rate in zip(works, rates, strict=True):
        yield Figure(row, rate, "S/s", name, other)


def _analyzing(source: Any, **keywords: Any) -> Work:
    return lambda: analyze(source, **keywords).samples


def _whole_calls(device: Device, samples: NDArray[np.complex64], path: Path) -> Iterator[Figure]:
    """Each call makes its own engine and buffers, and reads its summary back."""
    keywords = _keywords(device)
    check_totals(analyze(samples, **keywords), "analyze")
    (rate,) = median_rates([_analyzing(samples, **keywords)])
    yield Figure(f"one analyze of an array of {samples.nbytes >> 20} MiB", rate, "S/s")
    with yardsticks.bare_read(path) as read:
        rate, other = median_rates([_analyzing(path, **keywords), read])
    yield Figure(f"one analyze of a file of {path.stat().st_size >> 20} MiB", rate, "S/s", "a bare read", other)


def _fftw_on_all_cores(samples: NDArray[np.complex64]) -> Figure:
    """A thread hands its choice of cores on to those that it starts."""
    assert sys.platform == "linux"
    keep_to_two = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:2])
    with (
        ThreadPoolExecutor(1, initializer=keep_to_two) as confined,
        confined.submit(Analyzer, **_keywords(FFTW)).result() as on_two,
        Analyzer(**_keywords(FFTW)) as on_all,
    ):
        work, other_work = (_calling(each, samples, len(samples)) for each in (on_all, on_two))
        median_rates([work], longer=_CREW_STARTS)
        rate, other = median_rates([work, lambda: confined.submit(other_work).result()])
        check_totals(on_all.summary(), "the FFTW engine")
    return Figure(f"the FFTW engine on {cores()} cores", rate, "S/s", "two cores", other)


def _workers(path: Path) -> Figure:
    workers, spawn = min(cores(), _MOST_WORKERS), multiprocessing.get_context("spawn")
    keywords = _keywords(FFTW)
    keywords["duration"] = f"{min(path.stat().st_size // 8, workers * _WORKER_SAMPLES)}samples"
    with ProcessPoolExecutor(workers, spawn) as many, ProcessPoolExecutor(1, spawn) as one:
        check_totals(analyze(path, executor=many, **keywords), "an executor")
        rate, other = median_rates([_analyzing(path, executor=pool, **keywords) for pool in (many, one)])
    return Figure(f"analyze on {workers} FFTW workers", rate, "S/s", "one worker", other)
