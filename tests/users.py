"""Someone at a real window: its keyboard, mouse and screen. Places are from the top left of its content."""

import ctypes
import subprocess
import sys
import time

import numpy as np
from PIL import ImageGrab
from support import until
from systems import WINDOWS, skip_unless


class _XUser:
    known_by = "--name", "fosphorpy"

    def __init__(self, env):
        self._env = env
        window = self._do("search", "--sync", "--onlyvisible", *self.known_by).split()[0]
        self._do("windowmove", "--sync", window, 0, 0, "windowfocus", "--sync", window, "mousemove", 1, 1)

    def _do(self, *args):
        command = ["xdotool", *map(str, args)]
        return subprocess.run(command, env=self._env, check=True, capture_output=True, text=True, timeout=90).stdout

    def picture(self, size):
        return np.asarray(ImageGrab.grab((0, 0, *size), xdisplay=self._env["DISPLAY"]))

    def key(self, *names):
        self._do("key", *names)

    def drag(self, start, stop, button=1):
        self._do("mousemove", *map(int, start), "mousedown", button, "mousemove", *map(int, stop), "mouseup", button)

    def type(self, text):
        self._do("type", text)

    def carry(self, start, stop):
        """Slowly, as a file is dragged from one program to another."""
        places = np.linspace(start, stop, 8).astype(int).tolist()
        moves = [word for place in places for word in ("mousemove", *place, "sleep", 0.2)]
        self._do(*moves[:5], "mousedown", 1, *moves[5:], "sleep", 1, "mouseup", 1)

    def wheel(self, place, steps=1):
        self._do("mousemove", *map(int, place), "click", "--repeat", steps, "--delay", 30, 4)


class WestonUser(_XUser):
    """At the X window that is the compositor's screen."""

    known_by = "--class", "weston"


class _WindowsUser:
    _NAMED = {"BackSpace": 0x08, "Escape": 0x1B, "space": 0x20, "Left": 0x25, "Up": 0x26, "Right": 0x27, "Down": 0x28}
    _SHIFT, _EXTENDED, _KEY_UP, _WHEEL = 0x10, 1, 2, 0x800
    _BUTTON_DOWN = {1: 0x2, 3: 0x8}

    def __init__(self, env):
        from ctypes import wintypes

        self._user, self._point = ctypes.windll.user32, wintypes.POINT
        self._user.SetProcessDPIAware()
        self._window = wintypes.HWND(until(self._find, 120))
        topmost, keep_size = wintypes.HWND(-1), 1
        self._user.SetWindowPos(self._window, topmost, 0, 0, 0, 0, keep_size)
        self._user.SetForegroundWindow(self._window)
        self._move((1, 1))

    def _find(self):
        title, found = ctypes.create_unicode_buffer(300), []

        @ctypes.WINFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p)
        def look(window, _):
            self._user.GetWindowTextW(ctypes.c_void_p(window), title, len(title))
            is_ours = title.value == "fosphorpy" or title.value.endswith(" - fosphorpy")
            if is_ours and self._user.IsWindowVisible(ctypes.c_void_p(window)):
                found.append(window)
            return True

        self._user.EnumWindows(look, None)
        return found and found[0]

    def _on_screen(self, place):
        point = self._point(*map(int, place))
        self._user.ClientToScreen(self._window, ctypes.byref(point))
        return point.x, point.y

    def _move(self, place):
        self._user.SetCursorPos(*self._on_screen(place))
        self._user.mouse_event(1, 0, 0, 0, 0)
        time.sleep(0.1)  # Windows would merge it with the next

    def picture(self, size):
        return np.asarray(ImageGrab.grab((*self._on_screen((0, 0)), *self._on_screen(size))))

    def key(self, *names):
        for name in names:
            codes = [self._NAMED.get(name) or ord(name.upper())]
            codes[:0] = [self._SHIFT] if name.isupper() else []
            for flags, order in ((0, codes), (self._KEY_UP, codes[::-1])):
                for code in order:
                    extended = self._EXTENDED if 0x25 <= code <= 0x28 else 0
                    self._user.keybd_event(code, self._user.MapVirtualKeyW(code, 0), flags | extended, 0)
                time.sleep(0.1)

    def drag(self, start, stop, button=1):
        self._move(start)
        self._user.mouse_event(self._BUTTON_DOWN[button], 0, 0, 0, 0)
        self._move(stop)
        self._user.mouse_event(2 * self._BUTTON_DOWN[button], 0, 0, 0, 0)

    def wheel(self, place, steps=1):
        self._move(place)
        for _ in range(steps):
            self._user.mouse_event(self._WHEEL, 0, 0, 120, 0)
            time.sleep(0.05)


def check_possible():
    skip_unless(sys.platform != "darwin", "macOS lets no program work another's window without the user's leave")


def at_window(env):
    """Waits for fosphorpy's, and brings it to the front."""
    return (_WindowsUser if WINDOWS else _XUser)(env)
