"""Retuning rtl_tcp around a stall, on a clock of the test's own."""

import pytest

from fosphorpy.sources.streams.backlog import Backlog
from fosphorpy.sources.streams.rtl_tcp import _Stale

BUFFER = 262_144


def discarded(rate, link, stall_s, retune_s, is_lost=False):
    """When the first buffer that is kept was begun, after the retune, in buffers. The stall starts at 3 s."""
    buffer_s = BUFFER / 2 / rate
    backlog, stale, now = Backlog(2 * rate, BUFFER, 0), None, 0
    for number in range(10_000):
        made = (number + 1) * buffer_s
        if is_lost and 3 < made < 3 + stall_s:
            continue
        now = max(made, now + buffer_s / link, 3 + stall_s if made > 3 else 0)
        if now > retune_s and not stale:
            stale = _Stale(backlog, is_dongle=True, is_first=False, now=retune_s)
        backlog.note(now, BUFFER)
        if stale and stale.discard(BUFFER, now) < BUFFER:
            return number - retune_s / buffer_s


@pytest.mark.parametrize("rate", [250e3, 2.048e6])
@pytest.mark.parametrize("link", [1.2, 3, 100])
@pytest.mark.parametrize(("stall_s", "retune_s"), [(0, 5.01), (2, 4.7), (2, 5.1), (6, 9.6), (6, 2.99), (2, 40)])
def test_no_backlog_is_kept_and_little_else_is_discarded(rate, link, stall_s, retune_s):
    held_up_s = 3 + stall_s - retune_s + 0.6 if retune_s < 3 + stall_s else 0
    assert 0 < discarded(rate, link, stall_s, retune_s) <= 4 + held_up_s * 2 * rate / BUFFER


@pytest.mark.parametrize("rate", [250e3, 2.048e6])
def test_an_old_loss_does_not_lengthen_later_retunes(rate):
    assert 0 < discarded(rate, 3, 5, 20, is_lost=True) <= 3


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(("every_s", "buffers"), [(0.32, 5), (0.52, 1)], ids=["in bursts", "at an eighth of the rate"])
def test_a_server_that_always_stalls_still_gives_a_picture(is_first, every_s, buffers):
    backlog, stale, first = Backlog(4.096e6, BUFFER, 0), None, 1 if is_first else 60
    for number in range(1, first + 5):
        if number == first:
            stale = _Stale(backlog, is_dongle=True, is_first=is_first, now=(number - 0.1) * every_s)
        for _ in range(buffers):
            backlog.note(number * every_s, BUFFER)
            is_kept = stale and stale.discard(BUFFER, number * every_s) < BUFFER
            assert not (is_kept and number == first and not is_first)
    assert is_kept
