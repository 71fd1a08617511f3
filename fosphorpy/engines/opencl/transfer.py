"""Getting blocks of samples to the device."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.encoding import Bytes
from ...core.threads import copying_threads
from .runtime import cl

_SMALL_BYTES = 2 << 20


@dataclass
class Slot:
    """Room for one block: where the host writes it, and where kernels read it."""

    host: Bytes = field(default_factory=lambda: np.empty(0, np.uint8))
    device: Any = None
    copied: Any = None
    used: Any = None


class Transfer:
    """Slots used in turn, so that filling one, copying the next and computing on a third all overlap.

    A CPU device reads host memory where it is. Any other gets it through pinned memory, on a queue of its own.
    """

    def __init__(self, queue: Any, in_place: bool) -> None:
        self._context = queue.context
        self._queue = None if in_place else cl.CommandQueue(queue.context)
        self._threads = copying_threads()
        self._rings = [deque(Slot() for _ in range(3)) for _ in range(2)]
        self._offered: Slot | None = None
        self._borrowed: list[Slot] = []

    def buffer(self, size: int) -> Bytes:
        self._offered = self._next_slot(size)
        return self._offered.host[:size]

    def load(self, block: Bytes) -> Slot:
        offered = self._offered
        if offered is not None and block.ctypes.data == offered.host.ctypes.data:
            slot, self._offered = offered, None
        elif self._queue is None:
            slot = Slot(block if block.ctypes.data % 4 == 0 else block.copy())
            self._borrowed.append(slot)
        else:
            slot = self._next_slot(len(block))
            host = slot.host
            self._threads.over_bytes(lambda start, stop: np.copyto(host[start:stop], block[start:stop]), len(block))
        data = slot.host[: len(block)]
        if self._queue is None:
            slot.device = cl.Buffer(self._context, cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR, hostbuf=data)
        else:
            slot.copied = cl.enqueue_copy(self._queue, slot.device, data, is_blocking=False)
            self._queue.flush()
        return slot

    def release(self) -> None:
        while self._borrowed:
            _wait(self._borrowed.pop())

    def close(self) -> None:
        self._threads.close()
        self._rings.clear()

    def _next_slot(self, size: int) -> Slot:
        # Small blocks have a ring of their own, so that live streams never pay for pinning large ones.
        ring = self._rings[size > _SMALL_BYTES]
        ring.rotate(-1)
        if ring[0] is self._offered:
            ring.rotate(-1)
        slot = ring[0]
        _wait(slot)
        if len(slot.host) < size:
            self._grow(slot, max(_SMALL_BYTES, 1 << (size - 1).bit_length()))
        return slot

    def host_memory(self, size: int) -> Bytes:
        """Memory that the device can copy to and from at full speed."""
        if self._queue is None:
            return np.empty(size, np.uint8)
        pinned = cl.Buffer(self._context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, size)
        both_ways = cl.map_flags.READ | cl.map_flags.WRITE
        return cl.enqueue_map_buffer(self._queue, pinned, both_ways, 0, (size,), np.uint8)[0]

    def _grow(self, slot: Slot, size: int) -> None:
        slot.host = self.host_memory(size)
        if self._queue:
            slot.device = cl.Buffer(self._context, cl.mem_flags.READ_ONLY, size)


def _wait(slot: Slot) -> None:
    for event in (slot.copied, slot.used):
        if event is not None:
            event.wait()
    slot.copied = slot.used = None
