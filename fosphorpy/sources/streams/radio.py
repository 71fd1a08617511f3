"""What tunable sources share: requests from other threads, and doubts about the axis."""

import logging
import threading
import time
from dataclasses import replace
from typing import Literal

from ...core.axis import Tuning
from ...core.options import Input
from ...core.units import format_si
from ..header import Capture
from .arrival_rate import ArrivalRate
from .live import LiveSource

log = logging.getLogger(__name__)
FIRST_GAIN_DB, GAIN_STEP_DB = 20.0, 3.0
Subject = Literal["arrival", "rate", "frequency"]


class Radio(LiveSource):
    """`info.tuning` and `gain_db` are as last asked for, until the radio has said what it made of them."""

    tunable = True

    def __init__(self, url: str, options: Input, usual_format: str) -> None:
        super().__init__(url, options, usual_format, Capture(0, 2.048e6, 100e6))
        self._asking = threading.RLock()
        self._is_asked = False
        self._doubts: dict[Subject, str] = {"arrival": "", "rate": "", "frequency": ""}
        self._arrival_rate = ArrivalRate(self.info.tuning.clock_rate, time.monotonic())

    def tune(self, tuning: Tuning, gain_db: float | None) -> None:
        with self._asking:
            self.info = replace(self.info, tuning=replace(self.info.tuning, center_hz=tuning.center_hz))
            self.gain_db, self._is_asked = gain_db, True

    def take_request(self) -> tuple[Tuning, float | None]:
        with self._asking:
            self._is_asked = False
            return self.info.tuning, self.gain_db

    def answer_request(self, tuning: Tuning, gain_db: float | None) -> None:
        """What the radio is set to. A newer request stands."""
        with self._asking:
            if self._is_asked:
                tuning, gain_db = replace(tuning, center_hz=self.info.tuning.center_hz), self.gain_db
            self.info, self.gain_db = replace(self.info, tuning=tuning), gain_db

    def set_doubt(self, subject: Subject, doubt: str, more: str = "") -> None:
        """An empty one ends it. The log gets a line when it begins, with `more`."""
        if doubt and not self._doubts[subject]:
            log.warning("%s: the axis may be wrong: %s%s", self.info.name, doubt, more)
        self._doubts[subject] = doubt
        self.doubt = next(filter(None, self._doubts.values()), "")

    def restart_arrivals(self) -> None:
        """After anything that leaves out an unknown number of samples."""
        self._arrival_rate = ArrivalRate(self.info.tuning.clock_rate, time.monotonic())

    def note_arrival(self, samples: int) -> None:
        meter = self._arrival_rate
        meter.note(time.monotonic(), samples)
        if meter.other_rate:
            asked = self.info.tuning.clock_rate
            more = f", not {format_si(asked, 'S/s', 6)}. If the radio keeps a rate of its own, give that with --rate"
            if meter.other_rate < asked:
                more += "; if the link is too slow, the picture lags, even behind a retune, so take a lower rate"
            self.set_doubt("arrival", f"samples arrive at about {format_si(meter.other_rate, 'S/s', 3)}", more)
        elif meter.has_verdict:
            self.set_doubt("arrival", "")
