import ctypes
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
import support
from hypothesis import HealthCheck, settings
from systems import LINUX, WINDOWS, skip_unless

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ.pop("FOSPHOR_CL_DEV", None)
# A shell starts a background job with Ctrl-C ignored, and its children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if not WINDOWS and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # and nohup does so with a hangup
    signal.signal(signal.SIGHUP, lambda *_: None)
if WINDOWS:
    # Wine starts its desktop for the first process that needs it, and the desktop then holds that one's pipes open.
    ctypes.windll.user32.GetDesktopWindow()


@pytest.fixture(scope="session")
def opencl():
    """The best OpenCL device: the GPU where there is one."""
    return support.best_opencl()


@pytest.fixture(params=["opencl", "fftw"])
def device(request):
    return "fftw" if request.param == "fftw" else support.best_opencl().id


@pytest.fixture
def command_in_process(monkeypatch):
    """For a test that calls the command's `main`, which would otherwise set these for all later tests."""
    for name in ("PYOPENGL_ERROR_CHECKING", "PYOPENCL_NO_CACHE"):
        monkeypatch.setenv(name, "1")


@pytest.fixture(scope="session")
def recordings():
    skip_unless(os.environ.get("FOSPHORPY_RECORDINGS") != "none", "FOSPHORPY_RECORDINGS says that there are none")
    support.require(support.RECORDINGS.is_dir(), f"the real recordings are not in {support.RECORDINGS}")
    return support.RECORDINGS


@pytest.fixture(scope="session")
def more_recordings(recordings):
    """Instruments' files, captures and logs."""
    folder = recordings.parent / "more-recordings"
    support.require(folder.is_dir(), f"the instruments' files are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def x_screen():
    """The environment for a process that opens windows on a virtual screen of its own."""
    skip_unless(LINUX, "this system has no X server")
    support.require(shutil.which("Xvfb") and shutil.which("xdotool"), "Xvfb and xdotool are not installed")
    environment = {
        name: value for name, value in os.environ.items() if name not in ("WAYLAND_DISPLAY", "XDG_SESSION_TYPE")
    }
    if os.environ.get("FOSPHORPY_TEST_DISPLAY"):
        yield environment | {"DISPLAY": os.environ["FOSPHORPY_TEST_DISPLAY"]}
        return
    with support.virtual_screen() as (_, display):
        yield environment | {"DISPLAY": display}


@pytest.fixture
def screen(request):
    """The environment for a process that opens windows. Without X there is one desktop, so tests take turns."""
    if LINUX:
        yield request.getfixturevalue("x_screen")
        return
    from filelock import FileLock

    with FileLock(Path(tempfile.gettempdir(), "fosphorpy-desktop.lock")):
        yield dict(os.environ)
