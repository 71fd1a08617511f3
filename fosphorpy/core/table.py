"""How an option is declared: as a dataclass field that carries its check, its flag, and where it applies."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from .errors import InputError
from .units import checked, checked_range, one_of

Check = Callable[[Any], Any]
"""Returns the value in the form that is kept, or raises."""


class Flag(NamedTuple):
    usage: str
    """Such as "--rate RATE". One with no value is a switch, which gives the opposite of the default."""
    help: str
    parse: Callable[[str], Any] = str

    @property
    def names(self) -> list[str]:
        return [word for word in self.usage.split() if word.startswith("-")]


@dataclass(frozen=True)
class Row:
    default: Any
    check: Check | None = None
    """An option whose default is None may always be None."""
    flag: Flag | None = None
    takes: str = ""
    """Its type in signatures, where that is not the type that is kept."""
    fixed: bool = False
    """Whether `configure` cannot change it."""
    restarts: bool = False
    """Whether a change starts the totals again."""
    widget_only: bool = False
    inputs: tuple[str, ...] = ("file", "pipe", "live", "pushed")
    """The kinds of source on which it has an effect."""


def option(default: Any, check: Check | None = None, flag: Flag | None = None, **traits: Any) -> Any:
    return field(default=default, metadata={"row": Row(default, check, flag, **traits)})


def rows_of(group: Any) -> dict[str, Row]:
    return {each.name: each.metadata["row"] for each in fields(group)}


class Group:
    """The base of a frozen dataclass of options, which checks them all whenever one is made."""

    def __post_init__(self) -> None:
        for name, row in rows_of(self).items():
            value = getattr(self, name)
            if row.check and value is not row.default:
                object.__setattr__(self, name, row.check(value))


def number(name: str, low: float, high: float) -> Check:
    return lambda value: checked(name, value, low, high)


def pair(name: str, limit: float) -> Check:
    return lambda value: checked_range(name, value, limit)


def choice(name: str, choices: tuple[str, ...]) -> Check:
    return lambda value: one_of(name, value, choices)


def sequence(name: str, limit: int, check_item: Check = lambda item: item) -> Check:
    def check(values: Any) -> tuple[Any, ...]:
        items = (values,) if isinstance(values, str) else tuple(values) if isinstance(values, Iterable) else None
        if items is None or len(items) > limit:
            raise InputError(f"{name} must be a sequence of at most {limit} items, not {values!r}")
        return tuple(map(check_item, items))

    return check


def callback(name: str) -> Check:
    def check(value: Any) -> Any:
        if not callable(value):
            raise TypeError(f"{name} must be callable or None, not {value!r}")
        return value

    return check
