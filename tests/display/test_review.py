"""The list of events, their boxes, and reviewing an earlier run's."""

import itertools
import shutil
from dataclasses import replace

import numpy as np
import oracle
import pytest
from gestures import click_on, composed, drag, keys, shown, texts, y_of
from PIL import Image
from support import burst, cli, write_sigmf

from fosphorpy import Event, FosphorWidget, InputError, Trigger
from fosphorpy.display.view import event_table
from fosphorpy.triggers.trigger import event_line

RATE, CENTER, COUNT = 1e6, 100e6, 200_000
PLAIN = {"device": "fftw", "fft_size": 256, "colormap": "grey", "paused": True}


def event(start, length, khz, width_khz, power_db=-30.0, snr_db=20.0, **more):
    middle, half = CENTER + khz * 1e3, width_khz * 500
    place = {"start_sample": start, "stop_sample": start + length, "low_hz": middle - half, "high_hz": middle + half}
    levels = {"peak_hz": middle, "peak_db": -12.0, "power_db": power_db, "snr_db": snr_db}
    return Event(**place | levels | {"time_s": start / RATE, "utc": None, "trigger": "detect"} | more)


# Not in the order of their starts: one lies inside another, and two are simultaneous.
EVENTS = [
    event(60_000, 4000, 100, 20, -40, 10),
    event(20_000, 120_000, 120, 200, -20, 15),
    event(170_000, 9000, -300, 50, -50, 30),
    event(170_000, 6000, -100, 10, None, None, trigger="level"),
]
FREQUENCIES = ["100.100 MHz", "100.120 MHz", "99.700 MHz", "99.900 MHz"]


@pytest.fixture
def capture(tmp_path):
    return write_sigmf(tmp_path / "x", oracle.noise(COUNT).tobytes(), "cf32_le", [{"frequency": CENTER}])


def written(capture, events):
    (path := capture.with_name("events.jsonl")).write_text("".join(map(event_line, events)))
    return path


def reviewing(capture, events=EVENTS, **options):
    return FosphorWidget(capture, review=written(capture, events), **PLAIN | options)


def rows(widget, *size):
    """The words of each row of the list, and whether they are in the ink of a chosen one."""
    scene = composed(widget, *size)
    found = []
    for layer in scene.over:
        for rect in (rect for rect, name, _ in layer.buttons if name[0] == "row"):
            labels = [label for label in layer.labels if rect.holds(label.x, label.baseline)]
            words = [label.text.replace("\N{MINUS SIGN}", "-") for label in labels]
            found.append((words, labels[0].color == scene.ink["accent"]))
    return found


def order(widget):
    return [FREQUENCIES.index(words[1]) for words, _ in rows(widget)]


def is_orange(picture):
    """The picture is grey but for the boxes."""
    return picture[..., 0].astype(int) - picture[..., 2] > 40


def test_the_list_gives_each_event_and_says_which_powers_are_peaks(capture):
    with reviewing(capture, [*EVENTS, EVENTS[0]], level_offset_db=-10) as widget:
        assert [words for words, _ in rows(widget)] == [
            ["0.0200 s", "100.120 MHz", "200 kHz", "120 ms", "-30.0 dBm", "15.0 dB"],
            ["0.0600 s", "100.100 MHz", "20 kHz", "4 ms", "-50.0 dBm", "10.0 dB"],
            ["0.1700 s", "99.900 MHz", "10 kHz", "6 ms", "peak -22.0 dBm", "\N{EN DASH}"],
            ["0.1700 s", "99.700 MHz", "50 kHz", "9 ms", "-60.0 dBm", "30.0 dB"],
        ]
        keys(widget, "E")
        assert (rows(widget), widget.options["hide"]) == ([], ("events",))
        keys(widget, "E")
        assert len(rows(widget)) == 4
        widget.configure(review=None)
        assert rows(widget) == []


def test_headings_and_keys_sort(capture):
    orders = {"frequency": [2, 3, 0, 1], "width": [1, 2, 0, 3], "length": [1, 2, 3, 0], "power": [3, 1, 0, 2]}
    with reviewing(capture) as widget:
        for column, expected in orders.items():
            click_on(widget, ("sort", column))
            assert order(widget) == expected
            click_on(widget, ("sort", column))
            assert order(widget) == expected[::-1]
        keys(widget, "b")
        assert order(widget) == [2, 1, 0, 3]
        keys(widget, "B")
        assert order(widget) == [0, 1, 2, 3]  # the one with no SNR stays last
        keys(widget, "b")
        assert order(widget) == [1, 0, 3, 2]


