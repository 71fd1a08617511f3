"""A Wayland compositor in a window of an X display. As a program, it runs the command that it is given there."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support import require, until

SIZE, SCALE = (800, 500), 2
_SETTINGS = """
[core]
idle-time=0
[shell]
panel-position=none
locking=false
num-workspaces=2
startup-animation=none
background-color=0xff000000
"""


@contextmanager
def running(x_environment):
    """Gives its clients' environment, which has no session type. Super+F2 hides them, and Super+F1 shows them."""
    require(shutil.which("weston"), "Weston is not installed")
    with tempfile.TemporaryDirectory() as folder:
        (settings := Path(folder, "weston.ini")).write_text(_SETTINGS)
        environment = {name: value for name, value in x_environment.items() if name != "XDG_SESSION_TYPE"}
        environment["XDG_RUNTIME_DIR"] = folder
        command = ["weston", "--backend=x11-backend.so", "--use-pixman", "--socket=wl", f"--config={settings}"]
        command += [f"--width={SIZE[0]}", f"--height={SIZE[1]}", f"--scale={SCALE}"]
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as compositor:
            try:
                until(Path(folder, "wl").exists)
                yield environment | {"WAYLAND_DISPLAY": "wl"}
            finally:
                compositor.terminate()


if __name__ == "__main__":
    if not os.environ.get("DISPLAY"):
        sys.exit("this needs an X display; try it under xvfb-run")
    with running(os.environ) as clients:
        sys.exit(subprocess.run(sys.argv[1:], env=clients).returncode)
