"""Making, emptying and reading a device's buffers."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .runtime import cl


def allocate(queue: Any, size: int) -> Any:
    return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)


def zeroed(queue: Any, size: int) -> Any:
    buffer = allocate(queue, size)
    zero(queue, buffer)
    return buffer


def constant(queue: Any, values: NDArray[Any]) -> Any:
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    return cl.Buffer(queue.context, flags, hostbuf=np.ascontiguousarray(values))


def zero(queue: Any, buffer: Any) -> Any:
    """Returns the event, and does not wait for it."""
    return cl.enqueue_fill_buffer(queue, buffer, np.uint32(0), 0, buffer.size)


def fetch(queue: Any, buffer: Any, into: NDArray[Any], offset: int = 0) -> NDArray[Any]:
    """Waits for the copy. OpenCL refuses one of no bytes."""
    if into.size:
        cl.enqueue_copy(queue, into, buffer, src_offset=offset)
    return into


def finish(queue: Any) -> None:
    """Before the queue's buffers are let go."""
    with suppress(cl.Error):  # a device that has failed has nothing left to wait for
        queue.finish()
