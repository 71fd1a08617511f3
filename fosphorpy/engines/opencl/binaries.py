"""Built programs on disk, for drivers that keep none. Intel's would take seconds over each, at every start."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.files import write_whole
from ...core.resources import cache_folder
from .runtime import cl

_KEEP_THEIR_OWN = ("Portable Computing Language", "NVIDIA CUDA", "Oclgrind")
_CHECK_BYTES = 32


def build(context: Any, source: str, options: tuple[str, ...]) -> Any:
    """A program that is kept is run from its binary the first time too, so that the self-test sees what will run."""
    (device,) = context.devices
    if device.platform.name in _KEEP_THEIR_OWN:
        return cl.Program(context, source).build(list(options))
    identity = device.platform.name, device.platform.version, device.name, device.driver_version, source, options
    path = cache_folder() / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.program"
    if program := _load(path, context, options):
        return program
    program = cl.Program(context, source).build(list(options))
    with suppress(OSError, cl.Error):
        (binary,) = program.binaries
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_whole(path, durable=False) as file:
            file.write(hashlib.sha256(binary).digest() + binary)
    return _load(path, context, options) or program


def _load(path: Path, context: Any, options: tuple[str, ...]) -> Any:
    """None if there is no whole binary, or the driver will not have it."""
    with suppress(OSError, cl.Error):
        stored = path.read_bytes()
        check, binary = stored[:_CHECK_BYTES], stored[_CHECK_BYTES:]
        if binary and hashlib.sha256(binary).digest() == check:
            return cl.Program(context, context.devices, [binary]).build(list(options))
    return None
