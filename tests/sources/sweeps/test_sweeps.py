"""Rows to sweeps and times, and logs to totals."""

import gzip
import itertools
import logging
import os
import threading
import time
from contextlib import closing

import numpy as np
import pytest
import sweep_logs as logs
from hypothesis import given
from hypothesis import strategies as st
from support import until

from fosphorpy import InputError, analyze
from fosphorpy.core.options import Input
from fosphorpy.sources.streams.pipe import PipeSource
from fosphorpy.sources.sweeps import learning
from fosphorpy.sources.sweeps.reader import SweepReader

TWO_RANGES = ((2400, 2440), (430, 450))
TOOLS = {
    "hackrf text": (lambda levels: logs.hackrf_text(levels, TWO_RANGES), logs.hackrf_centers(TWO_RANGES)),
    "hackrf binary": (lambda levels: logs.hackrf_binary(levels, TWO_RANGES), logs.hackrf_centers(TWO_RANGES)),
    "rtl": (logs.rtl_text, logs.rtl_centers()),
    "rtl cropped": (
        lambda levels: logs.rtl_text(levels, fft_size=32, crop=0.2),
        logs.rtl_centers(fft_size=32, crop=0.2),
    ),
    "soapy text": (logs.soapy_text, logs.soapy_centers()),
    "soapy binary": (logs.soapy_binary, logs.soapy_centers()),
}


def blocks_of(rows, step=1 << 20):
    data = b"".join(rows)
    reader = SweepReader("x", data, Input(), is_stream=False)
    blocks = [block for start in range(0, len(data), step) for block in reader.feed(data[start : start + step])]
    return blocks + reader.finish(), reader


def visits(rows, step=1 << 20):
    """The frequencies, the levels and the starts in seconds of each visit to a tuning."""
    found = []
    for tuning, blocks in itertools.groupby(blocks_of(rows, step)[0], lambda block: block.tuning):
        levels, starts = zip(*((block.levels, block.starts / 1e6) for block in blocks), strict=True)
        found.append((tuning.bins.centers_hz, np.vstack(levels), np.concatenate(starts)))
    return found


@pytest.mark.parametrize("tool", TOOLS)
def test_each_bin_stands_at_its_frequency_in_a_file_compressed_or_not(tool, tmp_path):
    write, centers = TOOLS[tool]
    levels = logs.noise(9, len(centers))
    (tmp_path / "x").write_bytes(data := b"".join(write(levels)))
    (tmp_path / "x.gz").write_bytes(gzip.compress(data))
    for name in ("x", "x.gz"):
        summary = analyze(tmp_path / name, device="fftw")
        np.testing.assert_allclose(summary.frequency_hz, centers, atol=1, rtol=0)
        np.testing.assert_allclose(summary.waterfall_db, levels, atol=1e-3)
        assert np.isnan(summary.start_time) if tool == "hackrf binary" else summary.start_time == logs.START_TIME


