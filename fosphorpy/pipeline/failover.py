"""Building backends on the best device that works."""

import logging
from contextlib import suppress
from typing import Any

from ..core.errors import DeviceError, SharingError, first_line
from ..engines.backend import Backend, Job
from ..engines.devices.choose import backend_for, candidates
from ..engines.devices.device import FFTW

log = logging.getLogger(__name__)


def is_device_fault(error: BaseException) -> bool:
    ours = isinstance(error, DeviceError) and not isinstance(error, SharingError)
    return ours or type(error).__module__.startswith("pyopencl")


class Failover:
    """The device in use, and those to fall back on. The processor's lock guards it."""

    def __init__(self, spec: str | None) -> None:
        self._candidates = candidates(spec)
        self.device = next(self._candidates)
        self.context: Any = None
        """An OpenCL context that shares with GL, or None for the device's plain one."""
        self._spare: Backend | None = None

    def make_backend(self, job: Job) -> Backend:
        if self._spare and self._spare.job == job:
            backend, self._spare = self._spare, None
            return backend
        self.keep_spare(None)
        return backend_for(self.device, self.context)(job)

    def keep_spare(self, backend: Backend | None) -> None:
        """Keeps a backend that was built as a trial, until it is asked for."""
        old, self._spare = self._spare, backend
        if old:
            with suppress(Exception):
                old.close()

    def use_context(self, context: Any) -> None:
        self.keep_spare(None)
        self.context = context

    def give_up(self, error: Exception, running: bool) -> None:
        """Moves on to the next device, or raises. Once running, even a device that the user named gives way to FFTW."""
        if not is_device_fault(error) or self.device.id == FFTW.id:
            raise error
        failure = f"{self.device.name} [{self.device.id}] failed: {first_line(error)}"
        following = next(self._candidates, FFTW if running else None)
        if following is None:
            raise DeviceError(failure) from error
        log.warning("%s; carrying on with %s", failure, following.name)
        self.device = following
        self.use_context(None)
