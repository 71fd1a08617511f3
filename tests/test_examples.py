"""The programs in examples/, run as they are."""

import oracle
import pytest
import support
from support import python

EXAMPLES = support.ROOT / "examples"
CLOSE_AFTER_SOME_FRAMES = """
import runpy, sys
import fosphorpy

paint, painted = fosphorpy.FosphorWidget.paint, []

def counting(widget, *args, **options):
    paint(widget, *args, **options)
    if widget._viewer.last_scene.traces:
        painted.append(1)
    if len(painted) == 3 and "qtpy" in sys.modules:
        sys.modules["qtpy"].QtCore.QTimer.singleShot(0, sys.modules["qtpy"].QtWidgets.QApplication.quit)
    elif len(painted) == 3:
        glfw = sys.modules["glfw"]
        glfw.set_window_should_close(glfw.get_current_context(), True)

fosphorpy.FosphorWidget.paint = counting
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
print(len(painted) >= 3)
"""


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("analyze_a_folder", "g_433.92M_1000k.cf32: 387 spectra, peak -8.0 dBFS at 4336"),
        ("analyze_a_recording", "peak: -8.0 dBFS at 4336"),
        ("catch_bursts", "Event(start_sample=1299"),
        ("own_window", "True"),
        ("gl_loop", "True"),
        ("qt_window", "True"),
    ],
)
def test_an_example(screen, tmp_path, name, printed):
    oracle.scene(100_000).tofile(path := tmp_path / "g_433.92M_1000k.cf32")
    given = tmp_path if name == "analyze_a_folder" else path
    assert printed in python(CLOSE_AFTER_SOME_FRAMES, EXAMPLES / f"{name}.py", given, env=screen).stdout


def test_no_example_is_left_out():
    assert len(list(EXAMPLES.glob("*.py"))) == len(test_an_example.pytestmark[0].args[1])
