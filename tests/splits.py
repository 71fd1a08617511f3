"""What the tests of analysis on an executor share. Workers import it too."""

import os
import pickle
import time
from concurrent.futures import Executor, Future
from dataclasses import fields

import numpy as np

from fosphorpy import analyze
from fosphorpy.core.summary import extras_of


class AtOnce(Executor):
    """Runs each task as it is submitted. All that goes to or from it is pickled."""

    def __init__(self, before=lambda: None):
        self.before, self.result_bytes = before, []

    def submit(self, work, *args):
        self.before()
        future = Future()
        try:
            work, args = pickle.loads(pickle.dumps((work, args)))
            result = pickle.dumps(work(*args))
        except Exception as error:
            future.set_exception(pickle.loads(pickle.dumps(error)))
        else:
            self.result_bytes.append(len(result))
            future.set_result(pickle.loads(result))
        return future


class Stalling(Executor):
    """Passes tasks on. The first worker to finish the third one leaves its pid in `folder`, and never reports back."""

    def __init__(self, executor, folder):
        self._executor, self._folder, self._count = executor, folder, 0

    def submit(self, work, *args):
        self._count += 1
        if self._count == 3:
            return self._executor.submit(_stall, self._folder, work, *args)
        return self._executor.submit(work, *args)


def _stall(folder, work, *args):
    result = work(*args)
    if not any(folder.glob("*.pid")):
        (folder / f"{os.getpid()}.pid").touch()
        time.sleep(100)
    return result


def with_events(path, **options):
    events = []
    return analyze(path, on_event=events.append, **options), events


def assert_same(split, serial):
    """Each is a summary and its events. Only sums of floats may differ, by the order in which they are taken."""
    (summary, events), (expected, expected_events) = split, serial
    assert events == expected_events
    np.testing.assert_equal(extras_of(summary), extras_of(expected))
    for name in (field.name for field in fields(expected)):
        value, wanted = getattr(summary, name), getattr(expected, name)
        assert (type(value), np.shape(value)) == (type(wanted), np.shape(wanted)), name
        assert np.asarray(value).dtype == np.asarray(wanted).dtype, name
        if name == "mean_db" or (name == "waterfall_db" and expected.waterfall_mode == "mean"):
            np.testing.assert_allclose(value, wanted, rtol=0, atol=1e-4, err_msg=name)
        else:
            np.testing.assert_array_equal(value, wanted, name)