def test_a_row_a_box_and_the_keys_examine_an_event_and_mark_it(capture):
    def chosen():
        (words,) = (words for words, is_chosen in rows(widget) if is_chosen)
        wanted = EVENTS[FREQUENCIES.index(words[1])]
        assert composed(widget).examined.box.stretch == (wanted.start_sample, wanted.stop_sample)
        return FREQUENCIES.index(words[1])

    clicks = []
    with reviewing(capture, on_click=clicks.append) as widget:
        drag(widget, *[(widget.hz_to_x(CENTER + 100e3), y_of(widget, 0.062))] * 2)
        assert (chosen(), widget.options["markers"], len(clicks)) == (0, (), 1)
        assert widget.options["time_range"] == pytest.approx((0.056, 0.068))
        click_on(widget, ("row", 3))
        assert (chosen(), widget.options["band"]) == (2, (99.675e6, 99.725e6))
        x, y = round(widget.hz_to_x(99.7e6)), round(y_of(widget, 0.179))
        assert [255, 215, 94] in widget.snapshot()[y - 5 : y, x].tolist()
        steps = []
        for key in "PPNbJKK":
            keys(widget, key)
            steps.append(chosen())
        assert steps == [3, 0, 3, 3, 0, 3, 2]


def test_every_event_in_view_has_a_box_in_the_window_and_the_png(capture):
    grid = [event(4000 + 10_000 * row, 2000, 30 * column - 450, 10) for row in range(20) for column in range(30)]
    with reviewing(capture, grid[::-1], hide=("events",), traces=()) as widget:
        pictures = [widget.snapshot()]
    png = capture.with_name("x.png")
    result = cli(
        capture, "--device", "fftw", "--colormap=grey", "--traces=", "--review", written(capture, grid), "--png", png
    )
    assert result.returncode == 0, result.stderr
    pictures.append(np.asarray(Image.open(png)))
    for picture in pictures:
        orange = is_orange(picture)[:, :1215]
        full_rows = orange[orange.sum(axis=1) > 300]
        assert len(full_rows) == 2 * 20
        assert {int((np.diff(row.astype(int)) == 1).sum()) for row in full_rows} == {30}


def test_a_hundred_thousand_events_scroll_and_are_not_sorted_again(capture, monkeypatch):
    rng = np.random.default_rng(3)
    with reviewing(capture) as widget:
        many = [event(2 * n, 500, khz, 5) for n, khz in enumerate(rng.uniform(-400, 0, 100_000).tolist())]
        table, known = event_table.EventTable(event_table.rows_of_events(many)), widget._viewer.events
        known.set_review(known.review._replace(boxed=table, listed=table))
        assert "1 to 7 of 100,000" in shown(widget)
        scene, orange = composed(widget), is_orange(widget.snapshot())
        assert sum(len(each) for layer in scene.over for each in layer.shape_arrays) <= 8000
        assert orange[400:550, round(widget.hz_to_x(99.8e6))].any()
        assert not orange[400:550, round(widget.hz_to_x(100.05e6)) : 1200].any()
        for name in ("argsort", "lexsort", "unique"):
            monkeypatch.setattr(np, name, lambda *args, **keywords: pytest.fail("it sorted again"))
        pane = dict(scene.layout.rects)["events"]
        widget.handle("wheel", 600, pane.y + 40, steps=-2)
        assert "7 to 13 of" in shown(widget)
        drag(widget, (pane.right - 3, pane.y + 30), (pane.right - 3, 799))
        assert "99,994 to 100,000 of" in shown(widget)


def test_a_streams_list_follows_the_newest_until_one_is_chosen():
    options = {"sample_rate": RATE, "fft_size": 256, "trigger": Trigger(level_db=-30), "look_back_s": 0.05}
    with FosphorWidget(device="fftw", **options) as widget:
        assert rows(widget) == []
        widget.push(np.tile(burst(), 300))
        assert "1 to 7 of 300" in shown(widget)
        click_on(widget, ("row", 1))
        assert composed(widget).examined.box.stretch.start == pytest.approx(298 * 9000 + 3000, abs=256)
        before = rows(widget)
        widget.push(np.tile(burst(), 5))
        assert (rows(widget), "6 to 12 of 305" in shown(widget)) == (before, True)
        keys(widget, "K", "K")
        assert "later than the samples that are held" in shown(widget)
        keys(widget, "B")
        click_on(widget, ("row", 0))
        assert "older than the look-back" in shown(widget)


