"""Detected events against what others found in real recordings. scripts/score-detection uses these too."""

import json
import re
import subprocess
from typing import NamedTuple

import numpy as np

import fosphorpy

NB_IOT = "V16-beacon-NB-IoT-uplink.sigmf-meta"
KEYED = {"g001_433.92M_250k.cu8": ("cu8", 250_000), "Q5.C16": ("cs16", 500_000)}
MERGE_GAP_S = 0.02


class Areas(NamedTuple):
    touched: int
    annotations: int
    covered: float
    """The share of the annotated area that lies in an event."""
    precise: float
    """The share of the events' area that is annotated."""


def events_in(path, device=None, **trigger):
    events = []
    fosphorpy.analyze(path, trigger=fosphorpy.Trigger(detect=True, **trigger), on_event=events.append, device=device)
    return events


def against_annotations(meta_path, events):
    keys = "core:sample_start", "core:sample_count", "core:freq_lower_edge", "core:freq_upper_edge"
    notes = [[note[key] for key in keys] for note in json.loads(meta_path.read_text())["annotations"]]
    theirs = [(start, start + count, low, high) for start, count, low, high in notes]
    ours = [(event.start_sample, event.stop_sample, event.low_hz, event.high_hz) for event in events]
    times, hz = (np.unique([box[at : at + 2] for box in theirs + ours]) for at in (0, 2))
    areas = np.outer(np.diff(times), np.diff(hz))

    def inside(boxes):
        marked = np.zeros(areas.shape, bool)
        for box in boxes:
            marked[slice(*np.searchsorted(times, box[:2])), slice(*np.searchsorted(hz, box[2:]))] = True
        return marked

    found, annotated = inside(ours), inside(theirs)
    both, touched = areas[found & annotated].sum(), sum(bool((inside([box]) & found).any()) for box in theirs)
    return Areas(touched, len(theirs), both / areas[annotated].sum(), both / areas[found].sum())


class Decoded(NamedTuple):
    model: str
    start_s: float
    length_s: float
    hz: float


def decoded_bursts(path, sample_format, rate):
    """One for each package of pulses that rtl_433 decodes."""
    command = ["rtl_433", "-A", "-F", "json", "-M", "level", "-M", "time:rel", "-s", str(rate)]
    result = subprocess.run([*command, "-r", f"{sample_format}:{path}"], capture_output=True, text=True, check=True)
    lengths_ms = dict(re.findall(r"package\t(@\S+)\n(?:.*\n)*?Total count:.*width: (\S+) ms", result.stderr))
    messages = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
    return [
        Decoded(each["model"], float(time[1:-1]), float(lengths_ms[time]) / 1000, each["freq"] * 1e6)
        for time, each in {each["time"]: each for each in reversed(messages)}.items()
    ]


def overlapping(burst, events, rate):
    """The events in its time and near its frequency, which rtl_433 gives only roughly for a keyed carrier."""
    return [
        event
        for event in events
        if abs(event.peak_hz - burst.hz) < 1e4
        and event.time_s < burst.start_s + burst.length_s
        and event.stop_sample / rate > burst.start_s
    ]
