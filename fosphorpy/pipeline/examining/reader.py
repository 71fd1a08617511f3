"""Running stretches of recordings through an engine of their own, just as `analyze` would."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ...core.axis import Tuning
from ...core.block import Block, Info
from ...core.encoding import Bytes, Encoding
from ...core.options import Devices, Options, Settings
from ...engines.engine import Engine
from ...sources.base import Source
from ..failover import Failover
from ..processor import Processor

_CPU_POINTS, _GPU_POINTS = 1 << 22, 1 << 28
"""Transformed between two chances to give up."""
_BLOCK_BYTES = 64 << 20
Blocks = Callable[[Callable[[int], Bytes]], Iterable[Block]]
"""Gives a stretch's blocks in the memory that it is offered, and can do so again."""


class _Given(Source):
    """Only says what the first blocks will be like."""

    kind = "file"

    def __init__(self, info: Info) -> None:
        super().__init__()
        self.info = info

    def read(self, buffer: Bytes) -> Block | None:
        return None


class Reader:
    """It keeps its engine from one stretch to the next. Only one thread at a time may call it."""

    def __init__(self, device: Callable[[], str], is_watched: Callable[[], bool] = lambda: False) -> None:
        """While it `is_watched`, it waits for no test of kernels."""
        self._device, self._is_watched = device, is_watched
        self._processor: Processor | None = None

    def _prepared(self, settings: Settings, tuning: Tuning, encoding: Encoding) -> Processor:
        options = Options(settings=settings, devices=Devices(self._device()))
        failover = self._processor.failover if self._processor else Failover(options.devices.device, inherited=True)
        if self._is_watched():
            failover.on_tested = lambda: None  # the engine is moved between blocks, where nothing is reading it
        if self._processor is None:
            source = _Given(Info("", encoding, tuning))
            self._processor = Processor(source, options, None, display=False, failover=failover)
            self._processor.ledger.keeps = lambda number: False
        processor = self._processor
        processor.rewind_to = None
        processor.use(processor.clear)
        processor.use(partial(processor.configure, options, vars(tuning)))
        return processor

    def run(self, settings: Settings, tuning: Tuning, encoding: Encoding, blocks: Blocks) -> Iterator[Block]:
        """Gives each block once it is in the engine, as of this tuning. After a device's failure it starts again."""
        while True:
            processor = self._prepared(settings, tuning, encoding)
            points = _GPU_POINTS if processor.failover.device.type == "gpu" else _CPU_POINTS
            spectra = max(1, points // settings.fft_size)
            most = min(spectra * settings.hop * processor.axis.stride, points, _BLOCK_BYTES // encoding.sample_bytes)
            for block in blocks(lambda left: processor.buffer(min(left, most), encoding)):  # noqa: B023 (used at once)
                processor.relieve_stand_in()
                processor.process(block, flush=False)
                if processor.rewind_to is not None:
                    break
                yield block
            processor.use(Engine.wait)
            if processor.rewind_to is None:
                return

    @property
    def engine(self) -> Engine:
        assert self._processor
        return self._processor.engine

    def close(self) -> None:
        processor, self._processor = self._processor, None
        if processor:
            processor.failover.stop_testing()
            processor.close()
