"""Sorting keywords into the plain values that they belong to."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any


def names_of(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


def pick(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def refuse_unknown(options: Mapping[str, Any], known: Iterable[str]) -> None:
    known = list(known)
    for name in options:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            raise TypeError(f"unexpected keyword '{name}'" + "".join(f"; did you mean '{each}'?" for each in close))


def check_callback(name: str, callback: object) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"{name} must be callable or None, not {callback!r}")
