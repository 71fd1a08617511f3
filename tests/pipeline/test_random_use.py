"""A widget used in random order, against a model in float64."""

from contextlib import ExitStack

import numpy as np
import oracle
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from fosphorpy import FosphorWidget, InputError, Trigger

START = {"fft_size": 64, "window": "hann", "overlap": 0.5, "remove_dc": False, "center_hz": 1e8}


class Model:
    """What the manual says of totals and events, one spectrum at a time."""

    def __init__(self):
        self.options, self.level_db, self.position = dict(START), -30, 0
        self.events, self.run = [], None
        self.clear()

    def end_event(self):
        self.events += [self.run] if self.run else []
        self.run = None

    def clear(self):
        self.end_event()
        self.stretch, self.used, self.spectra, self.hops = np.empty(0, complex), 0, [], []

    def configure(self, **changes):
        if any(value != self.options[name] and name != "overlap" for name, value in changes.items()):
            self.clear()
        self.options |= changes

    def push(self, samples):
        self.stretch, self.position = np.append(self.stretch, samples), self.position + len(samples)
        size, signal = self.options["fft_size"], self.stretch
        if self.options["remove_dc"]:  # no stretch here outgrows the first 65,536 samples
            signal = signal - np.cumsum(signal) / np.arange(1, len(signal) + 1)
        while self.used + size <= len(signal):
            levels = oracle.spectra_db(signal[self.used : self.used + size], size, size, self.options["window"])[0]
            self.spectra.append(levels)
            self.hops.append(round(size * (1 - self.options["overlap"])))
            self.watch(levels, self.position - len(signal) + self.used)
            self.used += self.hops[-1]

    def watch(self, levels, start):
        if self.level_db is None or levels.max() < self.level_db:
            self.end_event()
            return
        first, _, peak_db, _ = self.run or (start, 0, -200, 0)
        self.run = first, start + len(levels), max(peak_db, levels.max()), self.options["center_hz"]


class Use(RuleBasedStateMachine):
    def __init__(self, device):
        super().__init__()
        self.device, self.stalled = device, ExitStack()
        self.open()

    def open(self):
        self.model, self.events = Model(), []
        watching = {"trigger": Trigger(level_db=-30), "on_event": self.events.append}
        self.widget = FosphorWidget(sample_rate=1e6, device=self.device, **watching, **START)

    @rule(count=st.integers(0, 1200), loud=st.booleans(), seed=st.integers(0, 9))
    def push(self, count, loud, seed):
        samples = oracle.noise(count, -50, seed) + np.float32(0.01) + oracle.tone(count, 0.2, 0.3 if loud else 0)
        self.widget.push(samples)
        self.model.push(samples)

    @rule()
    def stall(self):
        """From here on the engine is behind, so that changes have to wait their turn."""
        self.stalled.enter_context(self.widget._pipeline._processor._lock)

    @rule(
        change=st.sampled_from(
            [("fft_size", 64), ("fft_size", 256), ("window", "hann"), ("window", "flattop"), ("remove_dc", True)]
            + [("remove_dc", False), ("center_hz", 1e8), ("center_hz", 2e8)]
        )
    )
    def configure_or_retune(self, change):
        self.widget.configure(**dict([change]))
        self.model.configure(**dict([change]))

    @rule(overlap=st.sampled_from([0, 0.5, 0.9]))
    def change_overlap(self, overlap):
        self.widget.configure(overlap=overlap)
        self.model.configure(overlap=overlap)

    @rule(level_db=st.sampled_from([None, -30, -20]))
    def arm(self, level_db):
        self.widget.configure(trigger=level_db and Trigger(level_db=level_db))
        self.model.end_event()
        self.model.level_db = level_db

    @rule(db_per_div=st.sampled_from([None, 1]), frozen=st.booleans(), now=st.booleans())
    def draw(self, db_per_div, frozen, now):
        self.widget.configure(db_per_div=db_per_div, frozen=frozen)
        if now:
            self.stalled.close()
            self.widget.snapshot(120, 90)
            if self.model.spectra and not frozen:
                low, high = (each.max(axis=0) for each in oracle.bounds(np.array(self.model.spectra)))
                oracle.assert_between("max hold", self.widget._viewer.last_scene.trace_db("max"), low, high)

    @rule(by_key=st.booleans())
    def clear(self, by_key):
        """The method waits for the engine, and the key does not."""
        if by_key:
            self.widget.handle("key", key="c")
        else:
            self.stalled.close()
            self.widget.clear()
        self.model.clear()

    @rule()
    def check(self):
        self.stalled.close()
        model = self.model
        assert model.options.items() <= self.widget.options.items()
        if not model.spectra:
            with pytest.raises(InputError, match=r"empty|one spectrum"):
                self.widget.summary()
        else:
            summary, levels = self.widget.summary(), np.array(model.spectra)
            assert (summary.samples, summary.center_hz) == (len(model.stretch), model.options["center_hz"])
            oracle.assert_agrees(summary, levels, np.array(model.hops))
            hz, column = summary.frequency_hz[summary.mean_db.argmax()], levels[:, summary.mean_db.argmax()]
            low, high = (np.average(column > -25 + slack, weights=model.hops) for slack in (0.02, -0.02))
            assert low - 1e-9 <= summary.duty_cycle(hz - 1, hz + 1, -25) <= high + 1e-9
        self.check_events()

    def check_events(self):
        assert [(e.start_sample, e.stop_sample) for e in self.events] == [run[:2] for run in self.model.events]
        for event, (_, _, peak_db, center_hz) in zip(self.events, self.model.events, strict=True):
            assert event.peak_db == pytest.approx(peak_db, abs=0.03)
            assert abs(event.peak_hz - center_hz) <= 5e5

    @rule()
    def close_and_open(self):
        self.stalled.close()
        self.widget.close()
        self.model.end_event()
        self.check_events()
        with pytest.raises(ValueError, match="closed"):
            self.widget.summary()
        self.open()

    def teardown(self):
        with self.widget:
            self.check()


def test_any_order_of_use_agrees_with_the_model(device):
    run_state_machine_as_test(lambda: Use(device), settings=settings(max_examples=60, stateful_step_count=40))
