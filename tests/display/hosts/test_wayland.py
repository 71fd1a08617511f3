"""Windows under Weston, at twice the scale."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
import support
import users
import weston
from support import python, until

IN_QT = """
import signal, sys
import fosphorpy
from fosphorpy.qt import QFosphorWidget
from fosphorpy.triggers.trigger import event_line
from qtpy import QtWidgets

app = QtWidgets.QApplication([])
trigger = fosphorpy.Trigger(level_db=-30)
widget = QFosphorWidget(source="-", sample_rate=1e5, trigger=trigger, record=sys.argv[1], device="fftw")
widget.triggered.connect(lambda event: print(event_line(event), end="", flush=True))
signal.signal(signal.SIGTERM, lambda *_: app.exit(143))
widget.resize(640, 400)
widget.show()
status = app.exec()
widget.close()
sys.exit(status)
"""
PIXELS = tuple(weston.SCALE * side for side in weston.SIZE)


@pytest.fixture
def wayland(x_screen):
    """DISPLAY is set too, as it is on a desktop with XWayland."""
    with weston.running(x_screen) as clients:
        yield clients


def sharpest_step(picture):
    """Between neighbouring pixels, within the pairs that a picture drawn at half the size would have had alike."""
    grey = picture.astype(int).sum(axis=2)
    return min(np.abs(np.diff(grey, axis=1))[:, start::2].max() for start in (0, 1))


@pytest.mark.parametrize("host", ["glfw", "pyside6"])
def test_a_window_is_native_and_sharp_and_goes_on_while_hidden(wayland, tmp_path, host):
    command = [sys.executable, "-c", IN_QT, tmp_path]
    if host == "glfw":
        command = [*support.COMMAND, "--rate", "100k", "--trigger-level", "-30", "--record", tmp_path, "--events", "-"]
        command += ["--device", "fftw", "--size", "640x400"]
    env, user = (
        wayland | {"QT_API": host, "QT_QPA_PLATFORM": "wayland", "WAYLAND_DEBUG": "client"},
        users.WestonUser(wayland),
    )
    with (
        open(tmp_path / "protocol", "w+") as protocol,
        subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=protocol) as process,
    ):

        def next_event():
            process.stdin.write(np.concatenate((support.burst(), oracle.noise(41_000, -60))).tobytes())
            process.stdin.flush()
            return json.loads(process.stdout.readline())["start_sample"] // 50_000

        try:
            assert next_event() == 0
            until(lambda: sharpest_step(user.picture(PIXELS)) > 450)
            user.key("super+F2")
            until(lambda: user.picture(PIXELS)[100:].max() < 30)
            assert [next_event(), next_event()] == [1, 2]
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 143
        finally:
            process.kill()
    said = (tmp_path / "protocol").read_text()
    assert "set_buffer_scale(2)" in said or "set_destination(" in said
    assert host != "glfw" or 'set_app_id("fosphorpy")' in said
    assert len(list(tmp_path.glob("*-meta"))) == 3


def test_the_display_is_chosen_by_what_is_there(wayland):
    code = "from fosphorpy.display.gl import window; window.check_display(); print(window.system())"
    without_x = {name: value for name, value in wayland.items() if name != "DISPLAY"}
    for env, wanted in (
        (without_x, "wayland"),
        (wayland | {"XDG_SESSION_TYPE": "tty"}, "wayland"),
        (wayland | {"XDG_SESSION_TYPE": "x11"}, "x11"),
        (wayland | {"XDG_SESSION_TYPE": "wayland", "WAYLAND_DISPLAY": "gone"}, "x11"),
    ):
        assert python(code, env=env).stdout == f"{wanted}\n"


def test_a_compositor_with_no_seat_gets_a_message_and_no_crash(wayland):
    env = support.HEADLESS | {"XDG_RUNTIME_DIR": wayland["XDG_RUNTIME_DIR"], "WAYLAND_DISPLAY": "bare"}
    command = ["weston", "--backend=headless-backend.so", "--socket=bare"]
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as compositor:
        try:
            until(Path(env["XDG_RUNTIME_DIR"], "bare").exists)
            result = support.cli("--demo", "--device", "numpy", env=env)
        finally:
            compositor.terminate()
    assert (result.returncode, "no keyboard or mouse" in result.stderr) == (1, True)
