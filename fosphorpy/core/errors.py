"""The failures that a user can cause or cure. Their messages are written to be shown as they are."""


class InputError(ValueError):
    """An option or an input is wrong."""


class NotSamplesError(InputError):
    """An input is something else, as far as can be told. A stated format overrides this."""


class DeviceError(RuntimeError):
    """A compute device or the display cannot do the job."""


class SelfTestError(DeviceError):
    """The kernels for some size or sample format have failed their test on a device."""


class SharingError(DeviceError):
    """GL and OpenCL cannot share a buffer. The device itself is sound."""


def is_device_fault(error: BaseException) -> bool:
    ours = isinstance(error, DeviceError) and not isinstance(error, SharingError)
    return ours or type(error).__module__.startswith("pyopencl")


def printable(text: object, limit: int = 4000) -> str:
    """Text from a user or a file, with control characters spelled out so that it stays text."""
    whole = str(text)
    shown = whole[:limit]
    if not shown.isprintable():
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown)
    return shown + "…" if len(whole) > limit else shown


def first_line(error: BaseException) -> str:
    """The cause of an error in one line; drivers attach whole build logs."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return printable(next(iter(text.strip().splitlines()), type(error).__name__), 200)
