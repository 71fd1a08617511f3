"""A widget's GL objects in each context that it is painted in, and its buffer shared with OpenCL."""

import logging
from typing import TYPE_CHECKING, Any

from ..core.errors import DeviceError, SharingError
from ..engines.devices.device import FFTW, Device
from ..engines.devices.drivers import survey
from ..engines.devices.proofs import verdict_on
from .gl import current
from .view.compose import compose
from .view.held import HeldReadouts
from .viewer import Viewer

if TYPE_CHECKING:
    from .gl.renderer import Renderer

log = logging.getLogger(__name__)
SHARING_PROBE = f"{__package__}.gl.sharing_probe"
_MOST_ORPHANS = 256
_orphans: list[tuple[current.Context, "Renderer"]] = []
"""Renderers whose widgets closed while another context was current. The next paint in theirs deletes them."""


class Painter:
    """It belongs to the thread that draws."""

    def __init__(self, viewer: Viewer, sharing: str) -> None:
        self._viewer, self._mode = viewer, sharing
        self._renderers: dict[current.Context, Renderer] = {}
        self._shared: Any = None
        self._announced = False
        self.readouts = HeldReadouts()

    @property
    def sharing(self) -> bool:
        return self._shared is not None and self._viewer.tap.shares(self._shared.context)

    def follow(self, device_before: Device) -> None:
        """Takes the viewer's new pipeline into the context that shares with GL."""
        if self._shared is not None and self._viewer.pipeline.device.id == device_before.id:
            self._viewer.tap.use_context(self._shared.context)

    def paint(self, x: int, y: int) -> None:
        context = current.current()
        from .gl.state import borrowed

        with borrowed():
            _delete_orphans(context)
            renderer = self._renderer(context)
            if renderer.sharing and not self.sharing:  # the device has failed
                renderer.share(None)
            try:
                self._draw(renderer, x, y)
            except SharingError as error:
                if self._mode == "on":
                    raise
                log.warning("GL sharing failed (%s); copying instead", error)
                self._stop_sharing(renderer)
                self._draw(renderer, x, y)

    def _draw(self, renderer: "Renderer", x: int, y: int) -> None:
        scene = compose(self._viewer.scene(self._viewer.size, renderer.sharing), self.readouts)
        renderer.draw(scene, x, y)
        self._viewer.last_scene = scene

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
        device = self._viewer.pipeline.device
        obstacle = self._obstacle(device, context)
        if obstacle is None:
            from ..engines.opencl.sharing import SharedBuffer

            try:
                self._shared = SharedBuffer(survey().handles[device.id], *context)
                self._viewer.tap.use_context(self._shared.context)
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
        details = {"api": context.api, "renderer": current.renderer()}
        return verdict_on(device, SHARING_PROBE, "share", self._mode == "on", " with GL", **details)["error"]

    def _stop_sharing(self, renderer: "Renderer") -> None:
        if renderer.sharing:
            self._viewer.tap.use_context(None)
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
        """After the pipeline has closed."""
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
