"""From the bytes of sweeping tools to rows."""

import random
import re
import struct
import time
from datetime import UTC, datetime

import numpy as np
import pytest
import sweep_logs as logs
from systems import skip_unless

from fosphorpy.core.errors import InputError
from fosphorpy.sources.sweeps.recognition import is_sweep_binary, is_sweep_text, reader_for
from fosphorpy.sources.sweeps.rows import HACKRF, MAX_LINE_BYTES, MAX_ROW_BINS, RTL, SOAPY
from fosphorpy.sources.sweeps.text_rows import TextReader

START = logs.START_TIME + 3723
RANGES = ((400, 430), (2400, 2420))
LOGS = {
    "hackrf": logs.hackrf_text(logs.noise(10, 20), start_time=START + 0.25, stamp_rows=8),
    "rtl": logs.rtl_text(logs.noise(20, 32), low_hz=433_920_000, start_time=START),
    "soapy": logs.soapy_text(logs.noise(20, 32) * np.float32(1.37123), start_time=START),
    "hackrf -B": logs.hackrf_binary(logs.noise(10, 20)),
    "soapy -F": logs.soapy_binary(logs.noise(20, 32), start_time=START),
}
TEXTS, BINARIES = list(LOGS)[:3], list(LOGS)[3:]


def read(data, size=1 << 20, like=None):
    data = data if isinstance(data, bytes) else b"".join(data)
    reader = reader_for("log", like or data[:8192])
    parts = [part for at in range(0, len(data), size) for part in reader.feed(data[at : at + size])]
    return parts + reader.finish(), reader.skipped


def listed(data, size=1 << 20, like=None):
    """Each row as plain values, and the number skipped."""
    parts, skipped = read(data, size, like)
    return [
        (part.tool, part.step_hz, hz, None if part.times is None else part.times[at], part.levels[at].tobytes())
        for part in parts
        for at, hz in enumerate(part.first_hz)
    ], skipped


def without(name, *numbers):
    return [row for at, row in enumerate(listed(LOGS[name])[0]) if at not in numbers]


def respelled(name, spell):
    """`spell` makes a line of a row's cells."""
    return "".join(spell(line.decode().strip().split(", ")) + "\n" for line in LOGS[name]).encode()


@pytest.fixture
def in_berlin(monkeypatch):
    skip_unless(hasattr(time, "tzset"), "a process cannot change its time zone here")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("tool", "write", "shape", "error_hz"),
    [
        (HACKRF, logs.hackrf_text, {"ranges_mhz": RANGES, "fft_size": 4}, 1e-5),
        (HACKRF, logs.hackrf_text, {"ranges_mhz": RANGES, "fft_size": 8180}, 1e-5),
        (HACKRF, logs.hackrf_binary, {"ranges_mhz": RANGES, "fft_size": 204}, 1e-5),
        (RTL, logs.rtl_text, {"fft_size": 256}, 1e-5),
        (RTL, logs.rtl_text, {"fft_size": 1, "hop_hz": 1_000_000, "hops": 30}, 1e-5),
        (RTL, logs.rtl_text, {"fft_size": 1, "hop_hz": 5_000_000, "low_hz": 5_000_000_000}, 1e-5),
        (RTL, logs.rtl_text, {"fft_size": 16384, "hop_hz": 30_000, "hops": 1}, 1e-5),
        (RTL, logs.rtl_text, {"fft_size": 256, "hop_hz": 1_500_000, "crop": 0.2}, 1),
        (RTL, logs.rtl_text, {"fft_size": 512, "hop_hz": 2_222_222, "crop": 0.2}, 2),
        (SOAPY, logs.soapy_text, {"low_hz": 133_000_000, "bins": 30, "hops": 4}, 1e-5),
        (SOAPY, logs.soapy_text, {"hop_hz": 5_000_000, "bins": 4096}, 1e-5),
        (SOAPY, logs.soapy_binary, {"low_hz": 133_000_000, "bins": 30, "hops": 4}, 1e-5),
    ],
)
def test_every_level_is_at_its_frequency(tool, write, shape, error_hz):
    centers = {HACKRF: logs.hackrf_centers, RTL: logs.rtl_centers, SOAPY: logs.soapy_centers}[tool](**shape)
    levels = logs.noise(3, len(centers))
    (rows,), skipped = read(write(levels, **shape))
    first_hz = rows.first_hz.reshape(3, -1)
    order = np.argsort(first_hz[0])
    found = first_hz[0, order, None] + rows.step_hz * np.arange(rows.levels.shape[1])
    assert (rows.tool, skipped, rows.levels.dtype) == (tool, 0, np.float32)
    assert abs(found.ravel() - centers).max() < error_hz and (first_hz == first_hz[0]).all()
    assert np.array_equal(rows.levels.reshape(3, len(order), -1)[:, order].reshape(3, -1), levels)


