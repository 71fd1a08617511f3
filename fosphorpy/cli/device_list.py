"""What --list-devices prints."""

from dataclasses import asdict
from typing import Any

from ..core.errors import printable
from ..engines.devices.choose import INSTALL_HINT
from ..engines.devices.device import Device
from .reports import print_json, print_table


def _trait_text(name: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{', '.join(key for key, has in value.items() if has is True) or 'no'} ({value['origin']})"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return "unknown"
    return f"{value:,}" if name.endswith("_bytes") else str(value)


def print_devices(devices: list[Device], as_json: bool, verbose: bool, whole: bool) -> None:
    if as_json:
        print_json([asdict(device) for device in devices])
        return
    rows = [("", "id", "type", "score", "vendor", "name", "platform", "why")]
    for d in devices:
        why = d.reason if d.usable else f"unusable: {d.reason}"
        rows.append(("*" if d.selected else "", d.id, d.type, str(d.score), d.vendor, d.name, d.platform, why))
    print_table(rows)
    for device in devices:
        if verbose and device.traits:
            print(f"\n{device.id} {printable(device.name)}")
            print_table([("", name, _trait_text(name, value)) for name, value in device.traits.items()])
    if whole and len(devices) == 1:
        print(f"\n{INSTALL_HINT}")
