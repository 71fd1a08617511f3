"""Judging a radio's rate from when its buffers arrive, on a simulated clock."""

import numpy as np
import pytest

from fosphorpy.sources.streams.arrival_rate import ArrivalRate

BUFFER = 131_072


def verdicts(asked, true, seconds, delayed=lambda times: times):
    made = np.arange(1, seconds * true / BUFFER) * BUFFER / true
    arrived = np.maximum.accumulate(delayed(made) + np.random.default_rng(1).exponential(0.01, len(made)))
    meter, found = ArrivalRate(asked, 0), []
    for now in arrived.tolist():
        meter.note(now, BUFFER)
        found.append(meter.other_rate)
    return found


@pytest.mark.parametrize(
    ("asked", "true", "seconds"),
    [(2.048e6, 960e3, 3), (5e6, 2.048e6, 3), (5e5, 2.048e6, 2), (2.4e6, 250e3, 5), (2.048e6, 2e6, 40)],
)
def test_another_rate_is_found(asked, true, seconds):
    assert verdicts(asked, true, seconds)[-1] == pytest.approx(true, rel=0.05)


@pytest.mark.parametrize("rate", [250e3, 2.4e6, 10e6])
@pytest.mark.parametrize(
    "delayed",
    [
        lambda made: made * 1.0002,
        lambda made: np.where((made > 2) & (made < 6), 6, made),
        lambda made: np.maximum(made, 4 + made * 0.8),
        lambda made: made + 3 * (made > 5),
        lambda made: np.ceil(made),
    ],
    ids=["a cheap crystal", "a stall", "a backlog that drains slowly", "one loss", "lumps of a second"],
)
def test_the_right_rate_is_never_doubted(rate, delayed):
    assert not any(verdicts(rate, rate, 60, delayed))


def test_the_doubt_ends_when_a_slow_link_recovers():
    found = verdicts(2.4e6, 2.4e6, 60, lambda made: made + np.minimum(made, 5) * 0.5)
    assert any(found) and found[-1] is None
