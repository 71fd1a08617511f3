"""Other layouts, Caps Lock, and a wheel that turns sideways."""

import sys

import pytest
import support
from support import python, with_qt

from fosphorpy.display.hosts.keyboard import key_name, place_of

PRESSES = """
import os, subprocess, sys, threading, time, fosphorpy, users
from support import until

heard = []

def note(widget, event, *place, key="", steps=0, shift=False, **more):
    if key or steps:
        heard.append(key or f"{steps:g},{shift}")

def press():
    user = users.at_window(os.environ)
    R, Q, COMMA = "27", "24", "59"  # X's codes for those places
    for layout in ("us", "ru", "gr", "fr"):
        user.key("shift")  # the test's keyboard gets a layout only once it has been used
        subprocess.run(["setxkbmap", layout], check=True)
        time.sleep(0.3)
        user.key(R, f"shift+{R}", "Caps_Lock", R, f"shift+{R}", "Caps_Lock", Q, f"shift+{COMMA}")
        until(lambda: len(heard) == 6)
        print(layout, *heard, flush=True)
        heard.clear()
    user._do("click", 6, "keydown", "shift", "click", 6, "click", 7, "keyup", "shift")
    until(lambda: len(heard) == 2)
    print(*heard, flush=True)

def play():
    try:
        press()
    finally:
        os._exit(0)

fosphorpy.FosphorWidget.handle = note
threading.Thread(target=play).start()
if sys.argv[1] == "glfw":
    fosphorpy.FosphorWidget(device="fftw").show(300, 200)
else:
    from fosphorpy.qt import QFosphorWidget
    from qtpy import QtWidgets
    app, widget = QtWidgets.QApplication(["fosphorpy"]), QFosphorWidget(device="fftw")
    widget.setWindowTitle("fosphorpy")
    widget.show()
    app.exec()
"""


@pytest.mark.parametrize("host", ["glfw", "pyside6"])
def test_keys_in_a_real_window(host):
    with support.virtual_screen() as (_, display):
        screen = support.HEADLESS | {"DISPLAY": display}
        result = python(PRESSES, host, env=screen) if host == "glfw" else with_qt(PRESSES, host, screen, "qt")
    usual = "r R r R q <"
    assert result.stdout.splitlines() == [
        f"us {usual}",
        f"ru {usual}",
        f"gr {usual}",
        "fr r R r R a .",
        "1,True -1,True",
    ]


@pytest.mark.parametrize(
    ("system", "codes"), [("win32", [(0x13, 0x52), (0x1A, 0xDB)]), ("darwin", [(0, 0x0F), (0, 0x21)])]
)
def test_other_systems_codes_for_a_russian_keyboard(monkeypatch, system, codes):
    monkeypatch.setattr(sys, "platform", system)
    typed = "\N{CYRILLIC CAPITAL LETTER KA}\N{CYRILLIC SMALL LETTER HA}"
    assert [key_name(letter, place_of(*native), False) for letter, native in zip(typed, codes, strict=True)] == [
        "r",
        "[",
    ]


def test_a_sign_typed_with_altgr_is_no_letter():
    assert key_name("\N{EURO SIGN}", "e", False) == "\N{EURO SIGN}"
