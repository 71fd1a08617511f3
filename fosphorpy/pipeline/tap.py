"""One viewer's access to a pipeline's running picture."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.axis import Axis
from ..core.block import Stretch
from ..core.frame import TRACES, Floats, Frame, Patch, present_arrays, utc_offset_of
from ..core.levels import FLOOR_DB, LEVELS, Grid, to_db, to_power
from ..engines.backend import HUGE
from ..engines.engine import Engine
from ..engines.running import RunningPicture, empty_trace
from ..sources.look_back import Hold
from ..sources.recording import Recording
from ..triggers.trigger import Event
from .processor import Processor

_REFILL_SAMPLES = 1 << 26
_numbers = itertools.count()


class Shot(NamedTuple):
    event: Event
    stretch: Stretch
    """With the event in its middle. A stream has yet to deliver the second half."""


class Tap:
    """Gives frames, and keeps a viewer's fine grid and frozen picture. It changes no total. Any thread may call it."""

    def __init__(self, processor: Processor, in_order: Callable[..., None]) -> None:
        self.fine_grid: Grid | None = None
        """A grid for the density from the next frame on. The usual one stands in until there are spectra on it."""
        self._processor, self._in_order, self._cells = processor, in_order, f" {next(_numbers)}"
        self._frozen: Frame | None = None
        self._frozen_layers: dict[str, NDArray[Any]] = {}
        """On the host, where they outlast a retune, another FFT size and a failed device."""
        self._asked, self._answered = (0, False), 0
        """The last call of `freeze`, by number and value, and the number of the last that has taken effect."""
        self.frozen_at = 0
        """The place in the input."""
        self.hold: Hold | None = None
        """A frozen stream's look-back."""
        self.shot: Shot | None = None
        processor.on_single_shot.append(self._freeze_on)

    @property
    def frozen(self) -> bool:
        """As last asked for, or as a single shot has left it."""
        number, wanted = self._asked
        return wanted if number > self._answered else self._frozen is not None

    @property
    def version(self) -> object:
        """Changes when there are new spectra to show."""
        engine, frozen = self._processor.engine, self._frozen
        return frozen.version if frozen else (_picture(engine).epoch, engine.spectra)

    @property
    def axis(self) -> Axis:
        return (self._frozen or self._processor.engine).axis

    @property
    def frozen_frame(self) -> Frame | None:
        """None until a freeze has taken effect."""
        return self._frozen if self.frozen else None

    def freeze(self, frozen: bool) -> None:
        """Spectra go on being counted, and all show when the picture is let go. That arms a single shot again."""
        number, watch = self._asked[0] + 1, self._processor.watch

        def change(engine: Engine) -> None:
            if number < self._answered:  # one from `on_event` has overtaken it
                return
            if frozen and not self._frozen:
                self._copy_picture(engine)
            elif self._frozen and not frozen:
                if watch.spent:
                    self._processor.arm(watch.trigger, watch.offset_db)
                self.close()
            self._answered = number

        self._asked = number, frozen
        self._in_order(change, overtakes=True)

    def refreeze(self) -> None:
        self._in_order(lambda engine: self._copy_picture(engine) if self._frozen else None, overtakes=True)

    def _freeze_on(self, engine: Engine, event: Event) -> None:
        if self._frozen:
            return
        found, axis = Stretch(event.start_sample, event.stop_sample), engine.axis
        length = max(
            engine.settings.waterfall_span_s * axis.tuning.clock_rate, 1.5 * found.length, 2 * axis.least_samples
        )
        stretch = Stretch.around(found.middle, min(length, self._processor.samples_in_reach()))
        self._copy_picture(engine, Shot(event, stretch))

    def _copy_picture(self, engine: Engine, shot: Shot | None = None) -> None:
        self.frozen_at = shot.event.start_sample if shot else self._processor.position
        self.hold, self.shot = self._processor.look_back.hold(until=shot.stretch.stop if shot else 0), shot
        first = engine.axis.shown.start
        frame, read, weights = self._start_frame(None, engine)(), engine.backend.read, engine.tally.hit_weights()
        cells = "" if frame.grid == Grid() else self._cells
        self._frozen_layers = layers = {name: read(name + cells)() for name in ("density", "glow")}
        layers |= {name: read(name)() for name in ("traces", "history")}
        self._frozen = replace(
            frame,
            version=object(),
            present=lambda patches: present_arrays(layers, _shifted(patches, first)),
            density=lambda index: layers["density"][:, first + index],
            time_at_levels=lambda index: (weights[:, first + index], Grid()),
            hit_weights=lambda: weights[:, frame.axis.shown],
        )

    def hold_part(self, within: Stretch) -> Hold | None:
        """Keeps a part of a running stream's look-back."""
        return self._processor.use(lambda engine: self._processor.look_back.hold(within))

    def look_back_extent(self) -> Stretch | None:
        return self._processor.use(lambda engine: self._processor.look_back.extent)

    def refill(self, file: Recording | None) -> None:
        """Starts the picture and the totals again, from as much of the past as the waterfall can show."""

        def change(engine: Engine) -> None:
            hold, axis = self._processor.look_back.hold(), engine.axis
            wanted = max(engine.settings.waterfall_span_s * axis.tuning.clock_rate, 2 * axis.least_samples)
            if recording := hold.recording if hold else file:
                self._processor.refill(recording, math.ceil(min(wanted, _REFILL_SAMPLES)))

        self._in_order(change)

    def step(self) -> None:
        """What `frame` asks of the device, without waiting for it."""
        self._processor.use(lambda engine: _picture(engine).step())

    def frame(self, shared: Any = None) -> Frame:
        """Its patches go into the buffer `shared` with GL, where they can."""
        return self._frozen or self._processor.fetch(partial(self._start_frame, shared))

    def _start_frame(self, shared: Any, engine: Engine) -> Callable[[], Frame]:
        picture, processor, block = _picture(engine), self._processor, self._processor.last_block
        picture.step()
        cells = self._cells if picture.use_grid(self._cells, self.fine_grid) else ""
        grid, traces, axis = engine.backend.grids[cells], engine.backend.read("traces"), engine.axis
        first = axis.shown.start

        def column(read: Callable[[Engine], NDArray[Any]]) -> NDArray[Any]:
            return processor.use(lambda now: read(now) if is_current(now) else np.zeros(LEVELS))

        def start_hit_weights(now: Engine) -> Callable[[], NDArray[Any]]:
            return (
                now.tally.start_hit_weights() if now.picture is picture else lambda: np.zeros((LEVELS, axis.fft_size))
            )

        def is_current(now: Engine) -> bool:
            return now.picture is picture and now.backend.grids.get(cells) == grid

        def present(patches: Sequence[Patch], now: Engine) -> Callable[[], Floats | None]:
            if now.picture is not picture:  # it has been cleared since
                return lambda: np.full(sum(patch.size for patch in patches), FLOOR_DB, np.float32)
            if is_current(now):
                return now.backend.present([patch._replace(cells=cells) for patch in patches], shared)
            unlit = [patch._replace(spans=0 * patch.spans) if patch.layer == "density" else patch for patch in patches]
            return now.backend.present(unlit, shared)

        frame = partial(
            Frame,
            axis=axis,
            grid=grid,
            window=engine.settings.window_name,
            rbw_bins=engine.settings.rbw_bins,
            hop=engine.hop,
            spectra=engine.spectra,
            utc_offset_s=utc_offset_of(block) if block else None,
            epoch=picture.epoch,
            version=picture.version,
            rows=picture.rows(),
            present=lambda patches: processor.fetch(partial(present, _shifted(patches, first))),
            density=lambda index: column(lambda now: now.backend.column("density" + cells, first + index)),
            time_at_levels=lambda index: (column(lambda now: now.tally.column_weights(first + index)), Grid()),
            hit_weights=lambda: processor.fetch(start_hit_weights)[:, axis.shown],
        )
        return lambda: frame(traces_db=_levels(traces(), axis))

    def set_trace(self, name: str, source: str | None, of: Frame | None = None) -> None:
        """Makes a trace a copy of another, as it is shown or as a frame on the same axis has it; or empties it."""

        def change(engine: Engine) -> None:
            frozen = self._frozen
            traces = self._frozen_layers["traces"] if frozen else engine.backend.read("traces")()
            powers = traces[TRACES.index(source)] if source else empty_trace(name, traces.shape[1])
            if of and source:
                if of.axis != self.axis:
                    return
                powers = np.zeros_like(powers)
                powers[of.axis.shown] = to_power(of.traces_db[TRACES.index(source)])
            if frozen is None or frozen.axis == engine.axis:
                _picture(engine).set_trace(name, powers)
            if frozen:
                traces[TRACES.index(name)] = powers
                self._frozen = replace(frozen, version=object(), traces_db=_levels(traces, frozen.axis))

        self._processor.use(change)

    def use_context(self, context: Any) -> None:
        """Moves the engine into an OpenCL context that shares with GL, or with None back out of it."""
        failover, device = self._processor.failover, self._processor.failover.device

        def move(engine: Engine) -> None:
            if context is not failover.context and failover.device is device:
                failover.use_context(context)
                engine.move(failover.make_backend)

        self._processor.use(move)

    def shares(self, context: Any) -> bool:
        return context is self._processor.failover.context

    def close(self) -> None:
        """Lets go of all that a freeze holds."""
        self._frozen, self._frozen_layers, self.hold, self.shot = None, {}, None, None


def _picture(engine: Engine) -> RunningPicture:
    assert engine.picture
    return engine.picture


def _shifted(patches: Sequence[Patch], first_bin: int) -> Sequence[Patch]:
    """From the bins of a span to those of its transform."""
    return [patch._replace(columns=patch.columns + first_bin) for patch in patches] if first_bin else patches


def _levels(traces: NDArray[Any], axis: Axis) -> Floats:
    powers = traces[:, axis.shown]
    return to_db(np.where(powers < HUGE, powers, 0)).astype(np.float32)
