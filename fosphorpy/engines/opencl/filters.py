"""The down-converter's sums in OpenCL: owns the buffers of kernels/down_convert.cl and launches it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.encoding import Bytes, Encoding
from ...core.span import Filter
from ..backend import floor_power_of_two
from ..down_converter import TURN, Mixing, Pass, rotation
from . import buffers
from .program import Program
from .recipe import Recipe
from .runtime import cl
from .shape import Limits
from .transfer import Slot, Transfer

_CPU_FORM = {"RUN": 1024, "LANES": 8, "GROUPS": 64}
_GPU_FORM = {"RUN": 1, "LANES": 1, "GROUPS": 0}
_SAMPLE_BYTES, _TILE_BYTES = 8, 12 << 10


def _form(limits: Limits) -> dict[str, int]:
    return _CPU_FORM if limits.vector_unit or limits.local_bytes < 16 << 10 else _GPU_FORM


def filters_recipe(limits: Limits, encoding: Encoding) -> Recipe:
    return Recipe.of(["down_convert.cl"], {"W": 1, **_form(limits)}, encoding)


class OpenClFilters:
    """`Filters` in a context that lasts as long as the process. One thread at a time may call it."""

    def __init__(
        self, context: Any, limits: Limits, readable: Callable[[Encoding], Encoding], filters: tuple[Filter, ...]
    ) -> None:
        """`readable` says what the kernels can be trusted with: a sample format itself, or its floats."""
        self._limits, self._readable = limits, cache(readable)
        self._queue, self._filters = cl.CommandQueue(context), filters
        self._form = _form(limits)
        self._cpu_form = self._form is _CPU_FORM
        self._group = 1 if self._cpu_form else min(128, floor_power_of_two(limits.work_group))
        wanted = limits.compute_units << 19 if limits.vector_unit else limits.timely_points
        room = min(limits.global_bytes / 256, limits.allocation_bytes / 32, wanted, 2**25)
        self.most_samples = floor_power_of_two(room)
        self._transfer = Transfer(self._queue, in_place=limits.vector_unit)
        self._slot = Slot()
        self._programs: dict[Encoding, Program] = {}
        self._taps = [buffers.constant(self._queue, self._laid_out(each)) for each in filters]
        self._spare = 4 * max(each.factor for each in filters) + 2 * self._form["LANES"]
        """Samples that `decimate` may read or write beyond those that count."""
        self._buffers: list[Any] = [None] * (len(filters) + 1)
        self._tail = buffers.zeroed(self._queue, _SAMPLE_BYTES * max(len(each.taps) + each.factor for each in filters))
        self._bad = buffers.zeroed(self._queue, 4)
        self._turn: tuple[object, Any] = None, None
        self._out: Bytes = np.empty(0, np.uint8)

    def _laid_out(self, each: Filter) -> NDArray[np.float32]:
        if self._cpu_form:
            return np.repeat(np.pad(each.taps, (0, -len(each.taps) % self._form["LANES"])), 2).astype(np.float32)
        by_phase = np.pad(each.taps, (0, -len(each.taps) % each.factor)).reshape(-1, each.factor).T
        return np.ascontiguousarray(by_phase, np.float32)

    def _decimate(self, program: Program, number: int, step: Pass, target: Any, held: int) -> None:
        factor, taps = self._filters[number].factor, self._taps[number]
        length = taps.size // (8 if self._cpu_form else 4 * factor)
        args = self._buffers[number], step.first, factor, taps, length, target, held, step.outputs
        if self._cpu_form:
            program.launch("decimate", (-(-step.outputs // (4 * self._form["GROUPS"])),), (1,), *args)
            return
        group = program.group("decimate", self._group)
        row_bytes = _SAMPLE_BYTES * ((group + length) | 1)
        rows = min(factor, _TILE_BYTES // row_bytes)
        program.launch("decimate", (step.outputs,), (group,), *args, cl.LocalMemory(rows * row_bytes), rows)

    def _copy(self, target: Any, source: Any, first: int, count: int) -> None:
        if count:
            size, offset = _SAMPLE_BYTES * count, _SAMPLE_BYTES * first
            cl.enqueue_copy(self._queue, target, source, byte_count=size, src_offset=offset)

    def _with_room(self, number: int, held: int, count: int) -> Any:
        old, size = self._buffers[number], _SAMPLE_BYTES * (held + count + self._spare)
        if old is None or old.size < size:
            self._buffers[number] = buffers.zeroed(self._queue, size + size // 32 * _SAMPLE_BYTES)
            self._copy(self._buffers[number], old, 0, held)
        return self._buffers[number]

    def buffer(self, size: int) -> Bytes:
        return self._transfer.buffer(size)

    def run(
        self, data: Bytes, encoding: Encoding, mixing: Mixing, passes: Sequence[Pass], is_loaded: bool
    ) -> tuple[Bytes, int]:
        if (read_as := self._readable(encoding)) != encoding:
            mixing = mixing._replace(gain=mixing.gain * encoding.full_scale / read_as.full_scale)
            data, encoding = encoding.decode(data).view(np.uint8), read_as
        try:
            self._slot = self._slot if is_loaded else self._transfer.load(data)
            self._launch(self._slot, len(data) // encoding.sample_bytes, encoding, mixing, passes)
            return self._collect(passes[-1].outputs)
        finally:
            self._transfer.release()

    def _launch(self, slot: Slot, count: int, encoding: Encoding, mixing: Mixing, passes: Sequence[Pass]) -> None:
        if encoding not in self._programs:
            self._programs[encoding] = Program(self._queue, filters_recipe(self._limits, encoding), lasting=True)
        program, run = self._programs[encoding], self._form["RUN"]
        group = (program.group("mix_down", self._group),)
        if self._turn[0] != (mixing.step, mixing.gain):
            turn = mixing.gain * rotation(np.arange(run, dtype=np.uint64) * np.uint64(mixing.step))
            self._turn = (mixing.step, mixing.gain), buffers.constant(self._queue, turn.astype(np.complex64))
        skip, source = mixing.position % run, self._with_room(0, passes[0].held, count)
        phases = np.uint64((mixing.position - skip) * mixing.step % TURN), np.uint64(mixing.step)
        args = slot.device, count, skip, float(encoding.zero), *phases, self._turn[1], source, passes[0].held, self._bad
        slot.used = program.launch("mix_down", (-(-(skip + count) // run),), group, *args, after=slot.copied)
        for number, step in enumerate(passes):
            held = passes[number + 1].held if number + 1 < len(passes) else 0
            target = self._with_room(number + 1, held, step.outputs)
            if step.outputs:
                self._decimate(program, number, step, target, held)
            if step.used >= step.left:
                self._copy(source, source, step.used, step.left)
            elif step.used:  # a copy may not overlap itself
                self._copy(self._tail, source, step.used, step.left)
                self._copy(source, self._tail, 0, step.left)
            source = target

    def _collect(self, count: int) -> tuple[Bytes, int]:
        """Waits for the outputs of the last launch."""
        size, bad = _SAMPLE_BYTES * count, np.zeros(1, np.uint32)
        if len(self._out) < size:
            self._out = self._transfer.memory.take(size + size // 4)
        reads = [cl.enqueue_copy(self._queue, self._out[:size], self._buffers[-1], is_blocking=False)] if size else []
        cl.wait_for_events([*reads, cl.enqueue_copy(self._queue, bad, self._bad, is_blocking=False)])
        if bad[0]:
            buffers.zero(self._queue, self._bad)
        return self._out[:size], int(bad[0])

    def close(self) -> None:
        buffers.finish(self._queue)
        self._transfer.close()
        self._buffers, self._slot = [], Slot()
