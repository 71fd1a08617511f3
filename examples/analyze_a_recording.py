"""Finds the strongest signal in a recording and measures it: python analyze_a_recording.py FILE"""

import sys

import fosphorpy

if len(sys.argv) != 2:
    sys.exit(__doc__)

summary = fosphorpy.analyze(sys.argv[1])
hz, level_db = summary.peak()
band = hz - 10 * summary.rbw_hz, hz + 10 * summary.rbw_hz
print(f"peak: {level_db:.1f} dBFS at {hz:.0f} Hz")
print(f"mean power near it: {summary.channel_power(*band):.1f} dBFS")
print(f"on for {summary.duty_cycle(*band, level_db - 6):.1%} of the time")