@pytest.mark.parametrize("size", [(400, 300, 1), (640, 480, 1.5), (500, 1500, 1), (2000, 320, 1), (3840, 2160, 2)])
def test_no_words_collide(capture, size):
    long = event(1000, 999, -499, 0.000123, None, -1234.5, peak_db=-1234.5)
    with reviewing(capture, [long, *EVENTS], traces=("max", "occupancy")) as widget:
        for key in ("", "b", "b", "b", "b", "b", "z"):
            keys(widget, key)
            scene = composed(widget, *size)
            boxes = [(layer.bounds(label), label.text) for layer in scene.under + scene.over for label in layer.labels]
            assert not [(a, b) for (one, a), (other, b) in itertools.combinations(boxes, 2) if one.meets(other)]
            assert all(0 <= box.x <= box.right <= size[0] and box.bottom <= size[1] for box, _ in boxes)
            assert {"Time", "Frequency", "Power", "live", "occupancy"} <= set(texts(scene))
            assert len(found := rows(widget, *size)) >= 2
            assert "…" not in str(found)
        keys(widget, "b")
        assert ("Width" in texts(composed(widget, *size))) == (size[0] / size[2] >= 500)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (event(COUNT, 10, 0, 1), "lie in samples 200000 to 200010, but .* has 0 to 200000"),
        (event(10, 10, 900, 1), "lie at 100.8995 MHz to 100.9005 MHz, but .* covers 99.5 MHz to 100.5 MHz"),
        (event(10, 10, 0, 1, time_s=5e-6), "found at 2 MS/s, but .* has 1 MS/s"),
        (event(10, 10, 0, 1, time_s=None, low_hz=0.1, high_hz=0.2), "found at an unknown rate, but"),
    ],
)
def test_events_of_another_input_are_named(capture, caplog, wrong, cause):
    with pytest.raises(InputError, match=cause):
        reviewing(capture, [wrong])
    with reviewing(capture, [wrong, *EVENTS]) as widget:
        assert len(rows(widget)) == 4
        assert "left out 1 event" in caplog.text
        with pytest.raises(InputError, match="cannot read the events"):
            widget.configure(review=capture.with_name("missing.jsonl"), split=0.3)
        assert (len(rows(widget)), widget.options["split"]) == (4, 0.55)


def test_a_review_needs_a_file(capture):
    with pytest.raises(InputError, match="name the input that they were found in"):
        FosphorWidget(review=written(capture, EVENTS), device="fftw")
    with FosphorWidget(device="fftw") as widget, pytest.raises(InputError, match="is a stream"):
        widget.configure(review=written(capture, EVENTS))


@pytest.mark.parametrize("span", [None, (100.2e6, 100.3e6)])
def test_a_nights_events_open_their_own_recordings_after_a_move(tmp_path, span):
    raised, run = [], tmp_path / "run"
    options = {"sample_rate": RATE, "center_hz": CENTER, "span": span, "pre_s": 0.01, "post_s": 0.01, "fft_size": 64}
    with FosphorWidget(
        device="fftw", trigger=Trigger(level_db=-35), on_event=raised.append, record=run / "bursts", **options
    ) as widget:
        for amplitude in (0.05, 0.1, 0.2):
            samples = oracle.noise(90_000, -60)
            samples[40_000:50_000] += oracle.tone(10_000, 0.25, amplitude)
            widget.push(samples)
    metas = sorted((run / "bursts").glob("*-meta"), key=lambda path: path.stem[-12:])
    events = [replace(each, recording=str(meta), utc=None) for each, meta in zip(raised, metas, strict=True)]
    events.append(replace(events[-1], start_sample=10**7, stop_sample=10**7 + 9, recording="rtl_tcp://\x1b[2J"))
    written(run / "x", events)
    moved = shutil.move(run, tmp_path / "moved")
    with FosphorWidget(review=moved / "events.jsonl", device="fftw", fft_size=64) as widget:
        for row, power_db in ((2, -14), (0, -26), (1, -20)):
            click_on(widget, ("row", row))
            assert [is_chosen for _, is_chosen in rows(widget)] == [number == row for number in range(4)]
            assert composed(widget).examined.reading.values.power_db == pytest.approx(power_db, abs=0.5)
            assert composed(widget).status.info.name.endswith(metas[row].name)
        keys(widget, "J", "J")
        assert "cannot find the recording rtl_tcp://\\x1b[2J" in widget._viewer.ui.notice
        keys(widget, "J")
        assert composed(widget).status.info.name.endswith(metas[0].name)


def test_d_toggles_detection_and_a_mask_replaces_it():
    level = Trigger(level_db=-30, holdoff_s=1)
    with FosphorWidget(sample_rate=RATE, device="fftw", trigger=level) as widget:
        widget.push(oracle.noise(5000))
        outlined = len(composed(widget).under)
        keys(widget, "D")
        assert widget.options["trigger"] == Trigger(detect=True, holdoff_s=1)
        assert ("Detecting" in shown(widget), len(composed(widget).under)) == (True, outlined - 1)
        keys(widget, "D")
        assert (widget.options["trigger"], "Detecting" in shown(widget)) == (level, False)
        keys(widget, "D", "M")
        drag(widget, (300, 100), (600, 100))
        assert (widget.options["trigger"].detect, len(widget.options["trigger"].mask)) == (False, 2)
