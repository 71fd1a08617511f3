"""Any radio that SoapySDR has a driver for."""

import logging
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.axis import Tuning
from ...core.errors import InputError, first_line
from ...core.options import Input
from ..base import POLL_S
from .live import Arrival
from .radio import Radio
from .soapy_controls import DRIVER_ERRORS, Controls
from .stamps import Stamps

log = logging.getLogger(__name__)
_SAMPLES, _LARGEST_READ = 1 << 16, 1 << 22
_GATHER_S, _SETTLE_S, _DRAIN_S = 0.01, 0.1, 1.0


@contextmanager
def _driver_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DRIVER_ERRORS as error:
        raise ConnectionError(first_line(error)) from error


class SoapySource(Radio):
    """`soapy://driver=hackrf,serial=...` takes SoapySDR's own arguments, and `antenna=NAME` besides."""

    def __init__(self, url: str, options: Input) -> None:
        try:
            import SoapySDR
        except ImportError:
            raise InputError(
                f"{url}: this Python cannot import SoapySDR; install python3-soapysdr and your radio's module, "
                "and make the virtual environment with --system-site-packages"
            ) from None
        # A driver built with -ffast-math makes numpy say this, and it does no harm here.
        warnings.filterwarnings("ignore", "The value of the smallest subnormal")
        if options.format not in (None, "cf32"):
            raise InputError(f"{url}: SoapySDR chooses the sample format itself")
        self._soapy, self._channel = SoapySDR, (SoapySDR.SOAPY_SDR_RX, options.channel)
        pairs = (part.partition("=") for part in url.partition("://")[2].split(",") if part)
        self._arguments = {key.strip(): value.strip() for key, _, value in pairs}
        self._antenna = self._arguments.pop("antenna", None)
        self._device: Any = None
        self._stream: Any = None
        self._controls: Controls | None = None
        self._buffer = np.empty(0, np.complex64)
        self._read_size = self._stale = self._gain_steps = 0
        self._has_run = self._is_flowing = self._overflowed = self._has_retuned = False
        super().__init__(url, replace(options, channel=0), "cf32")
        self._set_to: tuple[Tuning, float | None] = self.info.tuning, self.gain_db
        self._stamps = Stamps(self.info.tuning.clock_rate)
        self._start_check = None

    def identify(self) -> None:
        """Finds the rate and centre that the radio makes of the request, if it is there."""
        with suppress(ConnectionError):
            self._open()

    def _open(self) -> None:
        """Everything is set before there is a stream, since some radios calibrate where they stand when it starts."""
        if self._controls:
            return
        with _driver_errors():
            self._device = self._soapy.Device(self._arguments)
            controls, (asked, gain) = Controls(self.info.name, self._device, self._channel), self.take_request()
            controls.set_antenna(self._antenna)
            rate = controls.set_rate(asked.clock_rate)
            tuning = Tuning(rate, controls.set_frequency(asked.center_hz or 0, rate))
            gain = controls.set_gain(gain)
            controls.set_bandwidth(rate)
            self._controls = controls
            self._note_setting(tuning, gain)
        self.start_on(tuning)

    def _note_setting(self, tuning: Tuning, gain_db: float | None) -> None:
        assert self._controls
        self._set_to = tuning, gain_db
        self.answer_request(tuning, gain_db)
        reach = self._controls.reach_beside(tuning.center_hz or 0)
        self.set_doubt("frequency", reach and f"the radio tunes {reach}")

    def connect(self) -> None:
        try:
            self._open()
        except InputError as error:
            if not self._has_run:
                raise
            raise ConnectionError(str(error).removeprefix(f"{self.info.name}: ")) from error  # it took these before
        with _driver_errors():
            self._stream = self._device.setupStream(self._channel[0], "CF32", [self._channel[1]])
            # A read that takes part of a driver's buffer gets a wrong time stamp from some.
            self._read_size = min(self._device.getStreamMTU(self._stream) or _SAMPLES, _LARGEST_READ)
            self._device.activateStream(self._stream)
        self._buffer = np.empty(self._read_size + _SAMPLES, np.complex64)
        self._has_run, self._is_flowing, self._stale = True, False, 0
        self._stamps = Stamps(self._set_to[0].clock_rate)
        self.restart_arrivals()

    def step_gain(self, direction: int) -> None:
        with self._asking:
            self._gain_steps += direction

    def _follow_request(self) -> None:
        assert self._controls
        with self._asking:
            asked, asked_gain = self.take_request()
            steps, self._gain_steps = self._gain_steps, 0
        tuning, gain = self._set_to
        try:
            if asked_gain != gain:
                gain = self._controls.set_gain(asked_gain)
            for _ in range(abs(steps)):
                gain = self._controls.step_gain(gain, 1 if steps > 0 else -1)
            if asked.center_hz != tuning.center_hz:
                tuning = replace(tuning, center_hz=self._retune(asked.center_hz or 0, tuning))
        except InputError as error:
            log.warning("%s; it stays as it was", error)
        self._note_setting(tuning, gain)

    def _retune(self, center_hz: float, old: Tuning) -> float:
        """Few drivers flush, and what they have queued is of the old tuning."""
        assert self._controls
        restarts = self._is_flowing  # RTL's driver hangs if it is stopped before it has started
        if restarts:
            self._device.deactivateStream(self._stream)
        try:
            return self._controls.set_frequency(center_hz, old.clock_rate)
        except InputError:
            with suppress(InputError):  # it may have got half way
                self._controls.set_frequency(old.center_hz or 0, old.clock_rate)
            raise
        finally:
            if restarts:
                self._device.activateStream(self._stream)
            self._is_flowing, self._has_retuned = False, True
            self._drain(old.clock_rate)
            self._stale = self._read_size + round(_SETTLE_S * old.clock_rate)
            self.restart_arrivals()

    def _drain(self, rate: float) -> None:
        """Reads until nothing is waiting, or samples come no faster than they are made."""
        began, samples = time.monotonic(), 0
        while (result := self._read(self._buffer, 1e-6)).ret > 0 or result.ret == self._soapy.SOAPY_SDR_OVERFLOW:
            samples, elapsed = samples + max(0, result.ret), time.monotonic() - began
            if elapsed > _DRAIN_S or (elapsed > _SETTLE_S and samples < 1.2 * rate * elapsed):
                break

    def _read(self, into: Any, timeout_s: float) -> Any:
        return self._device.readStream(self._stream, [into], len(into), timeoutUs=round(1e6 * timeout_s))

    def receive(self) -> list[Arrival]:
        with _driver_errors():
            if self._is_asked or self._gain_steps:
                self._follow_request()
            return self._discard_stale() if self._stale > 0 else self._gather()

    def _count_in(self, result: Any) -> int:
        soapy = self._soapy
        if result.ret == soapy.SOAPY_SDR_OVERFLOW:
            self._overflowed = True
        elif result.ret < 0 and result.ret != soapy.SOAPY_SDR_TIMEOUT:
            raise ConnectionError(f"the radio's stream failed ({soapy.errToStr(result.ret)})")
        self._is_flowing |= result.ret > 0
        return max(0, int(result.ret))

    def _discard_stale(self) -> list[Arrival]:
        count = self._count_in(self._read(self._buffer, POLL_S))
        self._stale -= count
        self._overflowed = False
        self._stamps.forget()
        return [Arrival(b"")] if count else []

    def _gather(self) -> list[Arrival]:
        """Several reads, since some drivers give only a few hundred samples at a time."""
        breaks: list[tuple[int, int | None]] = []
        filled, deadline = 0, time.monotonic() + _GATHER_S
        while filled < _SAMPLES and (not filled or time.monotonic() < deadline):
            result = self._read(self._buffer[filled:], _GATHER_S if filled else POLL_S)
            if not (count := self._count_in(result)):
                break
            time_ns = result.timeNs if result.flags & self._soapy.SOAPY_SDR_HAS_TIME else None
            if (lost := self._stamps.lost_before(time_ns, count, self._overflowed)) != 0 or not filled:
                breaks.append((filled, lost))
            filled, self._overflowed = filled + count, False
        stops = [start for start, _ in breaks[1:]] + [filled]
        return [self._arrival(start, stop, lost) for (start, lost), stop in zip(breaks, stops, strict=False)]

    def _arrival(self, start: int, stop: int, lost: int | None) -> Arrival:
        if lost is None:
            log.warning("%s: the radio has lost an unknown number of samples", self.info.name)
            self.restart_arrivals()
        self.note_arrival(stop - start + (lost or 0))
        gap, self._has_retuned = lost is None or self._has_retuned, False
        return Arrival(self._buffer[start:stop].view(np.uint8).data, 8 * (lost or 0), gap, self._set_to[0])

    def disconnect(self) -> None:
        device, stream = self._device, self._stream
        self._device = self._stream = self._controls = None
        with suppress(*DRIVER_ERRORS):
            if stream is not None:
                device.deactivateStream(stream)
                device.closeStream(stream)
        with suppress(*DRIVER_ERRORS):
            if device is not None:
                device.close()
