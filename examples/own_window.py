"""A window of the widget's own, fed from a thread."""

import threading
import time

import numpy as np

import fosphorpy

widget, closed = fosphorpy.FosphorWidget(sample_rate=1e6, center_hz=100e6), threading.Event()


def radio():
    rng = np.random.default_rng()
    while not closed.wait(0.02):
        sweep = 0.1 * np.exp(2j * np.sin(time.time()) * np.arange(20_000)) * np.hanning(20_000)
        widget.push(sweep + rng.normal(0, 0.001, (20_000, 2)) @ (1, 1j))


thread = threading.Thread(target=radio)
thread.start()
try:
    widget.show()
finally:
    closed.set()
    thread.join()
    widget.close()
