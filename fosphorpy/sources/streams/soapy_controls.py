"""Setting a SoapySDR radio, and finding out what it made of each request. Drivers differ in all of this."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ...core.errors import InputError, first_line
from ...core.units import format_si
from .radio import FIRST_GAIN_DB, GAIN_STEP_DB

log = logging.getLogger(__name__)
DRIVER_ERRORS = (RuntimeError, ValueError)
"""Whatever a driver throws reaches Python as one of these."""
_TAKE_UNLISTED_RATES = ("hackrf", "rtlsdr", "plutosdr")
_MOST_GAIN_TRIES = 5


def _hz_text(hz: float) -> str:
    return format_si(hz, "Hz", 10)


class Controls:
    """Each method raises InputError if the driver refuses."""

    def __init__(self, name: str, device: Any, channel: tuple[int, int]) -> None:
        self._name, self._device, self._channel = name, device, channel

    def _ask(self, method: str, *arguments: object) -> Any:
        return getattr(self._device, method)(*self._channel, *arguments)

    @contextmanager
    def _setting(self, what: str) -> Iterator[None]:
        try:
            yield
        except DRIVER_ERRORS as error:
            raise InputError(f"{self._name}: the radio refuses {what} ({first_line(error)})") from error

    def _ranges(self, method: str) -> list[tuple[float, float]]:
        return [(each.minimum(), each.maximum()) for each in self._ask(method)]

    def set_antenna(self, antenna: str | None) -> None:
        direction, number = self._channel
        if number >= self._device.getNumChannels(direction):
            raise InputError(f"{self._name}: the radio has no channel {number}")
        if antenna:
            with self._setting(f"the antenna {antenna}; it has {', '.join(self._ask('listAntennas'))}"):
                self._ask("setAntenna", antenna)
            if (own := self._ask("getAntenna")) and own.lower() != antenna.lower():
                log.warning("%s: the radio's antenna is %s, not %s", self._name, own, antenna)

    def set_rate(self, asked: float) -> float:
        """Airspy's drivers give back any rate that they are given, while the radio stays at its last."""
        ranges = self._ranges("getSampleRateRange")
        listed = sorted(low for low, high in ranges if low == high)
        has_only_list = (
            0 < len(listed) == len(ranges) and self._device.getDriverKey().lower() not in _TAKE_UNLISTED_RATES
        )
        wanted = min(listed, key=lambda each: abs(each - asked)) if has_only_list else asked
        with self._setting(f"a rate of {_rate_text(wanted)}"):
            self._ask("setSampleRate", wanted)
            rate: float = self._ask("getSampleRate") or wanted
        if abs(rate / asked - 1) > 1e-4:
            offers = f"; it offers {', '.join(map(_rate_text, listed[:12]))}" if has_only_list else ""
            log.warning("%s: the radio runs at %s, not %s%s", self._name, _rate_text(rate), _rate_text(asked), offers)
        return rate

    def set_bandwidth(self, rate: float) -> None:
        """The widest filter that lets no alias in. Some radios keep the one that the last program left."""
        with suppress(*DRIVER_ERRORS):  # the filter then stays as it is, and the axis is right all the same
            if ranges := self._ranges("getBandwidthRange"):
                fitting = [min(high, rate) for low, high in ranges if low <= rate]
                if width := max(fitting, default=min(ranges)[0]):
                    self._ask("setBandwidth", width)

    def set_frequency(self, asked: float, rate: float) -> float:
        with self._setting(f"a frequency of {_hz_text(asked)}"):
            self._ask("setFrequency", asked)
            center: float = self._ask("getFrequency")
        if abs(center - asked) > rate / 1000:
            log.warning("%s: the radio is at %s, not %s", self._name, _hz_text(center), _hz_text(asked))
        return center

    def reach_beside(self, center: float) -> str:
        """The frequencies that the radio covers, in words, if `center` is not among them."""
        ranges = self._ranges("getFrequencyRange")
        if any(low <= center <= high for low, high in ranges):
            return ""
        return " and ".join(f"{format_si(low, 'Hz', 4)} to {format_si(high, 'Hz', 4)}" for low, high in ranges[:3])

    def set_gain(self, gain_db: float | None) -> float | None:
        """None is automatic, where the radio has that."""
        own = self._set_gain(gain_db)
        if own is not None and gain_db is not None and abs(own - gain_db) > 2 * GAIN_STEP_DB:
            log.warning("%s: the radio's gain is %g dB, not %g dB", self._name, own, gain_db)
        return own

    def _set_gain(self, gain_db: float | None) -> float | None:
        with self._setting("automatic gain" if gain_db is None else f"a gain of {gain_db:g} dB"):
            if self._ask("hasGainMode"):
                self._ask("setGainMode", gain_db is None)
                if gain_db is None:
                    return None
            if gain_db is not None:
                self._ask("setGain", gain_db)
            return float(self._ask("getGain"))

    def step_gain(self, gain_db: float | None, direction: int) -> float | None:
        """From the radio's own value to the next that it has."""
        limits = self._ask("getGainRange")
        least, most = (limits.minimum(), limits.maximum()) if limits.maximum() > limits.minimum() else (-100, 200)
        if "IFGR" in self._ask("listGains"):  # SDRplay's gains are reductions
            direction = -direction
        start = float(self._ask("getGain"))
        if gain_db is None and start <= least:  # many do not tell what their automatic control has chosen
            return self._set_gain(min(max(FIRST_GAIN_DB, least), most))
        for steps in range(1, 1 + _MOST_GAIN_TRIES):
            if self._set_gain(min(max(start + direction * steps * GAIN_STEP_DB, least), most)) != start:
                break
        return float(self._ask("getGain"))


def _rate_text(rate: float) -> str:
    return format_si(rate, "S/s", 6)
