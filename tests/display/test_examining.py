"""Going to any moment of a file, and what is shown there."""

import gzip
import math
import re
import threading

import numpy as np
import oracle
import pytest
from gestures import composed, drag, keys, number, shown, texts, y_of
from support import assert_same_totals, assert_tone_is_drawn, quantised, until, write_sigmf, write_visits

from fosphorpy import FosphorWidget, InputError, Trigger, analyze
from fosphorpy.core.block import Stretch
from fosphorpy.core.frame import Patch
from fosphorpy.core.peaks import find_peaks
from fosphorpy.display.view.compose import compose
from fosphorpy.pipeline.examining import stretch, whole
from fosphorpy.sources.file import FileRecording
from fosphorpy.sources.storage import Storage

RATE = 1e6


def signal():
    """Two seconds, with bursts at 0.5 s and 1.5 s."""
    samples = oracle.noise(2_000_000, -50)
    for start, cycles in ((500_000, 0.2), (1_500_000, -0.3)):
        samples[start : start + 10_000] += oracle.tone(10_000, cycles)
    return samples


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    signal().tofile(path := tmp_path_factory.mktemp("examining") / "x.cf32")
    return path


@pytest.fixture
def widget(path):
    with FosphorWidget(path, sample_rate=RATE, waterfall_span_s=0.2, paused=True, device="fftw") as widget:
        composed(widget)
        yield widget


def bright_runs(picture, layout, hz):
    """The heights of the bursts in the waterfall at a frequency."""
    rect, x = layout.waterfall, int(layout.columns[0].x(hz))
    column = picture[int(rect.y) : int(rect.bottom), x - 1 : x + 2].astype(int).sum(axis=2).max(axis=1)
    lit = np.flatnonzero(column > 330)
    return [rect.y + run.mean() + 0.5 for run in np.split(lit, np.flatnonzero(np.diff(lit) > 3) + 1) if len(run)]