@given(
    st.sets(st.integers(0, 14 * 6 - 1), max_size=6), st.integers(0, 11), st.integers(0, 11), st.sampled_from([97, 5000])
)
def test_lost_blocks_and_cut_ends_are_holes_however_the_bytes_come(lost, head, tail, step):
    lost = {block for block in lost if block - 6 not in lost}
    levels = logs.noise(14, 60)
    rows, places = (
        logs.hackrf_text(levels, TWO_RANGES[::-1]),
        np.argsort(np.argsort(logs.hackrf_edges(TWO_RANGES[::-1]))),
    )
    head = 0 if head in (4, 5) or lost & {0, 1, 2} else head  # a log that opens on a range takes that for the first
    missing = [n for n in range(len(rows)) if n // 2 in lost or not head <= n < len(rows) - tail]
    for number in missing:
        rows[number], levels.reshape(14, 12, 5)[number // 12, places[number % 12]] = b"", np.nan
    ((_, found, starts),) = visits(rows, step)
    np.testing.assert_array_equal(found, levels[~np.isnan(levels).all(axis=1)])
    np.testing.assert_array_equal(starts, visits(rows)[0][2])


@pytest.mark.parametrize("sweeps", [(2, 2), (6, 5), (3, 9)])
@pytest.mark.parametrize(
    "other", [((100, 140),), ((2400, 2420),), ((2420, 2440),), ((2400, 2480),), ((2380, 2440),), ((2410, 2450),)]
)
def test_other_ranges_are_a_retune(other, sweeps):
    if sweeps[0] == 2 and other == ((2380, 2440),):
        sweeps = 3, 2  # after only two, the lower rows pass for holes
    runs = [
        (ranges, logs.noise(count, len(logs.hackrf_centers(ranges))))
        for ranges, count in zip([((2400, 2440),), other], sweeps, strict=True)
    ]
    rows = [
        row
        for n, (ranges, levels) in enumerate(runs)
        for row in logs.hackrf_text(levels, ranges, start_time=logs.START_TIME + 60 * n, stamp_rows=None)
    ]
    for step in (300, 1 << 20):
        for (hz, found, starts), (ranges, levels), first in zip(visits(rows, step), runs, (0, 60), strict=True):
            np.testing.assert_array_equal(hz, logs.hackrf_centers(ranges))
            np.testing.assert_array_equal(found, levels)
            assert starts[0] == first


def test_totals_never_mix_ranges_and_a_return_adds_up(tmp_path):
    rows = [
        row
        for n, size in enumerate((16, 32, 16))
        for row in logs.rtl_text(
            logs.noise(5, 2 * size, mean_db=-size), fft_size=size, start_time=logs.START_TIME + 5 * n
        )
    ]
    (path := tmp_path / "x.csv").write_bytes(b"".join(rows))
    with pytest.raises(InputError, match="2 tuning"):
        analyze(path, device="fftw")
    first, second = (analyze(path, device="fftw", tuning=number) for number in (0, 1))
    assert (first.spectra, len(first.mean_db), second.spectra, len(second.mean_db)) == (10, 32, 5, 64)
    assert (first.row_start_sample / 1e6).tolist() == [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]
    assert second.start_time == logs.START_TIME + 5


def test_messages_and_strays_are_skipped_and_counted(tmp_path, caplog):
    levels = logs.noise(12, 20)
    rows = logs.hackrf_text(levels)
    rows[30:30] = logs.hackrf_text(logs.noise(1, 20), ((900, 920),))[:1]
    rows[6:6] = [logs.HACKRF_STATUS, logs.rtl_text(logs.noise(1, 32))[0]]
    (tmp_path / "x.csv").write_bytes(b"".join(logs.HACKRF_MESSAGES + rows))
    with caplog.at_level(logging.WARNING):
        np.testing.assert_allclose(analyze(tmp_path / "x.csv", device="fftw").waterfall_db, levels, atol=1e-3)
    assert caplog.text.count("skipped 7 lines") == 1
    (tmp_path / "x.csv").write_bytes(b"".join(logs.RTL_MESSAGES))
    with pytest.raises(InputError, match="no whole row"):
        analyze(tmp_path / "x.csv")


@pytest.mark.parametrize("at", [0, 1, 4, 6, 13])
@pytest.mark.parametrize("fft_size", [20, 36])
def test_a_stray_among_the_first_sweeps_is_no_retune(at, fft_size):
    rows = logs.hackrf_text(levels := logs.noise(12, 20))
    rows[at:at] = logs.hackrf_text(logs.noise(1, fft_size), ((900, 920),), fft_size)[:1]
    ((_, found, _),) = visits(rows)
    np.testing.assert_array_equal(found, levels)


@pytest.mark.parametrize("hops", [1, 2])
@pytest.mark.parametrize("wrong_s", [-40, 86400])
def test_a_lone_wrong_stamp_goes_by_its_neighbours(hops, wrong_s):
    levels = logs.noise(12, 16 * hops)
    rows = logs.rtl_text(levels, hops=hops)
    rows[7 * hops] = logs.rtl_text(levels, hops=hops, start_time=logs.START_TIME + wrong_s)[7 * hops]
    for step in (100, 1 << 20):
        assert visits(rows, step)[0][2].tolist() == list(range(12))


@pytest.mark.parametrize("ranges", [((433, 435), (440, 445)), ((2400, 2483), (2483, 2500))])
def test_ranges_that_touch_or_overlap_stay_one_sweep(ranges):
    levels = np.repeat(-np.arange(20, 29)[:, np.newaxis], len(logs.hackrf_centers(ranges)), axis=1)
    ((hz, found, starts),) = visits(logs.hackrf_text(levels, ranges, stamp_rows=None))
    np.testing.assert_array_equal(hz, np.unique(logs.hackrf_centers(ranges)))
    np.testing.assert_array_equal(found, levels[:, : len(hz)])
    assert starts.tolist() == list(range(9))


def test_messages_may_come_before_binary_records():
    for fft_size in (20, 2580):  # the second one's records begin with what looks like a line
        levels = logs.noise(3, fft_size)
        ((_, found, _),) = visits(logs.HACKRF_MESSAGES + logs.hackrf_binary(levels, fft_size=fft_size))
        np.testing.assert_array_equal(found, levels)


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_cut_row_is_damage_unless_the_reading_was_interrupted(is_interrupted):
    data = b"".join(logs.hackrf_text(logs.noise(9, 20)))[:-20]
    reader = SweepReader("x", data, Input(), is_stream=True)
    reader.feed(data), reader.finish(is_interrupted)
    assert (reader.sweeps, reader.skipped) == (9, 0 if is_interrupted else 1)


def test_a_lost_column_is_named(tmp_path):
    (tmp_path / "x.csv").write_bytes(b"".join(logs.hackrf_text(logs.noise(9, 20))).replace(b" 20,", b""))
    with pytest.raises(InputError, match=r"line 1.*column"):
        analyze(tmp_path / "x.csv")


def test_a_pause_after_the_first_of_a_few_sweeps_is_no_pace():
    rows = logs.rtl_text(logs.noise(1, 32)) + logs.rtl_text(logs.noise(2, 32), start_time=logs.START_TIME + 3600)
    assert np.concatenate([block.lengths for block in blocks_of(rows)[0]]).tolist() == [10**6] * 3


def test_a_stream_that_rests_within_a_second_still_spreads_its_sweeps():
    rows = logs.soapy_text(logs.noise(40, 32), period_s=0.25)
    reader, blocks = SweepReader("x", rows[0], Input(), is_stream=True), []
    for row in rows:
        blocks += reader.feed(row) + reader.rest(0.1)
    starts = np.concatenate([block.starts for block in blocks + reader.rest(1.2)])
    assert starts.tolist() == list(range(0, 10**7, 250_000))


def test_a_pipe_is_emptied_before_anyone_reads_it():
    reader, writer = os.pipe()
    source, rows = PipeSource("tool", reader, Input()), logs.hackrf_binary(logs.noise(400, 2580), fft_size=2580)
    os.close(reader)
    with open(writer, "wb", buffering=0) as file, closing(source):
        file.write(b"".join(logs.HACKRF_MESSAGES))
        time.sleep(0.05)
        (tool := threading.Thread(target=file.write, args=[b"".join(rows)], daemon=True)).start()
        until(lambda: not tool.is_alive())
        assert source.read(None).tuning.bins.step_hz == 20e6 / 2580


def test_sweeps_that_share_a_stamp_are_spread_and_a_pause_is_a_gap():
    rows = logs.hackrf_text(logs.noise(80, 20), period_s=0.01)
    rows += logs.hackrf_text(logs.noise(80, 20), period_s=0.01, start_time=logs.START_TIME + 3600)
    blocks, _ = blocks_of(rows)
    starts = np.concatenate([block.starts for block in blocks]) / 1e6
    np.testing.assert_allclose(starts, np.append(np.arange(80) / 100, 3600 + np.arange(80) / 100), atol=1e-5)
    gaps = [(a.stop / 1e6, b.position / 1e6) for a, b in itertools.pairwise(blocks) if not b.follows(a)]
    assert gaps == [pytest.approx((0.8, 3600), abs=1e-5)]


def test_a_clock_that_goes_back_is_reported_and_each_sweep_keeps_its_time(caplog):
    rows = logs.rtl_text(logs.noise(8, 32)) + logs.rtl_text(logs.noise(3, 32), start_time=logs.START_TIME - 500)
    blocks, reader = blocks_of(rows)
    starts, times = zip(*((start, block.time_at(start)) for block in blocks for start in block.starts), strict=True)
    assert np.diff(starts) == pytest.approx(1e6, abs=2) and "goes back" in reader.doubt and "goes back" in caplog.text
    assert np.array(times) - logs.START_TIME == pytest.approx([*range(8), -500, -499, -498], abs=1e-5)


def test_a_binary_log_without_times_says_what_it_assumes():
    blocks, reader = blocks_of(logs.hackrf_binary(logs.noise(3, 20)))
    assert (blocks[0].starts.tolist(), blocks[0].time, "8 GHz" in reader.doubt) == ([0, 2500, 5000], None, True)


def test_a_stream_gives_each_sweep_once_it_rests():
    rows = logs.rtl_text(logs.noise(3, 32), period_s=10)
    reader = SweepReader("x", rows[0], Input(), is_stream=True)
    assert reader.feed(b"".join(rows[:2])) == reader.rest(0.1) == []
    assert [block.starts.tolist() for block in reader.rest(1.5)] == [[0]]
    assert reader.feed(rows[2]) == reader.rest(1.5) == [] == reader.feed(rows[3])
    (block,) = reader.rest(0.1)
    assert (block.starts.tolist(), block.tuning.period) == ([10**7], 10**7)


def test_past_65536_bins_neighbours_merge_by_their_maximum():
    ranges, levels = ((0, 120), (1000, 1080)), logs.noise(2, 40 * 2045)
    ((hz, found, _),) = visits(logs.hackrf_binary(levels, ranges, 8180))
    np.testing.assert_array_equal(found, levels.reshape(2, -1, 2).max(axis=2))
    np.testing.assert_allclose(hz, logs.hackrf_centers(ranges, 8180).reshape(-1, 2).mean(axis=1), atol=1e-3, rtol=0)
    ((hz, found, _),) = visits(logs.soapy_binary(levels[:, : 1 << 16], bins=1 << 15))
    np.testing.assert_array_equal(found, levels[:, : 1 << 16])


def test_hops_that_overlap_give_each_frequency_once():
    low, high = logs.noise(3, 16), logs.noise(3, 16, seed=1)
    rows = zip(logs.soapy_binary(low, hops=1), logs.soapy_binary(high, 88_000_000 + 12 * 160_000, hops=1), strict=True)
    ((hz, found, _),) = visits(itertools.chain(*rows))
    np.testing.assert_allclose(hz, 88e6 + 160e3 * np.arange(28), atol=1e-3, rtol=0)
    np.testing.assert_array_equal(found, np.hstack((low[:, :12], np.maximum(low[:, 12:], high[:, :4]), high[:, 4:])))


def test_too_many_bins_are_refused_before_the_sweep_ends(monkeypatch):
    monkeypatch.setattr(learning, "MAX_SWEEP_BINS", 1000)
    rows = logs.hackrf_text(logs.noise(1, 2000), ((0, 2000),))
    with pytest.raises(InputError, match="more than 1,000 bins"):
        SweepReader("x", rows[0], Input(), is_stream=True).feed(b"".join(rows[:201]))


def test_real_logs_of_rtl_power(more_recordings):
    path = more_recordings / "nhkfm3.csv"
    summary, levels = analyze(path, device="fftw"), np.loadtxt(path, delimiter=",", usecols=range(6, 134))
    np.testing.assert_allclose(summary.waterfall_db, levels, atol=1e-3)
    np.testing.assert_array_equal(summary.frequency_hz, 88.05e6 + 781.25 * np.arange(128))
    assert summary.start_time == time.mktime((2018, 11, 18, 12, 31, 45, 0, 0, -1))
    assert summary.row_start_sample[-1] / summary.sample_rate == 298
    summary = analyze(more_recordings / "test.csv", device="fftw")
    assert summary.frequency_hz.tolist() == [24.5e6, 25.5e6, 26.5e6]
    assert summary.max_db == pytest.approx([-24.14, -24.15, 14.07], abs=1e-3)
