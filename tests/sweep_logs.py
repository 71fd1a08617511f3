"""What the sweeping tools write, from known levels. None of it uses fosphorpy.

Every writer takes `levels` in dB, shaped (sweeps, bins in order of frequency), and gives one bytes object for each
row, in the tool's own order. `start_time` is Unix time, and a sweep begins every `period_s`.
"""

import struct
from datetime import UTC, datetime

import numpy as np

START_TIME = 1_735_646_400.0
"""Noon on 31 December 2024, UTC. In every zone it is a date that cannot be misread."""
HACKRF_MESSAGES = [
    b"call hackrf_sample_rate_set(20.000 MHz)\n",
    b"call hackrf_baseband_filter_bandwidth_set(15.000 MHz)\n",
    b"Sweeping from 2400 MHz to 2500 MHz\n",
    b"Stop with Ctrl-C\n",
]
HACKRF_STATUS = b"243 total sweeps completed, 242.40 sweeps/second\n"
RTL_MESSAGES = [
    b"Number of frequency hops: 8\n",
    b"Dongle bandwidth: 2500000Hz\n",
    b"Downsampling by: 1x\n",
    b"Cropping by: 0.00%\n",
    b"Total FFT bins: 2048\n",
    b"Logged FFT bins: 2048\n",
    b"FFT bin size: 9765.62Hz\n",
    b"Buffer size: 16384 bytes (3.28ms)\n",
    b"Reporting every 1 seconds\n",
    b"Found 1 device(s):\n",
    b"  0:  Realtek, RTL2838UHIDIR, SN: 00000001\n",
    b"Using device 0: Generic RTL2832U OEM\n",
    b"Tuner gain set to automatic.\n",
]


def noise(sweeps, bins, seed=0, mean_db=-70.0):
    """Levels with two decimals, which every dialect carries without loss."""
    return np.random.default_rng(seed).normal(mean_db, 5, (sweeps, bins)).round(2).astype(np.float32)


def _by_row(levels, rows):
    levels = np.asarray(levels, np.float32)
    return levels.reshape(len(levels), rows, -1)


def _two_decimals(values):
    return ", ".join(f"{value:.2f}" for value in values.tolist())


def hackrf_edges(ranges_mhz=((2400, 2420),)):
    """Each row's lower edge in Hz, in the order of writing. A range is raised to whole steps of 20 MHz."""
    tunings = [mhz for low, high in ranges_mhz for mhz in range(low, high, 20)]
    return [(mhz + offset) * 1_000_000 for mhz in tunings for offset in (0, 10, 5, 15)]


