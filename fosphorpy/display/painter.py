"""A widget's GL objects in each context that it is painted in, and its buffer shared with OpenCL."""

import logging
from typing import TYPE_CHECKING, Any

from ..core.errors import DeviceError
from ..engines.devices.choose import verdict_on
from ..engines.devices.device import FFTW, Device
from ..engines.devices.drivers import survey
from .gl import current
from .view.compose import Steady, compose
from .viewer import Instrument

if TYPE_CHECKING:
    from .gl.renderer import Renderer

log = logging.getLogger(__name__)
SHARING_MODES = ("auto", "on", "off")
_MOST_ORPHANS = 256
_orphans: list[tuple[current.Context, "Renderer"]] = []
"""Renderers whose widgets closed while another context was current. The next paint in theirs deletes them."""


class Painter:
    def __init__(self, instrument: Instrument, sharing: str) -> None:
        self._instrument, self._mode = instrument, sharing
        self._renderers: dict[current.Context, Renderer] = {}
        self._shared: Any = None
        self._announced = False
        self.steady = Steady()

    @property
    def sharing(self) -> bool:
        return self._shared is not None and self._instrument.processor.shares(self._shared.context)

    def paint(self, x: int, y: int) -> None:
        context, instrument = current.current(), self._instrument
        from .gl.state import borrowed

        with borrowed():
            _delete_orphans(context)
            renderer = self._renderer(context)
            if renderer.sharing and not self.sharing:  # the device has failed
                renderer.share(None)

            if instrument.plays_once_shown:
                instrument.plays_once_shown = False
                instrument.pipeline.pause(False)

            def draw() -> None:
                scene = compose(instrument.scene(instrument.size, renderer.sharing), self.steady)
                renderer.draw(scene, x, y)
                instrument.last_scene = scene

            try:
                instrument.attempt(draw)
            except DeviceError as error:
                if not renderer.sharing or self._mode == "on":
                    raise
                log.warning("GL sharing failed (%s); copying instead", error)
                self._stop_sharing(renderer)
                instrument.attempt(draw)

    def _renderer(self, context: current.Context) -> "Renderer":
        from .gl.renderer import Renderer

        renderer = self._renderers.get(context)
        if renderer and not renderer.alive():
            self._stop_sharing(renderer)
            renderer = None
        if renderer is None:
            renderer = Renderer()
            try:
                self._try_sharing(context, renderer)
            except BaseException:
                renderer.delete()
                raise
            self._renderers[context] = renderer
        return renderer

    def _try_sharing(self, context: current.Context, renderer: "Renderer") -> None:
        processor = self._instrument.processor
        device = processor.device
        obstacle = self._obstacle(device, context)
        if obstacle is None:
            from ..engines.opencl.sharing import SharedBuffer

            try:
                self._shared = SharedBuffer(survey().handles[device.id], *context)
                processor.use_context(self._shared.context)
                renderer.share(self._shared)
            except DeviceError as error:
                obstacle = str(error)
        if obstacle and self._mode == "on":
            raise DeviceError(f"{device.name} cannot share buffers with {current.renderer()}: {obstacle}")
        if not self._announced:
            self._announced = True
            route = f"copying to GL ({obstacle})" if obstacle else "sharing buffers with GL"
            log.info("using %s [%s], %s", device.name, device.id, route)

    def _obstacle(self, device: Device, context: current.Context) -> str | None:
        if self._mode == "off":
            return "sharing is off"
        if self._shared is not None:
            return "it shares with another GL context"
        if device.id == FFTW.id or (self._mode == "auto" and device.type != "gpu"):
            return "not a GPU"
        # Drivers share without listing the extension, and list it without sharing, so only a trial can tell.
        verdict = verdict_on(device, "share", self._mode == "on", api=context.api, renderer=current.renderer())
        return verdict["error"]

    def _stop_sharing(self, renderer: "Renderer") -> None:
        if renderer.sharing:
            self._instrument.processor.use_context(None)
            renderer.share(None)
            self._shared = None

    def release(self) -> None:
        """Deletes the objects of the current context, which is about to go. The display's state lives on."""
        context = current.find() if self._renderers else None
        if context and (renderer := self._renderers.pop(context, None)):
            self._stop_sharing(renderer)
            if renderer.alive():
                renderer.delete()

    def close(self) -> None:
        """After the instrument has closed."""
        renderers, self._renderers = self._renderers, {}
        for renderer in renderers.values():
            renderer.share(None)
        self._shared = None
        _orphans.extend(renderers.items())
        del _orphans[:-_MOST_ORPHANS]
        if renderers and (context := current.find()):
            _delete_orphans(context)


def _delete_orphans(context: current.Context) -> None:
    for orphan in [each for each in _orphans if each[0] == context]:
        _orphans.remove(orphan)
        if orphan[1].alive():
            orphan[1].delete()
