"""Working the display with no key known: the menu, typed values, dropped files and the tables."""

import math
import re

import numpy as np
import oracle
import pytest
import sweep_logs
from gestures import assert_no_overprint, choose, click_on, composed, drag_box, enter, keys, number, shown, texts
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import burst, cli, quantised, until

from fosphorpy import FosphorWidget, Trigger, analyze
from fosphorpy.cli.player import PlaysOnceShown
from fosphorpy.display.view.entries import ENTRIES
from fosphorpy.display.view.keys import KEYS, SECTIONS
from fosphorpy.display.view.scene import Typing

ONCE = {"device": "fftw", "loop": False, "speed": math.inf}
CHANNELS = [(100.19e6, 100.21e6, "main"), (99.69e6, 99.71e6, "spur\x1b-1"), (200e6, 201e6, "far")]


def transmitter(count=100_000):
    spurs = oracle.tone(count, -0.3, 0.01) + oracle.tone(count, 0.35, 0.001)
    return oracle.noise(count, -60) + oracle.tone(count, 0.2003) + spurs


@pytest.fixture
def widget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with FosphorWidget(sample_rate=1e6, center_hz=100e6, device="fftw") as widget:
        widget.push(transmitter())
        composed(widget)
        yield widget


@pytest.fixture
def player(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    transmitter(300_000).tofile("x_100M_1000k.cf32")
    with FosphorWidget("x_100M_1000k.cf32", **ONCE) as widget:
        composed(widget)
        yield widget


@pytest.mark.parametrize("size", [(400, 300, 1), (1280, 800, 1), (3840, 2160, 2)])
def test_the_menu_has_every_action_whole_and_with_its_key(widget, size):
    offered = set()
    click_on(widget, "menu", size=size)
    for title, actions in SECTIONS.items():
        click_on(widget, ("section", title), size=size)
        scene = composed(widget, *size)
        assert_no_overprint(scene)
        labels = [label for layer in scene.over for label in layer.labels]
        for action in actions:
            row = next(label.baseline for label in reversed(labels) if label.text == action.words)
            offered |= {*action.keys.split()} & {
                key for label in labels if label.baseline == row for key in label.text.split(", ")
            }
    assert offered == set(KEYS)
    assert sum(len(action.keys.split()) for actions in SECTIONS.values() for action in actions) == len(KEYS)


@pytest.mark.parametrize("title", SECTIONS)
def test_choosing_an_action_is_pressing_its_key(tmp_path, monkeypatch, title):
    def after(act):
        with FosphorWidget(sample_rate=1e6, center_hz=100e6, device="fftw", markers=(100.1e6,)) as widget:
            widget.push(transmitter(20_000))
            composed(widget)
            act(widget)
            widget.wait()
            ui, options = widget._viewer.ui, widget.options
            options["baseline"] = bool(options["baseline"])
            notice = re.sub(r"\d{8}-[-\d]+", "", ui.notice)
            return options, notice, ui.typing, ui.help, ui.delta, ui.editing_mask, ui.shows_peaks

    monkeypatch.chdir(tmp_path)
    for action in (each for each in SECTIONS[title] if each.keys):
        by_key = after(lambda widget, action=action: keys(widget, action.keys.split()[0]))
        assert after(lambda widget, action=action: choose(widget, title, action.words)) == by_key, action.words


def test_the_menu_stays_open_for_steps_and_a_click_beside_it_only_closes_it(widget):
    choose(widget, "Frequency", "Zoom in")
    click_on(widget, ("action", "Zoom in"))
    assert np.ptp(widget.options["frequency_range"]) == pytest.approx(250e3)
    widget.handle("press", 900, 200)
    widget.handle("release", 900, 200)
    assert "Zoom in" not in shown(widget) and not widget.options["markers"]


def test_a_setting_that_has_no_room_in_the_strip_is_in_the_menu(widget):
    small = 400, 300, 1
    assert "Overlap  " not in texts(composed(widget, *small))
    choose(widget, "Settings", "Overlap…", size=small)
    click_on(widget, ("overlap", 0.5), size=small)
    assert widget.options["overlap"] == 0.5


@pytest.mark.parametrize("order", [1, -1])
def test_centre_span_and_rbw_typed_in_any_order(player, order):
    for chip, text in [("center", "100.2 MHz"), ("span", "20k")][::order] + [
        ("rbw", "100 Hz"),
        ("ref_level", "-15 dBFS"),
    ]:
        enter(player, chip, text)
    options = player.options
    assert options["span"] == pytest.approx((100.19e6, 100.21e6), abs=1)
    assert (options["rbw_hz"], options["ref_level_db"], options["frequency_range"]) == (100, -15, None)
    assert re.search(r"Centre +100.2 MHz Span +20 kHz RBW +[5-9]\d.\d Hz Ref +-15 dBFS", shown(player))
    keys(player, "k")
    assert number(player, "max # ?MHz") == pytest.approx(100.2003, abs=2e-6)
    enter(player, "span", "100.1M - 100.3M")
    assert player.options["span"] == (100.1e6, 100.3e6)
    enter(player, "span", "full")
    enter(player, "ref_level", "auto")
    assert [player.options[name] for name in ("span", "ref_level_db")] == [None, None]


@pytest.mark.parametrize(
    ("chip", "text", "complaint"),
    [
        ("center", "433M", "covers only 99.5 MHz to 100.5 MHz"),
        ("center", "100,2M", "a comma could mean"),
        ("center", "100.2", "for megahertz write 100.2M"),
        ("span", "0", "more than 0"),
        ("span", "1M:2M", "must lie within the band"),
        ("rbw", "1", "needs more than 65536 points"),
        ("ref_level", "-20 dBm", "levels are in dBFS"),
        ("ref_level", "zq", "cannot read 'zq'"),
    ],
)
def test_a_refused_value_stays_with_its_reason_and_changes_nothing(widget, chip, text, complaint):
    before = widget.options
    enter(widget, chip, text)
    assert complaint in shown(widget) and text in texts(composed(widget))
    assert widget.options == before
    click_on(widget, "Cancel")
    assert complaint not in shown(widget)


def test_typing_is_corrected_and_given_up_by_keys(widget):
    keys(widget, "!", *"-255", "backspace", "space", *"dB", "enter", "!", *"-70", "escape")
    assert widget.options["ref_level_db"] == -25
    keys(widget, "!", "9")
    click_on(widget, "Clear")
    keys(widget, *"x45", "home", "delete", "-", "right", "1", "end", "left", ".", "enter")
    assert widget.options["ref_level_db"] == -41.5


def test_an_input_with_no_rate_or_centre_is_given_them(tmp_path):
    transmitter().tofile(tmp_path / "x.cf32")
    with FosphorWidget(tmp_path / "x.cf32", **ONCE) as widget:
        choose(widget, "File", "Correct the sample rate…", "2 MS/s")
        enter(widget, "center", "433.92M")
        composed(widget)
        keys(widget, "k")
        assert number(widget, "max # ?MHz") == pytest.approx(434.3206, abs=1e-4)


def test_sweeps_are_zoomed_and_have_no_rbw_to_type(tmp_path):
    (tmp_path / "x.csv").write_bytes(b"".join(sweep_logs.hackrf_text(sweep_logs.noise(5, 100), [(2400, 2500)])))
    with FosphorWidget(tmp_path / "x.csv", device="fftw") as widget:
        enter(widget, "center", "2437M")
        enter(widget, "span", "20M")
        assert widget.options["frequency_range"] == pytest.approx((2427e6, 2447e6))
        assert "RBW" not in shown(widget)


def test_files_and_levels_are_asked_for_by_the_menu(player, tmp_path):
    (tmp_path / "my mask.csv").write_text("99.9M,-30\n100.4M,-35\n")
    (tmp_path / "c.csv").write_text("main,100.19M,100.21M\n")
    analyze("x_100M_1000k.cf32", device="fftw").save("room.npz")
    choose(player, "Trigger", "Fire above a level…", "-33")
    assert player.options["trigger"] == Trigger(level_db=-33)
    choose(player, "Trigger", "Load a mask…", '"my mask.csv"')
    assert player.options["trigger"].mask == ((99.9e6, -30), (100.4e6, -35))
    choose(player, "Levels", "Offset for dBm…", "-10")
    choose(player, "Measure", "Measure a band…", "99.6M:99.8M")
    assert number(player, "Power # dBm") == pytest.approx(-50, abs=0.05)
    choose(player, "Measure", "Load channels…")
    player._drop(["c.csv"])
    assert number(player, "main .*? MHz # dBm") == pytest.approx(-30, abs=0.02)
    choose(player, "Play", "Go to a time…", "150ms")
    assert player.position_s == pytest.approx(0.15)
    choose(player, "Levels", "Relative to an export…", "room.npz")
    assert "Relative to the baseline" in shown(player)


def test_a_dropped_file_opens_and_one_that_needs_flags_asks_for_them(player, tmp_path):
    quantised(oracle.tone(50_000, 0.25, 0.5) + oracle.noise(50_000), "cu8")[0].tofile(
        tmp_path / "a --b é_433M_250k.cu8"
    )
    quantised(oracle.tone(50_000, 0.1, 0.5) + oracle.noise(50_000), "cs16")[0].tofile(tmp_path / "raw")
    player._drop([str(tmp_path / "a --b é_433M_250k.cu8")])
    player.wait()
    assert player.summary().peak() == pytest.approx((433.0625e6, -6.02), abs=0.1)
    (tmp_path / "raw").write_bytes(b"%PDF-1.4" + (tmp_path / "raw").read_bytes())
    player._drop(["raw"])
    assert "--format" in shown(player)
    assert player.summary().center_hz == 433e6
    keys(player, *" --format cs16 --rate=2M --swap-iq=no", "enter")
    assert "takes no value" in shown(player)
    keys(player, *["backspace"] * 3, "enter")
    player.wait()
    assert player.summary().peak()[0] == pytest.approx(-200e3, abs=100)


def test_a_program_that_pushes_keeps_its_display(widget, tmp_path):
    transmitter().tofile("x.cf32")
    widget._drop(["x.cf32"])
    assert "opens nothing else" in shown(widget)
    widget.push(transmitter())
    assert widget.summary().samples == 200_000


def test_a_programs_first_push_takes_its_display_back(tmp_path):
    transmitter().tofile(path := tmp_path / "x.cf32")
    with FosphorWidget(sample_rate=1e6, device="fftw") as described, FosphorWidget(device="fftw") as bare:
        for widget in (described, bare):
            widget._drop([str(path)])
        assert "opens nothing else" in shown(described) and "x.cf32" in shown(bare)
        bare.push(oracle.tone(5000, -0.1))
        assert (bare.summary().samples, bare.summary().peak()[0]) == (5000, pytest.approx(-0.1, abs=1e-4))


def test_the_commands_events_stay_those_of_its_first_input(tmp_path, caplog):
    transmitter().tofile(path := tmp_path / "x.cf32")
    events = []
    with PlaysOnceShown(None, trigger=Trigger(level_db=-30), on_event=events.append, device="fftw") as widget:
        widget._drop([str(path)])
        FosphorWidget._start(widget)
        until(lambda: widget._pipeline.status().events)
    assert not events and "it gets no more" in caplog.text


def test_tables_of_a_zoomed_stretch_say_that_they_have_only_a_part(player):
    player.configure(channels=[(100.15e6, 100.25e6, "main"), (100.25e6, 100.27e6, "upper")])
    keys(player, "7", "8")
    player.configure(frequency_range=(100.24e6, 100.28e6))
    assert re.search(r"\(part\) main .* dBFS none .* upper .* dBFS none ", shown(player))
    player.configure(frequency_range=(99.69e6, 99.71e6))
    assert "dBc" not in shown(player) and "To P1" in shown(player)


def test_an_offset_does_not_find_a_looping_files_events_again(tmp_path):
    burst(200_000).tofile(tmp_path / "x_100M_1000k.cf32")
    with FosphorWidget(tmp_path / "x_100M_1000k.cf32", trigger=Trigger(detect=True), device="fftw") as widget:
        status = widget._pipeline.status
        until(lambda: status().samples > 400_000)
        found, played = status().events, status().samples
        choose(widget, "Levels", "Offset for dBm…", "-30")
        until(lambda: status().samples > played + 1_000_000)
        assert status().events == found > 0


def test_a_saved_picture_keeps_to_its_panes_and_remembers_clipping(tmp_path, monkeypatch):
    saved, stored = [], quantised(transmitter(), "cs16")[0]
    stored[100] = 32767
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fosphorpy.display.saving.save_png", lambda path, scene: saved.append(scene))
    with FosphorWidget(sample_rate=1e6, format="cs16", device="fftw") as widget:
        widget.push(stored)
        widget.wait()
        until(lambda: not widget._pipeline.status().clipping)
        keys(widget, "o", "c")
        widget.push(stored[1000:])
        widget.wait()
        keys(widget, "o", "A", "o")
    assert ["Clipping" in " ".join(texts(scene)) for scene in saved] == [True, False, False]
    assert "Traces of the last 99.1 ms" in texts(saved[0])
    assert [scene.time.rect for scene in saved] == [scene.layout.waterfall for scene in saved]


def test_a_review_of_a_bands_recording_takes_an_fft_that_fits_it(tmp_path):
    samples = oracle.noise(400_000, -50)
    samples[200_000:220_000] += oracle.tone(20_000, 0.25) * np.hanning(20_000)
    samples.tofile(tmp_path / "x_100M_1000k.cf32")
    job = "x_100M_1000k.cf32 --detect --no-window --record r --record-band --events e.jsonl --device fftw"
    assert cli(*job.split(), cwd=tmp_path).returncode == 0
    for stated, size in (({}, 128), ({"fft_size": 256}, 256)):
        with FosphorWidget(review=tmp_path / "e.jsonl", device="fftw", **stated) as widget:
            assert widget.options["fft_size"] == size


def test_the_window_has_both_tables(widget):
    widget.configure(channels=CHANNELS)
    assert "Relative" not in shown(widget)
    choose(widget, "Measure", "Table of channels")
    choose(widget, "Measure", "Table of peaks")
    text = shown(widget)
    assert re.search(r"main 100.19000 MHz 100.21000 MHz -20.00 dBFS \+0.00 dB", text) and "far" not in text
    assert number(widget, r"spur\\x1b-1 99.69000 MHz .*? dBFS # dB ") == pytest.approx(-20, abs=0.02)
    assert [float(dbc) for dbc in re.findall(r"(\S+) dBc", text)] == pytest.approx([0, -20, -40], abs=0.15)
    click_on(widget, ("peaks", 2))
    click_on(widget, ("channels", 1))
    assert widget.options["markers"] == pytest.approx((100.35e6,), abs=50)
    assert widget.options["band"] == (99.69e6, 99.71e6)
    widget.configure(frequency_range=(100.3e6, 100.4e6))
    assert [float(dbc) for dbc in re.findall(r"(\S+) dBc", shown(widget))] == pytest.approx([-40], abs=0.15)


def test_a_long_table_scrolls_to_its_end(widget):
    widget.configure(channels=[(99.6e6 + 1e4 * n, 99.61e6 + 1e4 * n, f"ch{n}") for n in range(60)])
    keys(widget, "8")
    rect, seen = dict(composed(widget).layout.rects)["channels"], set()
    for _ in range(20):
        seen |= set(re.findall(r"(ch\d+) \S+ MHz", shown(widget)))
        widget.handle("wheel", rect.x + 50, rect.y + 30, steps=-1)
    assert len(seen) == 60


def test_the_next_peak_after_adding_a_marker_is_the_next_spur(widget):
    for pointer in ((400, 100), (widget.hz_to_x(100.35e6), 100), None):
        widget.handle("move", *pointer) if pointer else widget.handle("leave")
        keys(widget, "backspace", *"kmnmn")
        assert widget.options["markers"] == pytest.approx((100.2003e6, 99.7e6, 100.35e6), abs=600)


def test_delta_markers_per_hz_read_noise_against_the_carrier():
    with FosphorWidget(sample_rate=1e6, device="fftw", per_hz=True, markers=(200.3e3, 250e3)) as widget:
        widget.push(oracle.tone(3_000_000, 0.2003) + oracle.noise(3_000_000, -71))
        keys(widget, "x")
        assert number(widget, "# dBc/Hz") == pytest.approx(-71 - 60 + 20, abs=0.2)


def test_a_picture_saved_from_the_window_has_its_caption_and_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x_100M_1000k.cf32").write_bytes(transmitter().tobytes() + b"\0")
    with FosphorWidget("x_100M_1000k.cf32", **ONCE) as widget:
        widget.wait()
        choose(widget, "File", "Save a PNG")
    caption = Image.open(next(tmp_path.glob("*.png"))).text["Description"].splitlines()
    assert caption[:2] == ["x_100M_1000k.cf32", "100 ms from the start of the input"]
    assert "RBW 1.96 kHz" in caption and "ends in part of a sample, which is left out" in caption


SIZES = st.tuples(st.integers(400, 3840), st.integers(300, 2160), st.sampled_from([1, 1.25, 2, 3]))
STEPS = st.one_of(
    st.sampled_from([*"78kmnxzuE6?N", "menu", "box", "point"]),
    st.sampled_from(sorted(ENTRIES)).map(lambda name: [name]),
)


@settings(max_examples=25)
@given(st.lists(STEPS, min_size=5, max_size=12), st.lists(SIZES, min_size=2, max_size=2))
def test_nothing_overprints_whatever_is_open(tmp_path_factory, steps, sizes):
    oracle.scene(60_000).tofile(path := tmp_path_factory.mktemp("x") / f"{'long name ' * 12}_100M_1000k.cf32")
    channels = [(99.6e6 + 3e4 * n, 99.65e6 + 3e4 * n, f"A channel with a long name {n}") for n in range(25)]
    with FosphorWidget(path, trigger=Trigger(level_db=-12), channels=channels, **ONCE) as widget:
        for step in steps:
            keys(widget, "escape")
            composed(widget)
            if step == "box":
                drag_box(widget, 0.02, 0.03, 99.6e6, 99.8e6)
            elif step == "menu":
                click_on(widget, "menu")
            elif step == "point":
                widget.handle("move", 200, 60)
            elif isinstance(step, list):
                widget._viewer.ui.typing = Typing(step[0], "x" * 300)
                keys(widget, "enter")
            else:
                keys(widget, step)
            for size in [(400, 300, 1), *sizes]:
                assert_no_overprint(composed(widget, *size))
