"""One viewer's work in the background."""

import threading
from collections.abc import Callable
from functools import partial

from ..background import BackgroundThread
from .box import read_box
from .occupancy import Occupancy
from .reader import Reader
from .stretch import picture_of
from .whole import whole_picture


class Examiner:
    """The stretch in view, the box, the whole recording and the occupancy each have a thread. Any may call it."""

    def __init__(self, device: Callable[[], str], is_watched: Callable[[], bool]) -> None:
        self._reader = Reader(device, is_watched)
        self.stretch = stretch = BackgroundThread("stretch", partial(picture_of, self._reader))
        self.box = box = BackgroundThread("box", partial(read_box, device))
        self.whole = BackgroundThread("timeline", partial(whole_picture, device, lambda: stretch.busy or box.busy))
        self.occupancy = Occupancy()
        self._writers: list[threading.Thread] = []

    @property
    def version(self) -> object:
        return self.stretch.version, self.box.version, self.whole.version, self.occupancy.state()

    @property
    def busy(self) -> bool:
        return self.stretch.busy or self.box.busy or self.whole.busy or self.occupancy.worker.busy

    def write(self, work: Callable[[], None]) -> None:
        """Work that is never given up. Most is done by the time this returns."""
        thread = threading.Thread(target=work, name="fosphorpy-cut", daemon=False)
        self._writers = [*filter(threading.Thread.is_alive, self._writers), thread]
        thread.start()
        thread.join(0.5)

    def wait_for_writes(self) -> None:
        for thread in self._writers:
            thread.join()

    def close(self) -> None:
        for each in (self.occupancy.worker, self.whole, self.box, self.stretch):
            each.close()
        self.wait_for_writes()
        self._reader.close()