def hackrf_centers(ranges_mhz=((2400, 2420),), fft_size=20):
    inside = (np.arange(fft_size // 4) + 0.5) * 20e6 / fft_size
    return np.concatenate([low + inside for low in sorted(hackrf_edges(ranges_mhz))])


def _hackrf_rows(levels, ranges_mhz, fft_size):
    edges = hackrf_edges(ranges_mhz)
    places = np.argsort(np.argsort(edges))
    levels = _by_row(levels, len(edges))
    assert fft_size % 8 == 4 and levels.shape[2] == fft_size // 4
    return [(low, sweep[place]) for sweep in levels for low, place in zip(edges, places, strict=True)]


def hackrf_text(levels, ranges_mhz=((2400, 2420),), fft_size=20, start_time=START_TIME, period_s=1.0, stamp_rows=32):
    """The stamp changes every `stamp_rows` rows, wherever sweeps begin. With None it does so once a sweep, as -n."""
    rows_a_sweep = len(hackrf_edges(ranges_mhz))
    lines = []
    for number, (low, values) in enumerate(_hackrf_rows(levels, ranges_mhz, fft_size)):
        stamped = number - number % (stamp_rows or rows_a_sweep)
        stamp = datetime.fromtimestamp(start_time + period_s * stamped / rows_a_sweep)
        head = f"{stamp:%Y-%m-%d, %H:%M:%S.%f}, {low}, {low + 5_000_000}, {20e6 / fft_size:.2f}, {fft_size}"
        lines.append(f"{head}, {_two_decimals(values)}\n".encode())
    return lines


def hackrf_binary(levels, ranges_mhz=((2400, 2420),), fft_size=20):
    return [
        struct.pack("<IQQ", 16 + fft_size, low, low + 5_000_000) + values.astype("<f4").tobytes()
        for low, values in _hackrf_rows(levels, ranges_mhz, fft_size)
    ]


def _rtl_tunings(low_hz, hop_hz, hops):
    return [low_hz + hop * hop_hz + hop_hz // 2 for hop in range(hops)]


def rtl_centers(low_hz=88_000_000, hop_hz=2_500_000, hops=2, fft_size=16, crop=0.0):
    """A hop is sampled at hop_hz / (1 - crop). An `fft_size` of 1 is the mode without an FFT."""
    cut = int(fft_size * crop / 2)
    inside = (np.arange(cut, fft_size - cut) - fft_size // 2) * int(hop_hz / (1 - crop)) / fft_size
    return np.concatenate([tuned + inside for tuned in _rtl_tunings(low_hz, hop_hz, hops)])


def rtl_text(
    levels, low_hz=88_000_000, hop_hz=2_500_000, hops=2, fft_size=16, crop=0.0, start_time=START_TIME, period_s=1.0
):
    rate = int(hop_hz / (1 - crop))
    half = int(rate * int(fft_size * (1 - crop)) / (2 * fft_size))
    levels = _by_row(levels, hops)
    assert levels.shape[2] == fft_size - 2 * int(fft_size * crop / 2)
    lines = []
    for number, sweep in enumerate(levels):
        stamp = datetime.fromtimestamp(start_time + period_s * number)
        for tuned, values in zip(_rtl_tunings(low_hz, hop_hz, hops), sweep, strict=True):
            head = f"{stamp:%Y-%m-%d, %H:%M:%S}, {tuned - half}, {tuned + half}, {rate / fft_size:.2f}, {512 + number}"
            lines.append(f"{head}, {_two_decimals(values)}, {values[-1]:.2f}\n".encode())
    return lines


def soapy_centers(low_hz=88_000_000, hop_hz=2_560_000, hops=2, bins=16):
    inside = (np.arange(bins) - bins // 2) * (hop_hz / bins)
    return np.concatenate([low_hz + hop * hop_hz + bins // 2 * (hop_hz / bins) + inside for hop in range(hops)])


def _soapy_rows(levels, low_hz, hop_hz, hops, bins, start_time, period_s):
    """A hop's stamp is when it ends, and the first one ends at `start_time`. The step has a float's rounding."""
    levels = _by_row(levels, hops)
    assert levels.shape[2] == bins
    centers = soapy_centers(low_hz, hop_hz, hops, bins).reshape(hops, bins).tolist()
    for number, values in enumerate(levels.reshape(-1, bins)):
        hz = centers[number % hops]
        step = hz[1] - hz[0]
        utc = datetime.fromtimestamp(start_time + period_s * number / hops, UTC).replace(tzinfo=None)
        yield utc, hz[0], hz[-1] + step, step, values


def soapy_text(levels, low_hz=88_000_000, hop_hz=2_560_000, hops=2, bins=16, start_time=START_TIME, period_s=1.0):
    return [
        f"{utc:%Y-%m-%d, %H:%M:%S}, {low}, {high}, {step}, 16384, {', '.join(map(str, values))}\n".encode()
        for utc, low, high, step, values in _soapy_rows(levels, low_hz, hop_hz, hops, bins, start_time, period_s)
    ]


def soapy_binary(levels, low_hz=88_000_000, hop_hz=2_560_000, hops=2, bins=16, start_time=START_TIME, period_s=1.0):
    """Like the tool, it converts a UTC time as if it were local."""
    records = []
    for utc, low, high, step, values in _soapy_rows(levels, low_hz, hop_hz, hops, bins, start_time, period_s):
        times = utc.timestamp() - period_s / hops, utc.timestamp()
        header = struct.pack("<5sB5d2Q2x", b"SDRFF", 2, *times, low, high, step, 16384, 4 * bins)
        records.append(header + values.astype("<f4").tobytes())
    return records