def test_real_logs(more_recordings):
    (rows,), skipped = read((more_recordings / "nhkfm3.csv").read_bytes())
    assert (rows.tool, rows.step_hz, rows.levels.shape, skipped) == (RTL, 781.25, (299, 128), 0)
    assert set(rows.first_hz) == {88_050_000} and rows.times[0] == datetime(2018, 11, 18, 12, 31, 45).timestamp()
    rows, skipped = listed((more_recordings / "test.csv").read_bytes())
    assert [row[2] for row in rows] == [24.5e6, 25.5e6, 26.5e6] and rows[2][4] == np.float32(14.07).tobytes()


def test_times_are_true_in_another_zone_and_go_on_into_winter_time(in_berlin):
    start = datetime(2024, 10, 26, 23, 30, tzinfo=UTC).timestamp()
    levels, when = logs.noise(30, 20), {"start_time": start, "period_s": 400}
    for data, fraction in [
        (logs.hackrf_text(levels, stamp_rows=None, start_time=start + 0.125, period_s=400), 0.125),
        (logs.rtl_text(levels[:, :16], hops=1, **when), 0),
        (logs.soapy_text(levels, hops=1, bins=20, **when), 0),
        (logs.soapy_binary(levels, hops=1, bins=20, **when), 0),
    ]:
        times = read(data)[0][0].times
        assert np.array_equal(times[:: len(times) // 30], start + fraction + 400 * np.arange(30))
    assert read(LOGS["hackrf -B"])[0][0].times is None


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("cell", ["-inf", "inf", "nan", "-nan", "-1.#J", "1.#J", "-nan(ind)", "#NAME?", "#N/A"])
def test_what_is_no_finite_level_is_nan(name, cell):
    (rows,), skipped = read(respelled(name, lambda cells: ", ".join(cells[:-2] + [cell, cell])))
    expected = read(LOGS[name])[0][0].levels
    expected[:, -1 if name == "rtl" else -2 :] = np.nan
    assert np.array_equal(rows.levels, expected, equal_nan=True) and not skipped


def trimmed(cells):
    return cells[:2] + [cell.rstrip("0").rstrip(".") if "." in cell else cell for cell in cells[2:]]


def grouped(cells, mark=","):
    return cells[:2] + [re.sub(r"(?<=\d)(?=(\d{3})+(\.|$))", mark, cell) for cell in cells[2:6]] + cells[6:]


def with_commas(cells):
    return cells[:1] + [cell.translate(str.maketrans(".,", ",.")) for cell in cells[1:]]


def with_stamp(form):
    def spell(cells):
        stamp = datetime.fromisoformat(" ".join(cells[:2]))
        return ",".join([stamp.strftime(form).replace(" 0", " "), *cells[2:]])

    return spell


SPELLINGS = {
    "no spaces": ",".join,
    "tabs": "\t".join,
    "no trailing zeros": lambda cells: ",".join(trimmed(cells)),
    "decimal commas": lambda cells: ";".join(with_commas(trimmed(cells))),
    "quoted decimal commas": lambda cells: ",".join(f'"{cell}"' for cell in with_commas(cells)),
    "grouped": lambda cells: ",".join(f'"{cell}"' for cell in grouped(cells)),
    "grouped by points": lambda cells: ";".join(with_commas(grouped(trimmed(cells)))),
    "grouped by spaces": lambda cells: ";".join(with_commas(grouped(cells, "\N{NO-BREAK SPACE}"))),
    "padded": lambda cells: ",".join(["", *cells, "", ""]),
    "in one cell": lambda cells: '"' + ", ".join(cells) + '";;',
    "true minus": lambda cells: ",".join(cells).replace(",-", ",\N{MINUS SIGN}"),
    "empty rows": lambda cells: ",".join(cells) + "\n,,,\n",
    "exact scientific": lambda cells: ",".join(cells[:2] + [f"{float(hz):.9E}" for hz in cells[2:4]] + cells[4:]),
    **{
        form: with_stamp(form)
        for form in [
            "%d.%m.%Y,%H:%M:%S.%f",
            "%Y/%m/%d,%H:%M:%S.%f",
            "%m/%d/%Y, %I:%M:%S.%f %p",
            "%d/%m/%y,%H:%M:%S.%f",
            "%d-%b-%y,%H:%M:%S.%f",
            "%Y-%m-%dT%H:%M:%S.%f",
            "%m/%d/%Y %I:%M:%S.%f %p",
        ]
    },
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spreadsheets_copy_reads_like_the_original(name, spelling):
    data = respelled(name, SPELLINGS[spelling])
    assert is_sweep_text(data[:200]) and listed(data) == listed(LOGS[name])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_titles_encodings_and_line_ends(encoding, line_end):
    text = "sep=,\nMessung Süd 2024-12-31\n\ndate,time,low,high,step,n,1,2\n" + b"".join(LOGS["hackrf"]).decode()
    data = text.replace("\n", line_end).encode(encoding)
    assert is_sweep_text(data) and listed(data, 7) == listed(data) == listed(LOGS["hackrf"])


def test_a_date_that_settles_the_order_settles_later_ones():
    rest = LOGS["rtl"][0][20:]
    rows, _ = read([b"31/01/2025, 23:59:59" + rest, b"01/02/2025, 12:00:01 AM" + rest])
    assert rows[0].times.tolist() == [datetime(2025, 2, 1).timestamp() + seconds for seconds in (-1, 1)]
    assert read(b"01.02.2025, 00:00:00" + rest)[0][0].times[0] == datetime(2025, 2, 1).timestamp()


def scientific(cells):
    return cells[:2] + [f"{float(hz):.2E}" for hz in cells[2:4]] + cells[4:]


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda cells: ["01/02/2024", *cells[1:]], "'01/02/2024' could have the day or the month first; save"),
        (lambda cells: ["45657", *cells[1:]], "'45657' should be a date; save"),
        (lambda cells: [cells[0], "47:47.2", *cells[2:]], "'47:47.2' does not have hours, minutes and seconds; format"),
        (lambda cells: ["12/31/2024 13:02", *cells[2:]], "'13:02' does not have hours, minutes and seconds"),
        (lambda cells: cells[1:], "has no date; put"),
        (lambda cells: cells[2:], "are no date and time; a row needs"),
        (lambda cells: cells[:-1], "columns are lost or numbers are rounded"),
        (lambda cells: cells[:6] + ["(38.27)"] * (len(cells) - 6), "should be a level in dB; save"),
        (scientific, r"E\+0.' are rounded by scientific notation; format"),
    ],
)
def test_what_a_spreadsheet_has_spoiled_is_recognised_and_refused(name, change, message):
    data = b"Title\n" + respelled(name, lambda cells: ",".join(change(cells)))
    assert is_sweep_text(data)
    with pytest.raises(InputError, match=f"^log, line 2: .*{message}"):
        read(data)


