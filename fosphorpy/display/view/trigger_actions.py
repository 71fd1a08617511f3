"""What the controls do about the trigger and recording."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.axis import Axis
from ...core.errors import InputError
from ...triggers.trigger import Trigger, thresholds_db
from ...triggers.watch import learnt_mask
from .time_actions import TimeActions

_LEARNT_MARGIN_DB = 6.0


def _of_kind(old: Trigger, **kind: Any) -> Trigger:
    """A trigger with the old one's timing, that fires on something else."""
    cleared: dict[str, Any] = dict.fromkeys(("level_db", "mask", "margin_db", "density", "levels_db"))
    return replace(old, **{**cleared, "detect": False, **kind})


def rebased(trigger: Trigger, old: Axis, new: Axis, offset_db: float) -> Trigger | None:
    """As a mask that the same signals meet under another baseline. A zone of levels cannot be bent so."""
    old_zero, new_zero = (-offset_db if axis.baseline_db is None else axis.baseline_db for axis in (old, new))
    levels = thresholds_db(trigger, old) + old_zero - new_zero
    points = np.stack((old.frequency_hz, levels), axis=1)[np.isfinite(levels)]
    return None if trigger.density or len(points) < 2 else _of_kind(trigger, mask=points)


class TriggerActions(TimeActions):
    """A new trigger keeps the timing of the one that it replaces."""

    def set_mask(self, mask: Any) -> None:
        """Its points, or its file."""
        self.set(trigger=_of_kind(self.scene.trigger or Trigger(level_db=0), band=None, mask=mask))

    def set_trigger_level(self, shown_db: float) -> None:
        level_db = shown_db - self.scene.shift_db + self.view.level_offset_db
        self.set(trigger=_of_kind(self.scene.trigger or Trigger(level_db=0), level_db=level_db))

    def toggle_detection(self) -> None:
        """Keeps the band of the trigger that it replaces, and brings that one back."""
        old, ui = self.scene.trigger, self.ui
        if old and old.detect:
            self.set(trigger=ui.trigger_before_detection)
            ui.trigger_before_detection = None
        else:
            self.set(trigger=_of_kind(old, detect=True) if old else Trigger(detect=True))
            ui.trigger_before_detection, ui.editing_mask = old, False

    def toggle_mask_editing(self) -> None:
        self.ui.editing_mask = not self.ui.editing_mask

    def learn_mask(self) -> None:
        if not self.scene.frame.spectra:
            raise InputError("There is no max hold to learn from yet")
        margin = _LEARNT_MARGIN_DB + self.view.level_offset_db
        self.set_mask(learnt_mask(self.scene.frame.axis, self.scene.trace_db("max"), margin))

    def disarm(self) -> None:
        self.set(trigger=None)
        self.ui.editing_mask = False

    def toggle_single(self) -> None:
        trigger = self.scene.trigger
        if trigger is None:
            raise InputError("There is no trigger; M draws a mask and L learns one")
        self.set(trigger=replace(trigger, single=not trigger.single))
        self.viewer.show_notice("Single shot off" if trigger.single else "Single shot on")

    def toggle_recording(self) -> None:
        notice = self.viewer.show_notice
        self.viewer.pipeline.toggle_recording(lambda on, folder: notice(f"Record{'ing' if on else 'ed'} to {folder}"))
