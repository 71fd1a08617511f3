"""The menu, typing and dropping, in real windows."""

import os
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import oracle
import pytest
import support
import users
from gestures import click_on, composed, place_of
from PIL import Image
from support import BINDINGS, until
from systems import LINUX, skip_unless

from fosphorpy import FosphorWidget

SIZE = 640, 480
IN_QT = """
import sys
from qtpy import QtCore, QtWidgets
from fosphorpy.qt import QFosphorWidget

app = QtWidgets.QApplication(["fosphorpy"])
widget = QFosphorWidget(device="fftw")
widget.setWindowTitle("fosphorpy")
widget.resize(640, 480)
widget.show()
app.exec()
"""
FILE_MANAGER = """
import sys
from PySide6 import QtCore, QtGui, QtWidgets

class Icon(QtWidgets.QWidget):
    def mouseMoveEvent(self, event):
        drag, data = QtGui.QDrag(self), QtCore.QMimeData()
        data.setUrls([QtCore.QUrl.fromLocalFile(sys.argv[1])])
        drag.setMimeData(data)
        drag.exec(QtCore.Qt.DropAction.CopyAction)

    def paintEvent(self, event):
        print(flush=True)

app = QtWidgets.QApplication(["files"])
icon = Icon()
icon.setGeometry(900, 100, 100, 100)
icon.show()
app.exec()
"""


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def twin(tmp_path):
    """With no window, to learn where the buttons are."""
    with FosphorWidget(sample_rate=1e6, center_hz=100e6, device="fftw", ref_level_db=-15) as widget:
        yield widget


def caption_of_a_picture(user, twin, folder):
    """Saved through the menu."""
    before = set(folder.glob("*.png"))
    for name in ("menu", ("section", "File"), ("action", "Save a PNG")):
        click(user, twin, name, is_passed_on=name[0] != "action")
    twin.handle("key", key="escape")
    path = until(lambda: next((each for each in set(folder.glob("*.png")) - before if each.stat().st_size), None))
    return Image.open(path).text["Description"].splitlines()


def click(user, twin, name, is_passed_on=True):
    """And waits until that has changed the top of the picture, since a click goes to what has been drawn."""
    place, before = place_of(twin, name, (*SIZE, 1)), user.picture(SIZE)[36:290, :50]
    user.drag(place, place)
    if is_passed_on:
        click_on(twin, name, size=(*SIZE, 1))
    if name == "menu":
        until(lambda: np.abs(user.picture(SIZE)[36:290, :50].astype(int) - before).mean() > 5)


def shows_a_signal(user, across=(60, 570)):
    return (user.picture(SIZE)[290:330, slice(*across), 0] > 180).all(axis=0).any()


@pytest.mark.parametrize("host", ["glfw", *BINDINGS])
def test_a_user_drops_a_file_types_a_span_and_saves_a_picture(x_screen, tmp_path, twin, host):
    (oracle.tone(300_000, 0.1) + oracle.noise(300_000)).tofile(path := tmp_path / "é ü#_100M_1000k.cf32")
    on_x = x_screen | {"QT_QPA_PLATFORM": "xcb", "QT_API": host, "PYTHONPATH": str(support.ROOT)}
    command = [*support.COMMAND, "--device", "fftw", "--size", "640x480"]
    if host != "glfw":
        command = [support.system_python() if host == "pyqt5" else support.COMMAND[0], "-c", IN_QT]
    files = [support.COMMAND[0], "-c", FILE_MANAGER, path]
    with running(command, env=on_x, cwd=tmp_path):
        user = users.at_window(x_screen)
        with running(files, env=on_x, stdout=subprocess.PIPE) as file_manager:
            file_manager.stdout.readline()
            user.carry((950, 150), (300, 200))
            until(lambda: shows_a_signal(user))
        place = place_of(twin, "span", (*SIZE, 1))
        user.drag(place, place)
        user.type("250 kHz")
        user.key("Return")
        until(lambda: not shows_a_signal(user, (330, 400)) and shows_a_signal(user, (500, 570)))
        caption = caption_of_a_picture(user, twin, tmp_path)
    assert caption[0] == path.name
    assert "Span 250 kHz" in caption


def test_with_no_input_the_window_offers_the_demo(screen, tmp_path, twin):
    users.check_possible()
    twin._viewer.ui.shows_start = True
    assert "Drop a recording" in " ".join(label.text for layer in composed(twin).over for label in layer.labels)
    place = place_of(twin, "Show the demo", (*SIZE, 1))
    twin._viewer.ui.shows_start = False
    with running([*support.COMMAND, "--device", "fftw", "--size", "640x480"], env=screen, cwd=tmp_path) as process:
        user = users.at_window(screen)
        until(lambda: user.picture(SIZE)[round(place[1]), round(place[0]), 2] > 60)
        user.drag(place, place)
        until(lambda: shows_a_signal(user))
        assert caption_of_a_picture(user, twin, tmp_path)[0] == "demo"
        time.sleep(0.2)
        user.key("Escape")
        assert process.wait(60) == 0


def test_with_no_input_and_no_display_it_says_what_to_give():
    skip_unless(LINUX, "only Linux can be without a display")
    with open(os.devnull) as nothing:
        result = support.cli(stdin=nothing)
    assert result.returncode == 2 and "no input; name a file" in result.stderr