def test_rounded_frequencies_are_refused_though_they_fit_or_come_late():
    lines = logs.rtl_text(logs.noise(20, 32), low_hz=433_920_000, hop_hz=2_000_000)
    rounded = ",".join(scientific(lines[0].decode().split(", "))).encode()
    with pytest.raises(InputError, match=r"line 1: the frequencies '4.34E\+08' and '4.36E\+08'"):
        read(rounded)
    with pytest.raises(InputError, match="line 41: the frequencies"):
        read([*lines, rounded.replace(b"4.36", b"4.37")])


def with_cell(at, cell):
    def damage(line):
        cells = line[:-1].split(b", ")
        cells[at] = cell
        return b", ".join(cells) + b"\n"

    return damage


DAMAGE = {
    "start lost": lambda line: line[2:],
    "end lost": lambda line: line[:70] + b"\n",
    "last value lost": lambda line: line.rpartition(b",")[0] + b"\n",
    "value added": lambda line: line[:-1] + b", -1.23\n",
    "glued": lambda line: line[:-1] + line,
    "NUL": lambda line: line[:10] + b"\0" + line[10:],
    "no text": lambda line: line[:-9] + b"\xff" + line[-8:],
    "date": with_cell(0, b"2024-02-30"),
    "long date": with_cell(0, b"2024-12-31        x"),
    "time": with_cell(1, b"25:00:00"),
    "edge": with_cell(3, b"99"),
    "count": with_cell(5, b""),
    "level": with_cell(7, b"-3827"),
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_lines_are_skipped_and_counted(name, damage):
    lines = [DAMAGE[damage](line) if at in (0, 25) else line for at, line in enumerate(LOGS[name])]
    assert listed(lines) == listed(lines, 50) == (without(name, 0, 25), 2)


@pytest.mark.parametrize("name", ["hackrf", "rtl"])
@pytest.mark.parametrize("message", [logs.HACKRF_STATUS, b"\nExiting...\n"])
def test_a_message_anywhere_in_a_row_gives_no_wrong_row(name, message):
    lines, expected = LOGS[name][:10], without(name, 7)[:9]
    for at in range(1, len(lines[7]) - 1):
        rows, skipped = listed([*logs.RTL_MESSAGES, *lines[:7], lines[7][:at], message, lines[7][at:], *lines[8:]])
        assert rows == expected and skipped == len(logs.RTL_MESSAGES) + 1 + message.count(b"\n")


@pytest.mark.parametrize("rest", [b"-3", b"-38", b"-38.", b"-38.2", b"-38.0"])
def test_a_level_that_a_line_end_has_cut_is_not_taken(rest):
    lines = [with_cell(-1, rest)(line) if at == 35 else line for at, line in enumerate(LOGS["hackrf"])]
    assert listed(lines) == (without("hackrf", 35), 1)


def test_a_damaged_row_does_not_pass_for_another_run_but_another_run_is_read():
    lines = list(LOGS["rtl"])
    lines[9] = lines[9].replace(b"436420000", b"436420001")
    assert listed(lines) == (without("rtl", 9), 1)
    parts, skipped = read(LOGS["rtl"] + LOGS["hackrf"] + LOGS["soapy"])
    assert [(part.tool, len(part.levels)) for part in parts] == [(RTL, 40), (HACKRF, 40), (SOAPY, 40)] and not skipped


@pytest.mark.parametrize("name", TEXTS)
def test_a_last_line_without_an_end_is_taken_only_if_whole(name):
    data = b"".join(LOGS[name])
    assert listed(data[:-1]) == listed(data)
    for lost in range(1, 5):
        assert listed(data[: data.rindex(b".") + 3 - lost]) == (without(name, 39), 1)


@pytest.mark.parametrize("name", BINARIES)
def test_the_next_good_record_is_found(name):
    records = LOGS[name]
    for at in range(1, len(records[20])):
        cut = records[20][:at]
        assert listed([*records[:20], cut, *records[21:]]) == (without(name, 20), 1)
        assert listed([*records[:39], cut]) == (without(name, 39), 1)
        assert listed([*records[:20], cut, logs.HACKRF_STATUS, records[20][at:], *records[21:]])[0] == without(name, 20)
    assert listed([*records[:20], bytes(999), *records[20:]]) == (without(name), 1)
    assert listed([*records[:20], records[20][:-4], struct.pack("<f", -1e9), *records[21:]]) == (without(name, 20), 1)


def test_binary_levels_may_be_positive_or_infinite():
    levels = np.abs(logs.noise(2, 20))
    levels[:, 0] = -np.inf
    (rows,), skipped = read(logs.soapy_binary(levels, hops=1, bins=20)[:1])
    assert np.isnan(rows.levels[0, 0]) and np.array_equal(rows.levels[0, 1:], levels[0, 1:]) and not skipped


@pytest.mark.parametrize("name", LOGS)
def test_random_damage_reads_the_same_however_the_bytes_are_cut(name, seeds=range(12)):
    for seed in seeds:
        chance, data = random.Random(seed), bytearray(b"".join(LOGS[name]))
        for _ in range(12):
            at = chance.randrange(200, len(data) - 20)
            data[at : at + chance.choice([0, 1, 1, 9])] = chance.choices(b'\0\n\r\t ,;.-059n#"\xc2', k=seed % 3)
        whole = listed(bytes(data))
        assert len(whole[0]) >= 16 and whole[1] and listed(bytes(data), (1, 3, 7, 900)[seed % 4]) == whole


@pytest.mark.parametrize("name", LOGS)
def test_a_row_is_given_as_soon_as_it_is_whole(name):
    reader = reader_for("log", LOGS[name][0])
    assert reader.form == ("text" if name in TEXTS else "binary")
    for row in LOGS[name]:
        assert reader.is_between_rows and reader.feed(row[:-1]) == [] and not reader.is_between_rows
        assert [len(part.levels) for part in reader.feed(row[-1:])] == [1]


def test_clean_lines_are_read_in_batches_around_a_message(monkeypatch):
    single, take_line = [], TextReader._take_line
    monkeypatch.setattr(TextReader, "_take_line", lambda *given, **more: single.append(take_line(*given, **more)))
    lines = logs.hackrf_text(logs.noise(500, 20))
    (rows,), skipped = read([*lines[:1000], logs.HACKRF_STATUS, *lines[1000:]])
    assert (len(rows.levels), skipped) == (2000, 1) and len(single) < 20


def test_limits_are_met_without_waiting_for_the_rest():
    reader = reader_for("log", b"")
    reader.feed(LOGS["rtl"][0] + b"1" * MAX_LINE_BYTES)
    with pytest.raises(InputError, match="log, line 2: is longer than the limit of 32 MiB"):
        reader.feed(b"1")
    reader = reader_for("log", b"")
    reader.feed(LOGS["rtl"][0][:-1] + b",1" * (MAX_ROW_BINS - 16))
    with pytest.raises(InputError, match="log, line 1: a row has more than the limit of 2,097,152 bins"):
        reader.feed(b",")
    bins = MAX_ROW_BINS + 1
    header = struct.pack("<5sB5d2Q2x", b"SDRFF", 2, START, START, 1e8, 1e8 + bins, 1, 1, 4 * bins)
    with pytest.raises(InputError, match="log, byte 128: a row has more than the limit of 2,097,152 bins"):
        reader_for("log", header).feed(LOGS["soapy -F"][0] + header)


@pytest.mark.parametrize("start", [b"Stop with Ctrl-C\n", b"SDRFF\1"])
def test_an_input_without_rows_is_refused(start):
    with pytest.raises(InputError, match=r"log: has no row of .* in its first 1 MiB"):
        read([start, (b"x" * 999 + b"\n") * 1100], 1 << 16)


def test_what_is_recognised():
    wide = logs.rtl_text(logs.noise(1, 4096), hops=1, fft_size=4096)[0][:8192]
    hackrf, rtl = b"".join(logs.HACKRF_MESSAGES), b"".join(logs.RTL_MESSAGES)
    starts = [wide, wide[12:], wide[22:], b"".join(LOGS["hackrf"])[50:], hackrf, hackrf[:50], rtl, rtl[:27]]
    assert [is_sweep_text(start) and not is_sweep_binary(start) for start in starts] == [True] * 8
    assert [(is_sweep_text(b"".join(LOGS[name])), is_sweep_binary(LOGS[name][0])) for name in BINARIES] == [
        (False, True)
    ] * 2


@pytest.mark.parametrize(
    "start",
    [
        b"",
        bytes(8192),
        random.Random(0).randbytes(8192),
        b"frequency_hz,level_db\n88000000.0,-40.000\n90000000.0,-40.000\n",
        b"time_s,100000000,100001000,100002000,100003000,100004000\n0.5,-70.1,-70.2,-70.3,-70.4,-70.5\n",
        b"2024-12-31,12:00:00,1,2,1,4,5,6\n",
        b"2024-12-31,12:00:00,433900000,433950000,433920000,3,-40.5\n",
        b"INFO: started\nWARNING: disk is full\n",
    ],
    ids=range(8),
)
def test_other_things_are_not(start):
    assert not is_sweep_text(start) and not is_sweep_binary(start)
