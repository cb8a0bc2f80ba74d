"""The values that no built-in type holds, and the conversions that the native half leaves to Python."""

import json
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from functools import total_ordering
from typing import Final, TypeAlias

EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND: Final = timedelta(milliseconds=1)
_INFINITIES: Final = {2**63 - 1: "inf", -(2**63): "-inf"}


@dataclass(frozen=True, order=True, slots=True)
class Statement:
    """The id of a stored statement, which the language writes `#42`."""

    id: int

    def __str__(self) -> str:
        return f"#{self.id}"


@dataclass(frozen=True, order=True, slots=True)
class Node:
    """An entity that a rule invented, as 32 hex digits."""

    hex: str

    def __str__(self) -> str:
        return f"_:{self.hex}"


@total_ordering
@dataclass(frozen=True, slots=True)
class Time:
    """An instant that no `datetime` holds: `INF`, `NEG_INF`, or one before the year 1. It orders with datetimes."""

    milliseconds: int
    """Since 1970-01-01T00:00Z."""

    def __lt__(self, other: "Time | datetime") -> bool:
        if isinstance(other, datetime):
            return self.milliseconds < (other - EPOCH) // _MILLISECOND
        return self.milliseconds < other.milliseconds if isinstance(other, Time) else NotImplemented

    def __repr__(self) -> str:
        return {INF: "whilom.INF", NEG_INF: "whilom.NEG_INF"}.get(self, f"Time({self.milliseconds})")


@total_ordering
@dataclass(frozen=True, slots=True)
class Duration:
    """A length of time that no `timedelta` holds, such as that of an open interval. It orders with timedeltas."""

    milliseconds: int

    def __lt__(self, other: "Duration | timedelta") -> bool:
        if isinstance(other, timedelta):
            return self.milliseconds < other // _MILLISECOND
        return self.milliseconds < other.milliseconds if isinstance(other, Duration) else NotImplemented


INF: Final = Time(2**63 - 1)
"""The time after every other: `inf`."""
NEG_INF: Final = Time(-(2**63))
"""The time before every other: `-inf`."""

Value: TypeAlias = (
    int
    | float
    | Decimal
    | str
    | bool
    | datetime
    | timedelta
    | Time
    | Duration
    | Statement
    | Node
    | list["Value"]
    | None
)
"""What a cell of an answer holds."""
Params: TypeAlias = Mapping[str, object] | None
"""The value of each `$name`."""
When: TypeAlias = date | Time | str
"""An aware `datetime`, a `date`, or text such as `"2024-01-31"`."""
AsOf: TypeAlias = int | When
"""A transaction's number, a time, or `"latest"`."""
Seconds: TypeAlias = float | timedelta | str
"""A number of seconds, a `timedelta`, or text such as `"500ms"`."""
Meta: TypeAlias = Mapping[str, str]
"""What the log records beside a transaction."""
Instant: TypeAlias = datetime | Time
"""A time in a result. It is a `datetime` in UTC, unless it lies before the year 1."""
Span: TypeAlias = tuple[Instant | None, Instant | None]
"""A half-open interval, with `None` for an open end."""
Validity: TypeAlias = list[Span]
"""Sorted intervals that do not touch."""


def wrap(kind: str, inner: int | str) -> Value:
    """The value of type `kind` that holds `inner`."""
    if isinstance(inner, str):
        return Node(inner)
    return Time(inner) if kind == "time" else Duration(inner) if kind == "duration" else Statement(inner)


def simplify(value: object) -> tuple[object, str | None]:
    """The same value in an exact built-in type, or else its JSON. A `ValueError` says why it is no value."""
    match value:
        case Statement(id):
            return None, json.dumps({"statement": id})
        case Node(hex):
            return None, json.dumps({"node": hex})
        case Time(milliseconds):
            return None, json.dumps({"time": _INFINITIES.get(milliseconds) or _spell_time(milliseconds)})
        case Duration(milliseconds):
            return None, json.dumps({"duration": _INFINITIES.get(milliseconds, milliseconds)})
        case Decimal() if value.is_finite():
            return None, json.dumps({"number": str(value)})
        case int() if type(value) is int:
            if value.bit_length() > 1024:
                raise ValueError("the integer is too large for a number; pass it as a string")
            return None, json.dumps({"number": str(value)})
        case Mapping() if len(value) == 1:
            return None, json.dumps(dict(value), default=repr)
    return _built_in(value), None


def _spell_time(milliseconds: int) -> str:
    # The calendar repeats every 400 years, which brings any year within reach of `datetime`.
    cycles, rest = divmod(milliseconds, 146_097 * 86_400_000)
    moment = EPOCH + rest * _MILLISECOND
    year = moment.year + 400 * cycles
    return f"{'-' if year < 0 else ''}{abs(year):04}{moment.isoformat(timespec='milliseconds')[4:]}"


def _built_in(value: object) -> object:
    kind = type(value)
    match value:
        case _ if kind.__name__ in ("NAType", "NaTType"):
            return None
        case Enum():
            return value.value
        case str():
            return str.__str__(value)
        case datetime():
            return datetime.combine(value.date(), value.timetz())
        case date():
            return datetime(value.year, value.month, value.day, tzinfo=UTC)
        case timedelta():
            return timedelta(value.days, value.seconds, value.microseconds)
        case _ if kind.__module__ == "numpy" and kind.__name__ in ("datetime64", "timedelta64"):
            raise ValueError(f"{value!r} is not a value; convert it to a datetime with a zone, or to a timedelta")
        case _ if kind.__module__ == "numpy" and kind.__name__ in ("bool", "bool_"):
            return bool(value)
        case numbers.Integral():
            return int(value)
        case list() | tuple():
            return list(value)
        case _ if kind.__module__ == "numpy" and kind.__name__ == "ndarray" and isinstance(value, Iterable):
            return list(value)
        case numbers.Real() | Decimal():
            return float(value)
    fix = "give a str, int, float, Decimal, bool, datetime, date, timedelta, list or None"
    raise ValueError(f"an object of type {kind.__name__} is not a value; {fix}")
