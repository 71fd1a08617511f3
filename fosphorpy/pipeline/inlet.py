"""The way in for pushed samples, which must cost little even for calls of a few thousand."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.block import ENDLESS, Block
from ..core.encoding import Bytes, Encoding, encode_array
from ..core.errors import InputError
from ..core.memory import CHUNK_BYTES
from ..core.options import Input
from ..sources.streams.queue import BRIEF_BYTES, BlockQueue
from .processor import Processor

_BYTE = np.dtype(np.uint8)


class Inlet:
    """Any thread may call it.

    Where no pump reads the queue, the callers work it off themselves. Brief blocks then gather there until they make
    a batch or a result is asked for, unless a trigger or a recorder is waiting for them.
    """

    def __init__(self, queue: BlockQueue, processor: Processor, given: Input) -> None:
        self._queue, self._processor, self._given = queue, processor, given
        self._lock = threading.RLock()
        self._position = 0
        self.real: bool | None = None
        """Whether the samples since the last clear are."""
        self._quick: tuple[object, str | None] | None = None
        """The layout and stated format of the last samples, if they needed no converting."""
        self._encoding: Encoding | None = None

    def extend(self, samples: Any, format: str | None) -> bool:
        """The quick way for samples like the last. If it says no, `put` is needed."""
        with self._lock:
            encoding = self._encoding
            if encoding is None or (_layout(samples), format) != self._quick:
                return False
            data = np.frombuffer(samples, _BYTE)
            count, spare_bytes = divmod(len(data), encoding.sample_bytes)
            if spare_bytes or not self._queue.extend(data, encoding):
                return False
            self._position += count
            return True

    def put(self, samples: Any, format: str | None, wait: bool, has_pump: bool, check_real: Callable[[], None]) -> int:
        """Returns how many were dropped. `check_real` is asked before the first real samples."""
        with self._lock:
            data, encoding = self._encode(samples, format)
            if not len(data):
                return 0
            if self.real not in (None, encoding.real):
                raise InputError("real and complex samples cannot be mixed; clear first")
            if self.real is None and encoding.real:
                check_real()
            is_new_format = encoding != self._encoding
            if self._encoding and not is_new_format:
                encoding = self._encoding  # the queue knows it by identity
            layout = _layout(samples)
            is_as_given = layout is bytes or (layout is not None and np.may_share_memory(samples, data))
            self.real, self._encoding, self._quick = encoding.real, encoding, (layout, format) if is_as_given else None
            block = Block(data, encoding, self._queue.info.tuning, self._position)
            self._position += block.samples
            if has_pump:
                return self._queue.put(block, wait)
            self._put_without_pump(block, is_new_format)
            return 0

    def _encode(self, samples: Any, format: str | None) -> tuple[Bytes, Encoding]:
        stated = self._given.format if format is None else format
        data, encoding = encode_array(samples, None if stated is None else Encoding.named(stated))
        return data, encoding.adjusted(self._given.full_scale, self._given.swap_iq)

    def _put_without_pump(self, block: Block, is_new_format: bool) -> None:
        processor, queue = self._processor, self._queue
        if is_new_format or len(block.data) > BRIEF_BYTES or processor.watch.trigger or processor.recorder:
            self.work_off()
            processor.process(block, flush=True)
            return
        # One batch at most, or a caller that reads from a radio would be kept from it for too long.
        queue.capacity_bytes = min(CHUNK_BYTES, processor.batch_samples * block.encoding.sample_bytes)
        if queue.has_whole_block or not queue.has_room(block):
            self.work_off()
        queue.put(block, wait=False)

    def work_off(self) -> None:
        """Only without a pump: processes what has gathered."""
        with self._lock:
            while not self._queue.empty:
                self._processor.process(self._queue.take_at_once(ENDLESS), flush=True)

    def forget_format(self) -> None:
        """At a clear, after which real samples may follow complex ones."""
        self.real = self._quick = None


def _layout(samples: Any) -> object:
    """Samples of one layout and format become bytes in the same way. None for those that must be looked into."""
    if type(samples) is np.ndarray:
        return (samples.dtype, samples.shape[1:]) if samples.ndim and samples.flags.c_contiguous else None
    return bytes if isinstance(samples, bytes | bytearray) else None
