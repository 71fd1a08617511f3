"""Feeds blocks to an analyzer with a trigger, and prints each event."""

import numpy as np

import fosphorpy

rng = np.random.default_rng(1)
trigger = fosphorpy.Trigger(level_db=-40)
with fosphorpy.Analyzer(sample_rate=2e6, center_hz=433.92e6, trigger=trigger, on_event=print) as analyzer:
    for number in range(20):
        block = rng.normal(0, 0.01, (100_000, 2)) @ (1, 1j)
        if number == 13:
            block[:2000] += 0.1 * np.exp(0.5j * np.arange(2000))
        analyzer.feed(block)
