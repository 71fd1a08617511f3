"""The command's widget."""

from typing import Any

from ..display.widget import FosphorWidget


class PlaysOnceShown(FosphorWidget):
    """A file starts with the first picture, so that none of it goes by unseen."""

    def _start(self) -> None:
        if self._pipeline.status().kind != "file":
            super()._start()

    def paint(self, *args: Any, **keywords: Any) -> None:
        super().paint(*args, **keywords)
        if not self._pipeline.pump.paced:
            super()._start()
