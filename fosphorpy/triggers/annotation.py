"""An event as a SigMF annotation."""

from typing import Any

from .trigger import Event


def annotation_fields(event: Event) -> dict[str, Any]:
    """All but its place, which depends on the file. Levels include any level offset."""
    fields: dict[str, Any] = {"core:label": f"{event.trigger} trigger"}
    if event.time_s is not None:  # or the rate is unknown, and its frequencies are not in Hz
        fields["core:freq_lower_edge"], fields["core:freq_upper_edge"] = event.low_hz, event.high_hz
        fields["fosphorpy:peak_hz"] = event.peak_hz
    levels = {
        "fosphorpy:peak_db": event.peak_db,
        "fosphorpy:power_db": event.power_db,
        "fosphorpy:snr_db": event.snr_db,
        "fosphorpy:level_offset_db": event.level_offset_db or None,
    }
    return fields | {key: level for key, level in levels.items() if level is not None}
