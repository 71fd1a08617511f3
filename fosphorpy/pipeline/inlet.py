"""The way in for pushed samples, which must cost little even for calls of a few thousand."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.block import ENDLESS, Block
from ..core.encoding import Bytes, Encoding, encode_array, is_bytes
from ..core.errors import InputError
from ..core.memory import CHUNK_BYTES
from ..core.options import Input
from ..core.threads import ctrl_c_afterwards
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
            data, encoding = self._like_the_last(samples, format), self._encoding
            if data is None or encoding is None or not self._queue.extend(data, encoding):
                return False
            self._position += len(data) // encoding.sample_bytes
            return True

    def _like_the_last(self, samples: Any, format: str | None) -> Bytes | None:
        """Their bytes, if they need neither checking nor converting."""
        if self._encoding is None or (_layout(samples), format) != self._quick:
            return None
        data = np.frombuffer(samples, _BYTE)
        return None if len(data) % self._encoding.sample_bytes else data

    def put(self, samples: Any, format: str | None, wait: bool, has_pump: bool, check_real: Callable[[], None]) -> int:
        """Returns how many were dropped. `check_real` is asked before the first real samples."""
        with self._lock:
            before = self._encoding
            if (data := self._like_the_last(samples, format)) is None:
                data = self._encode(samples, format, check_real)
            if not len(data) or self._encoding is None:
                return 0
            block = Block(data, self._encoding, self._queue.info.tuning, self._position)
            self._position += block.samples
            try:
                if has_pump:
                    return self._queue.put(block, wait)
                self._put_without_pump(block, is_new_format=self._encoding is not before)
                return 0
            except BaseException:
                self._quick = None  # the quick way would join the next samples on across the gap
                raise

    def _encode(self, samples: Any, format: str | None, check_real: Callable[[], None]) -> Bytes:
        """Checks them, and notes their format."""
        stated = self._given.format if format is None else format
        data, encoding = encode_array(samples, None if stated is None else Encoding.named(stated))
        if not len(data):
            return data
        if self.real not in (None, encoding.real):
            raise InputError("real and complex samples cannot be mixed; clear first")
        if self.real is None and encoding.real:
            check_real()
        encoding = encoding.adjusted(self._given.full_scale, self._given.swap_iq)
        if encoding != self._encoding:  # the queue knows it by identity
            self._encoding = encoding
        layout = _layout(samples)
        is_as_given = layout is bytes or (layout is not None and np.may_share_memory(samples, data))
        self.real, self._quick = encoding.real, (layout, format) if is_as_given else None
        return data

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
                with ctrl_c_afterwards():  # these are the samples of calls that have returned
                    self._processor.process(self._queue.take_at_once(ENDLESS), flush=True)

    def forget_format(self) -> None:
        """At a clear, after which real samples may follow complex ones."""
        self.real = self._quick = None


def _layout(samples: Any) -> object:
    """Samples of one layout and format become bytes in the same way. None for those that must be looked into."""
    if type(samples) is np.ndarray:
        return (samples.dtype, samples.shape[1:]) if samples.ndim and samples.flags.c_contiguous else None
    return bytes if is_bytes(samples) else None
