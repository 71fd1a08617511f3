"""A GNU Radio sink that can stand where gr-fosphor's Qt sink stood.

`python -m fosphorpy.gnuradio [FOLDER]` installs its block for GNU Radio Companion.
"""

import logging
import os
import sys
from pathlib import Path
from typing import Any, Unpack

import numpy as np

try:
    import pmt
    from gnuradio import gr
    from gnuradio.fft import window as _gr_window
except ImportError as error:
    raise ImportError(
        "fosphorpy.gnuradio needs GNU Radio; use the Python that it is installed for, "
        "in a virtual environment made with --system-site-packages"
    ) from error

import PyQt5.QtWidgets  # noqa: F401 (GNU Radio's binding must be the one that QtPy finds loaded)

from .core.files import write_whole
from .core.resources import ASSETS
from .pipeline.keywords import AllKeywords
from .qt import QFosphorWidget
from .sources import metadata

__all__ = ["qt_sink_c"]

log = logging.getLogger(__name__)
_WINDOWS = ("hamming", "hann", "blackman", "rectangular", "kaiser", "blackman-harris", "bartlett", "flattop", "nuttall")
"""In the order of GNU Radio's constants. It builds the later ones itself."""
_BUFFER_SAMPLES = 1 << 19
"""Each call of `work` waits for the GIL, so calls must be able to be long. GNU Radio sizes the buffer before the
sink from its output multiple; once that is done the multiple goes back to 1, so that a slow stream is not held up."""


def _tuning_in(tag: Any) -> dict[str, Any]:
    key = pmt.symbol_to_string(tag.key) if pmt.is_symbol(tag.key) else ""
    value = pmt.to_python(tag.value) if key in ("rx_rate", "rx_freq") and pmt.is_number(tag.value) else None
    name, number = ("sample_rate", metadata.rate(value)) if key == "rx_rate" else ("center_hz", metadata.number(value))
    return {} if number is None else {name: number}


class qt_sink_c(gr.sync_block):  # type: ignore[misc]
    """Takes complex samples, and `QFosphorWidget`'s keywords. A click publishes ("freq" . Hz) on the port "freq".

    With `follow_tags`, rx_rate and rx_freq tags set the axis. They are wrong after a decimator or a frequency shift.
    """

    def __init__(self, parent: Any = None, *, follow_tags: bool = True, **options: Unpack[AllKeywords]) -> None:
        gr.sync_block.__init__(self, "fosphorpy_qt_sink_c", [np.complex64], None)
        self.set_output_multiple(_BUFFER_SAMPLES)
        self._widget = QFosphorWidget(parent, **options)
        self._display = self._widget.fosphor
        self._follows_tags, self._has_warned = follow_tags, False
        self._stated: dict[str, Any] = {name: options.get(name) for name in ("center_hz", "sample_rate")}
        """What the flowgraph has said of the axis."""
        self._port = pmt.intern("freq")
        self.message_port_register_out(self._port)
        self._widget.frequencyClicked.connect(self._publish)

    def start(self) -> bool:
        self.set_output_multiple(1)
        return True

    def stop(self) -> bool:
        self.set_output_multiple(_BUFFER_SAMPLES)
        return True

    def _publish(self, hz: float) -> None:
        self.message_port_pub(self._port, pmt.cons(self._port, pmt.from_double(hz)))

    def widget(self) -> QFosphorWidget:
        """For the flowgraph's layout."""
        return self._widget

    def qwidget(self) -> int:
        """The widget's address, for `sip.wrapinstance`, as GNU Radio's own sinks give it."""
        from PyQt5 import sip

        return int(sip.unwrapinstance(self._widget))

    pyqwidget = qwidget

    def _set_axis(self, **tuning: Any) -> None:
        self._display.configure(**tuning)
        self._stated |= tuning

    def set_frequency_range(self, center: float, span: float) -> None:
        self._set_axis(center_hz=center, sample_rate=span)

    def set_frequency_center(self, center: float) -> None:
        self._set_axis(center_hz=center)

    def set_frequency_span(self, span: float) -> None:
        self._set_axis(sample_rate=span)

    def _warn_if_overridden(self, name: str, tagged: float) -> None:
        """A centre of 0 is Companion's default, and a radio's own rounding is no disagreement."""
        stated, rate = self._stated[name], self._stated["sample_rate"] or 0
        if stated and abs(tagged - stated) > rate / 1000 and not self._has_warned:
            self._has_warned = True
            log.warning(
                "a stream tag sets the %s to %.12g Hz, not the %.12g Hz that was given; "
                "after a decimator or a frequency shift tags are wrong, so give follow_tags=False",
                "centre" if name == "center_hz" else "sample rate",
                tagged,
                stated,
            )

    def set_fft_window(self, window: Any) -> None:
        """One of `gnuradio.fft.window.WIN_*`."""
        number, size = int(window), self._display.options["fft_size"]
        if number >= len(_WINDOWS):
            kind = _gr_window.win_type(number)
            shape = {"WIN_TUKEY": 0.5, "WIN_GAUSSIAN": size / 8, "WIN_EXPONENTIAL": 60}.get(kind.name, 0)
            self._display.configure(window=_gr_window.build(kind, size + 1, shape)[:-1])
        else:
            self._display.configure(window=_WINDOWS[number] if number >= 0 else "rectangular")

    def work(self, input_items: Any, output_items: Any) -> int:
        samples, start = input_items[0], 0
        try:
            tags = self.get_tags_in_window(0, 0, len(samples)) if self._follows_tags else []
            for tag in sorted(tags, key=lambda tag: tag.offset):
                if change := _tuning_in(tag):
                    for name, tagged in change.items():
                        self._warn_if_overridden(name, tagged)
                    stop = tag.offset - self.nitems_read(0)
                    self._display.push(samples[start:stop])
                    self._display.configure(**change)
                    start = stop
            self._display.push(samples[start:])
        except Exception as error:  # an exception in `work` would leave the flowgraph hanging
            log.error("the display has stopped: %s", error)
            return -1
        return len(samples)


def _companion_folder() -> Path:
    """Where Companion looks for a user's blocks. That moved in GNU Radio 3.10.11."""
    if chosen := os.environ.get("GRC_HIER_PATH"):
        return Path(chosen)
    old = Path.home() / ".grc_gnuradio"
    if not hasattr(getattr(gr, "paths", None), "persistent"):
        return old
    new = Path(gr.paths.persistent())
    return old if old.exists() and not new.exists() else new


def _install_block(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / "fosphorpy_qt_sink_c.block.yml"
    with write_whole(target) as file:
        file.write((ASSETS / target.name).read_bytes())
    print(f"wrote {target}")


if __name__ == "__main__":
    _install_block(Path(sys.argv[1]) if sys.argv[1:] else _companion_folder())
