"""Examining in the command's own window."""

import json
import subprocess

import numpy as np
import oracle
import pytest
import support
import users
from support import until

from fosphorpy import read


@pytest.mark.parametrize("piped", [False, True])
def test_a_user_stops_finds_a_burst_zooms_boxes_it_and_cuts_it_out(screen, tmp_path, piped):
    users.check_possible()

    def brightness():
        return user.picture((1280, 800)).astype(int).sum(axis=2)

    def has_drawn_the_end():
        """The max hold then has the last samples' tone."""
        return np.median(brightness()[110:190, 340:354].max(axis=1)) > 200

    def burst_heights():
        """Where it is bright at the burst's frequency and dark beside it, as the playhead is not."""
        picture = brightness()
        return 440 + np.flatnonzero(picture[440:725, 925:931].max(axis=1) > picture[440:725, 700] + 220)

    samples = oracle.noise(400_000, -50)
    samples[200_000:204_000] += oracle.tone(4000, 0.25)
    samples[-1000:] += oracle.tone(1000, -0.25)
    samples.tofile(path := tmp_path / "x.cf32")
    command = [*support.COMMAND, "--rate", "200k", "--waterfall-span", "2.5", *([] if piped else [path])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=screen, cwd=tmp_path) as process:
        try:
            process.stdin.write(samples.tobytes() if piped else b"")
            process.stdin.close()
            user = users.at_window(screen)
            until(lambda: len(burst_heights()) and has_drawn_the_end())
            user.key("space" if piped else "p", "A")
            until(lambda: len(found := burst_heights()) in range(2, 6) and abs(found.mean() - 577) < 3)
            user.wheel((20, 577), 15)
            heights = until(lambda: len(found := burst_heights()) > 85 and found.tolist())
            user.drag((880, heights[0]), (976, heights[-1]), button=3)
            user.key("C")
            meta = until(lambda: next((each for each in tmp_path.glob("*-meta") if each.stat().st_size), None))
            user.key("Escape")
            assert process.wait(60) == 0
        finally:
            process.kill()
    found, first = read(meta), json.loads(meta.read_text())["captures"][0]["core:global_index"]
    assert (first, len(found.values) / found.sample_rate) == (
        pytest.approx(200_000, abs=1024),  # it is drawn in every spectrum that touches it
        pytest.approx(0.02, abs=0.007),
    )
    assert (found.center_hz, np.median(np.abs(found.values))) == (
        pytest.approx(50e3, abs=500),
        pytest.approx(0.1, abs=0.002),
    )
