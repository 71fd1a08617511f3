"""One run of a user's actions, played on any host: python scenario.py glfw|qt|offscreen."""

import os
import sys
import threading
import traceback

import numpy as np
import oracle
import users
from support import until

import fosphorpy

SIZE = 800, 500
CLICKS, BANDS = [], []
OPTIONS = {"sample_rate": 1e6, "center_hz": 100e6, "ref_level_db": 0, "db_per_div": 10, "waterfall_span_s": 0.2}


class Offscreen:
    def __init__(self, widget):
        self.widget = widget

    def picture(self, size):
        return self.widget.snapshot(*size)

    def key(self, name):
        self.widget.handle("key", key=name.lower())

    def drag(self, start, stop, button=1):
        self.widget.handle("press", *start, button="left" if button == 1 else "right")
        self.widget.handle("release", *stop)

    def wheel(self, place):
        self.widget.handle("wheel", *place, steps=1)


def play(widget, user):
    def tone_is_at(x):
        row = user.picture(SIZE)[330, 70:720].astype(int).sum(axis=1)
        lit = np.flatnonzero(row > 250)
        return len(lit) and abs(70 + (lit[0] + lit[-1] + 1) / 2 - x) < 1.5

    widget.push(oracle.noise(300_000, -50) + oracle.tone(300_000, 0.25))
    x = 56 + 682 * (768.5 / 1024)
    until(lambda: tone_is_at(x))
    assert abs(widget.hz_to_x(100.25e6) - x) < 0.01
    top = np.flatnonzero(user.picture(SIZE)[60:250, round(x) - 1 : round(x) + 1].min(axis=2).max(axis=1) > 120)[0] + 60
    assert abs(top - widget.db_to_y(-20)) < 2.5

    for key, name, value in (
        ("Up", "ref_level_db", -10),
        ("Down", "ref_level_db", 0),
        ("Right", "db_per_div", 12),
        ("Left", "db_per_div", 10),
        ("q", "split", 0.5),
        ("e", "split", 0.55),
        ("space", "frozen", True),
        ("space", "frozen", False),
    ):
        user.key(key)
        until(lambda name=name, value=value: abs(widget.options[name] - value) < 1e-9)
    for key, low, high in (("z", -100, 100), ("d", -75, 125), ("s", -25, 75), ("a", -37.5, 62.5), ("w", -87.5, 112.5)):
        user.key(key)
        wanted = 100e6 - 488.28125 + 1e3 * np.array([low, high])
        until(lambda wanted=wanted: np.allclose(widget.options["zoom_range"] or 0, wanted, rtol=0, atol=1))
    user.key("z")
    until(lambda: widget.options["zoom_range"] is None and tone_is_at(x))

    user.drag((x, 120), (x, 120))
    assert abs(until(lambda: CLICKS)[0] - 100.25e6) < 1500
    assert widget.options["markers"] == (100.25e6,)
    user.drag((200, 120), (300, 120), button=3)
    assert np.allclose(until(lambda: BANDS)[0], [widget.x_to_hz(200.5), widget.x_to_hz(300.5)], rtol=0, atol=800)
    user.key("BackSpace")
    user.wheel((300, 120))
    until(lambda: widget.options["frequency_range"] and tone_is_at(300.5 + 1.25 * (x - 300.5)))
    user.drag((400, 120), (370, 120))
    until(lambda: tone_is_at(270.5 + 1.25 * (x - 300.5)))
    assert widget.summary().samples == 300_000
    user.key("Escape")


def beside(work, then=lambda: None):
    def run():
        try:
            work()
            print("played", flush=True)
            then()
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    threading.Thread(target=run).start()


def main(host):
    if host == "qt":
        from qtpy import QtCore, QtWidgets

        from fosphorpy.qt import QFosphorWidget

        app = QtWidgets.QApplication(["fosphorpy"])
        widget = QFosphorWidget(**OPTIONS)
        widget.frequencyClicked.connect(CLICKS.append)
        widget.bandSelected.connect(lambda *band: BANDS.append(band))
        widget.setWindowTitle("fosphorpy")
        widget.resize(*SIZE)
        widget.show()
        done, timer = threading.Event(), QtCore.QTimer()
        timer.timeout.connect(lambda: done.is_set() and app.quit())
        timer.start(50)
        beside(lambda: play(widget.fosphor, users.at_window(os.environ)), done.set)
        app.exec()
        return
    with fosphorpy.FosphorWidget(on_click=CLICKS.append, on_band=lambda *band: BANDS.append(band), **OPTIONS) as widget:
        if host == "glfw":
            beside(lambda: play(widget, users.at_window(os.environ)))
            widget.show(*SIZE)
        else:
            play(widget, Offscreen(widget))
            print("played")


if __name__ == "__main__":
    main(sys.argv[1])
