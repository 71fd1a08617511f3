"""The command's widget."""

import logging
from typing import Any

from ..core.options import Options
from ..display.widget import FosphorWidget

log = logging.getLogger(__name__)


class PlaysOnceShown(FosphorWidget):
    """A file starts with the first picture, so that none of it goes by unseen."""

    def _start(self) -> None:
        if self._pipeline.status().kind != "file":
            super()._start()

    def _for_another_input(self, options: Options) -> Options:
        """Nothing in a line of --events says which input it is of."""
        if options.events.on_event and options.events.trigger:
            log.warning("--events has those of the first input; it gets no more")
        return options.changed({"on_event": None})

    def paint(self, *args: Any, **keywords: Any) -> None:
        super().paint(*args, **keywords)
        if not self._pipeline.pump.paced:
            super()._start()