@pytest.mark.parametrize(
    "change", [{}, {"fft_size": 256, "window": "hann", "overlap": 0.5}, {"waterfall_mode": "mean"}]
)
def test_an_examined_stretch_agrees_with_float64(path, device, change):
    with FosphorWidget(path, sample_rate=RATE, time_range=(0.49, 0.53), device=device) as widget:
        widget.configure(**change)
        frame, options = composed(widget).frame, widget.options
        assert (options["paused"], options["time_range"]) == (True, (0.49, 0.53))
    size, hop = options["fft_size"], frame.hop
    levels = oracle.spectra_db(signal()[490_000:530_000], size, hop, options["window"])
    low, high = oracle.bounds(levels)
    for row, join in enumerate([oracle.mean_db, oracle.mean_db, lambda x: x.max(axis=0), lambda x: x.min(axis=0)]):
        oracle.assert_between("a trace", frame.traces_db[row], join(low), join(high))
    spans = np.stack((np.arange(len(levels)), np.ones(len(levels))), axis=1).astype(np.int32)
    rows = frame.present([Patch("history", np.arange(size, dtype=np.int32), 1, spans)]).reshape(levels.shape)
    oracle.assert_between("the waterfall", rows, low, high)
    np.testing.assert_array_equal(frame.rows.start_sample, 490_000 + hop * np.arange(len(levels)) + (size - hop) // 2)
    wanted = analyze(path, sample_rate=RATE, start=0.49, duration=0.04, device=device, **change)
    np.testing.assert_allclose(frame.density(size // 4), wanted.hits[:, size // 4] / wanted.spectra, rtol=1e-6)


def test_examining_leaves_the_totals_alone_and_goes_back(path):
    with FosphorWidget(path, sample_rate=RATE, loop=False, speed=math.inf, device="fftw") as widget:
        widget.wait()
        totals, running = widget.summary(), composed(widget).frame.traces_db
        assert (totals.samples, widget.position_s) == (2_000_000, 2)
        widget.configure(time_range=(1.4, 1.6), fft_size=4096)
        assert composed(widget).frame.axis.fft_size == 4096
        widget.configure(**widget.options)
        assert_same_totals(widget.summary(), totals)
        widget.configure(time_range=None)
        np.testing.assert_array_equal(composed(widget).frame.traces_db, running)
        assert "From before the settings changed" in shown(widget)
        widget.seek(1.9)
        widget.configure(paused=False)
        widget.wait()
        assert (widget.summary().fft_size, widget.summary().samples, widget.options["time_range"]) == (
            4096,
            100_000,
            None,
        )


def test_a_time_range_stops_a_playing_file_until_it_is_taken_away(path):
    with FosphorWidget(path, sample_rate=RATE, device="fftw") as widget:
        for time_range in ((0.1, 0.2), None):
            widget.configure(time_range=time_range)
            assert (widget.options["paused"], widget.options["time_range"]) == (time_range is not None, time_range)


def test_a_seek_and_a_new_fft_while_paused_show_the_stretch(widget):
    widget.seek(1.5)
    assert (widget.position_s, widget.options["time_range"]) == (1.5, (1.4, 1.6))
    for size in (1024, 256):
        widget.configure(fft_size=size, band=(-310e3, -290e3))
        picture = widget.snapshot()
        assert bright_runs(picture, widget._viewer.last_scene.layout, -300e3) == [
            pytest.approx(y_of(widget, 1.505), abs=1.5)
        ]
        assert number(widget, "Power # dBFS") == pytest.approx(-33, abs=0.1)


def test_no_number_is_made_from_no_data():
    with FosphorWidget(band=(0.1, 0.2), markers=(0.1,), device="fftw") as widget:
        assert "dBFS" not in shown(widget).replace("dBFS", "", 1)


def test_the_wheel_zooms_time_about_the_pointer_down_to_one_spectrum(widget):
    keys(widget, "A")
    y = y_of(widget, 0.505)
    for steps in (3, 12, -2):
        widget.handle("wheel", 20, y, steps=steps)
        assert y_of(widget, 0.505) == pytest.approx(y, abs=0.1)
    assert np.diff(widget.options["time_range"])[0] == pytest.approx(2 / 1.25**13, rel=1e-3)
    drag(widget, (600, y), (600, y - 40))
    assert y_of(widget, 0.505) == pytest.approx(y - 40, abs=0.1)
    for _ in range(3):
        widget.handle("wheel", 20, y - 40, steps=20)
    assert (composed(widget).frame.spectra, number(widget, "Examining #s")) == (1, pytest.approx(1.024e-3))
    assert composed(widget).trace_db("max").max() == pytest.approx(-20, abs=0.3)
    for _ in range(3):
        widget.handle("wheel", 20, y, steps=-20)
    assert widget.options["time_range"] == (0, 2)


def test_the_wheel_zooms_past_the_ffts_resolution(tmp_path, device):
    count = 2_400_000
    samples = oracle.tone(count, 100_000 / 2.4e6) + oracle.tone(count, 100_020 / 2.4e6, 0.05) + oracle.noise(count, -50)
    samples.tofile(path := tmp_path / "x.cf32")
    with FosphorWidget(path, sample_rate=2.4e6, center_hz=433e6, paused=True, device=device) as widget:
        x = widget.hz_to_x(433_100_010)
        for _ in range(40):
            widget.handle("wheel", x, 200, steps=1)
        scene = composed(widget)
        assert widget.x_to_hz(x) == pytest.approx(433_100_010, abs=0.01)
        axis, trace = scene.frame.axis, scene.trace_db("max")
        found = np.array([(axis.hz(peak), trace[peak]) for peak in find_peaks(trace)[:2]])
        np.testing.assert_allclose(found, [(433_100_000, -20), (433_100_020, -26)], rtol=0, atol=1.2)
        assert (widget.options["span"], widget.options["fft_size"]) == (None, 1024)
        for _ in range(30):
            widget.handle("wheel", x, 200, steps=1)
        assert "zoom out in time" in shown(widget)
        keys(widget, "0")
        assert composed(widget).frame.axis.bins == 1024


def test_dcf77_resolves_to_under_a_hertz(recordings):
    with FosphorWidget(recordings / "20171127T104156Z_77500_DF0KL_iq.wav", paused=True, device="fftw") as widget:
        widget.configure(frequency_range=(77_490, 77_510))
        widget.wait()
        keys(widget, "k")
        assert number(widget, "RBW #Hz") < 1
        assert number(widget, "max #Hz") == pytest.approx(77_500, abs=0.1)


def test_a_short_file_is_drawn_once_with_a_playhead(recordings):
    with FosphorWidget(recordings / "g001_433.92M_250k.cu8", speed=math.inf, device="fftw") as widget:
        until(lambda: widget._pipeline.status().samples > 10 * 131_072)
        widget.configure(speed=0.01)
        picture, scene = widget.snapshot(), widget._viewer.last_scene
        assert scene.in_view() == (0, 131_072) and widget.options["time_range"] is None
        assert len(bright_runs(picture, scene.layout, 433.9261e6)) in (1, 2)  # the playhead may be the second
        assert {"0.1 s", "0.5 s"} <= set(texts(scene))


def test_a_longer_file_has_its_seam_marked_and_its_own_times(path):
    with FosphorWidget(path, sample_rate=RATE, waterfall_span_s=1, paused=True, device="fftw") as widget:
        widget.seek(1.6)
        widget.configure(time_range=None)
        widget._pipeline.pump.step(800_000)
        until(lambda: widget._pipeline.status().samples == 800_000)
        assert {"start of the file", "0.2 s", "1.8 s"} <= set(texts(composed(widget)))


def test_a_real_recordings_times_are_distinct_and_its_annotations_can_be_visited(recordings):
    with FosphorWidget(recordings / "V16-beacon-NB-IoT-uplink.sigmf-meta", device="fftw") as widget:
        times = [text for text in texts(composed(widget)) if re.fullmatch(r"\d\d:\d\d:[\d.]+", text)]
        assert len(set(times)) == len(times) > 2
        assert "NPUSCH format 1" in texts(composed(widget))
        notes = sorted(widget._pipeline.info.annotations, key=lambda note: note[:2])
        for key, index in (("N", 0), ("N", 1), ("N", 2), ("P", 1), ("P", 0), ("P", 18)):
            keys(widget, key)
            assert f"{index + 1} of 19: {notes[index].label}".strip() in shown(widget)
            assert composed(widget).examined.box.stretch == notes[index][:2]
            assert widget.position_s * 640e3 == pytest.approx(sum(notes[index][:2]) / 2, abs=1)


def test_events_can_be_visited(path):
    with FosphorWidget(
        path, sample_rate=RATE, trigger=Trigger(level_db=-30), loop=False, speed=math.inf, device="fftw"
    ) as widget:
        widget.wait()
        for seconds in (0.505, 1.505):
            keys(widget, "N")
            assert np.mean(widget.options["time_range"]) == pytest.approx(seconds, abs=3e-4)


def test_a_short_files_density_is_normalised_from_the_first_spectrum(path, device):
    with FosphorWidget(path, sample_rate=RATE, duration=0.007, loop=False, device=device) as widget:
        widget.wait()
        assert composed(widget).frame.density(100).sum() == pytest.approx(1, abs=1e-4)


def test_one_short_burst_shows_in_the_timeline_and_a_click_goes_there(tmp_path, device):
    noise, where = quantised(oracle.noise(1 << 20, -30), "cs8")[0], 23 * (1 << 20) + 128 * 777 - 12
    stored = np.tile(noise, 40)
    stored[2 * where : 2 * where + 48] = quantised(oracle.tone(24, 0.25, 0.5), "cs8")[0]
    stored.tofile(path := tmp_path / "x.cs8")
    with FosphorWidget(path, sample_rate=2.4e6, waterfall_span_s=0.05, paused=True, device=device) as widget:
        widget.wait()
        picture, scene = widget.snapshot(), widget._viewer.last_scene
        rect = dict(scene.layout.rects)["timeline"]
        line = (
            picture[int(rect.y) + 6 : int(rect.bottom) - 3, int(rect.x) + 20 : int(rect.right) - 2]
            .astype(int)
            .sum(axis=2)
            .max(axis=0)
        )
        x = rect.x + 20 + line.argmax() + 0.5
        assert x == pytest.approx(rect.x + rect.width * where / (40 << 20), abs=2)
        assert np.sort(line)[-4] < line.max() - 100
        drag(widget, (x + 4, rect.y + 20), (x + 4, rect.y + 20))
        start_s, stop_s = widget.options["time_range"]
        assert start_s < where / 2.4e6 < stop_s


class Gate:
    """Holds up a file's long reads, so that what comes before the exact picture can be seen."""

    def __init__(self, monkeypatch):
        self.turns = {f"fosphorpy-{name}": threading.Semaphore(0) for name in ("stretch", "timeline")}
        self.positions, real = [], FileRecording.read

        def read(recording, position, count, *rest):
            if count > 100_000:
                self.turns[name := threading.current_thread().name].acquire(timeout=30)
                self.positions.append((name, position))
            return real(recording, position, count, *rest)

        monkeypatch.setattr(FileRecording, "read", read)


def drawn_now(widget):
    return compose(widget._viewer.scene((1280, 800, 1.0)))


@pytest.mark.parametrize("rows", [700, 2048, 3001])
def test_the_timeline_drops_no_row_however_many_share_a_column(rows):
    for row in (*range(7), rows // 2, rows - 1):
        bands = np.ones((rows, 1), np.float32)
        bands[row] = 1000
        lit = np.flatnonzero(whole._columns(Stretch(0, 128 * rows), 128 * np.arange(rows), bands)[0] == 1000)
        assert lit.mean() / 2048 == pytest.approx((row + 0.5) / rows, abs=1 / 1024)


def test_a_rough_picture_says_so_and_a_further_move_cancels_the_work(path, monkeypatch):
    gate = Gate(monkeypatch)
    monkeypatch.setattr(stretch, "_ROUGH_FROM_POINTS", 0)
    monkeypatch.setattr(stretch, "_PROGRESS_S", 0)
    options = {"sample_rate": RATE, "time_range": (0, 2), "overlap": 0.9, "band": (0, 1e5), "device": "fftw"}
    with FosphorWidget(path, **options) as widget:
        try:
            scene = until(lambda: (scene := drawn_now(widget)).frame.spectra and scene.examined.whole and scene)
            assert {"Rough: 0% exact", "rough: 0% exact", "not yet from every sample"} <= set(texts(scene))
            assert scene.trace_db("max").max() == pytest.approx(-20, abs=0.5)
            gate.turns["fosphorpy-stretch"].release()
            until(lambda: "Rough: 20% exact" in texts(drawn_now(widget)))
            widget.configure(time_range=(1.5, 1.51))
        finally:
            for turns in gate.turns.values():
                turns.release(100)
        assert "ough" not in shown(widget)
        assert max(place for name, place in gate.positions if name == "fosphorpy-stretch") < 500_000


def test_another_tuning_is_never_drawn_on_this_ones_axis(tmp_path):
    visits = [(1e8, oracle.tone(50_000, 0.2)), (2e8, oracle.tone(50_000, -0.2)), (1e8, oracle.tone(50_000, 0.2))]
    path = write_visits(tmp_path / "x", *[(hz, part + oracle.noise(50_000)) for hz, part in visits])
    with FosphorWidget(path, paused=True, device="fftw") as widget:
        for seconds, hz, times in ((0.01, 100.2e6, (0.125, 0.025)), (0.06, 199.8e6, (0.075,))):
            widget.seek(seconds)
            picture, scene = widget.snapshot(), widget._viewer.last_scene
            assert bright_runs(picture, scene.layout, hz)[: len(times)] == pytest.approx(
                [y_of(widget, t) for t in times], abs=2
            )
            assert (scene.trace_db("max") > -40).sum() < 8
            assert "Other tunings are left blank" in texts(scene)


def test_a_compressed_file_is_examined_or_says_what_to_do(tmp_path, monkeypatch):
    (path := tmp_path / "x.cf32.gz").write_bytes(gzip.compress(signal()[:600_000].tobytes(), 1))
    with FosphorWidget(path, sample_rate=RATE, time_range=(0.5, 0.51), device="fftw") as widget:
        assert composed(widget).trace_db("min").max() == pytest.approx(-20, abs=0.3)
    monkeypatch.setattr("fosphorpy.sources.file._UNPACKED_BYTES", 1000)
    with FosphorWidget(path, sample_rate=RATE, device="fftw") as widget:
        with pytest.raises(InputError, match="decompress it"):
            widget.configure(time_range=(0.5, 0.51))
        keys(widget, "A")
        assert "decompress it" in shown(widget)


def test_a_stretch_past_the_end_is_refused_and_changes_nothing(widget):
    before = widget.options
    for call in (lambda: widget.configure(time_range=(1.9, 2.1), fft_size=64), lambda: widget.seek(3)):
        with pytest.raises(InputError, match="past the end; take one within 0 to 2 s"):
            call()
    assert widget.options == before


@pytest.mark.filterwarnings("error")
def test_open_shows_another_source_with_the_same_look(widget, tmp_path):
    other = write_sigmf(tmp_path / "y", oracle.tone(50_000, 0.1).tobytes(), "cf32_le", sample_rate=2e5)
    widget.configure(fft_size=256, colormap="grey", frequency_range=(1e5, 2e5), loop=False)
    with pytest.raises(InputError, match="No such file"):
        widget.open(tmp_path / "none.cf32")
    assert widget.options["paused"]
    threads = threading.active_count()
    widget.open(other)
    widget.wait()
    assert widget.summary().peak() == pytest.approx((2e4, -20), abs=20)
    assert [widget.options[name] for name in ("fft_size", "colormap", "frequency_range", "time_range")] == [
        256,
        "grey",
        None,
        None,
    ]
    assert composed(widget).examined.extent == (0, 50_000)
    widget.open(None, sample_rate=48e3)
    widget.push(oracle.tone(9000, 0.25))
    assert widget.summary().peak()[0] == 12e3
    assert threading.active_count() <= threads + 1


def test_the_reference_trace_and_saved_traces_are_the_stretchs(widget, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    widget.configure(time_range=(0.5, 0.51))
    stored = composed(widget).trace_db("max")
    keys(widget, "t")
    widget.configure(time_range=(1.5, 1.51))
    keys(widget, "v")
    table = np.genfromtxt(next(tmp_path.glob("*.csv")), delimiter=",", names=True)
    np.testing.assert_allclose(table["reference_db"], stored, atol=1e-3)
    np.testing.assert_allclose(
        table["average_db"], oracle.mean_db(oracle.spectra_db(signal()[1_500_000:1_510_000])), atol=0.02
    )


def test_places_past_32_bits_are_examined(tmp_path, monkeypatch):
    """Where numpy's plain integers have only so many. The file pretends to repeat for 2^33 samples."""
    oracle.tone(1 << 16, 0.25).tofile(path := tmp_path / "x.cf32")
    open_file, read_some = Storage.__init__, Storage._read_some

    def open_as_long(storage, *args):
        open_file(storage, *args)
        storage.size = 8 << 33

    monkeypatch.setattr(Storage, "__init__", open_as_long)
    monkeypatch.setattr(Storage, "_read_some", lambda self, offset, into: read_some(self, offset % (8 << 16), into))
    with FosphorWidget(path, sample_rate=1e6, paused=True, device="fftw") as widget:
        for seconds in ((2147.4, 2147.6), (8000, 8000.1)):
            widget.configure(time_range=seconds)
            assert_tone_is_drawn(widget.snapshot(400, 300), widget._viewer.last_scene.layout, 250e3, down=0.5)
        widget.configure(time_range=(0, 8500))
        rows = until(lambda: (rows := widget._viewer.scene((400, 300, 1)).frame.rows).stop_clock > 8.4e9 and rows)
        assert (np.diff(rows.start_sample) > 0).all()
        assert until(lambda: widget._viewer.examination.examiner.whole.answer)
