"""Reviewing in the command's own window."""

import json
import subprocess

import numpy as np
import oracle
import pytest
import support
import users
from support import until

from fosphorpy import Trigger, analyze
from fosphorpy.triggers.trigger import event_line


def test_a_user_sorts_by_power_clicks_the_strongest_and_cuts_it_out(screen, tmp_path):
    users.check_possible()

    def has_gold(left, right, y):
        """The ink of the heading that sorts, and of the chosen row."""
        part = user.picture((1280, 800))[y - 6 : y + 6, left:right].astype(int)
        return (np.abs(part - (255, 215, 94)).sum(axis=2) < 90).any()

    samples, events = oracle.noise(400_000, -50), []
    for start, amplitude in ((50_000, 0.1), (150_000, 0.4), (300_000, 0.2)):
        samples[start : start + 4000] += oracle.tone(4000, 0.25, amplitude)
    samples.tofile(tmp_path / "x.cf32")
    analyze(samples, sample_rate=200e3, trigger=Trigger(level_db=-30), on_event=events.append, device="fftw")
    (tmp_path / "x.jsonl").write_text("".join(map(event_line, events)))
    command = [*support.COMMAND, "x.cf32", "--rate", "200k", "--device", "fftw", "--review", "x.jsonl"]
    with subprocess.Popen(command, env=screen, cwd=tmp_path) as process:
        try:
            user = users.at_window(screen)
            until(lambda: has_gold(130, 190, 601))
            user.drag((690, 601), (690, 601))
            until(lambda: has_gold(650, 710, 601))
            user.drag((300, 618), (300, 618))
            until(lambda: has_gold(130, 190, 618))
            user.key("C")
            meta = until(lambda: next((each for each in tmp_path.glob("*-meta") if each.stat().st_size), None))
            user.key("Escape")
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert json.loads(meta.read_text())["captures"][0]["core:global_index"] == pytest.approx(150_000, abs=1024)
