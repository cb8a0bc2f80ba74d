"""A search's filter, as a test of an item's value."""

import json
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from ._layout import to_json

Test: TypeAlias = Callable[[Any], bool]

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class Filter:
    """What `filter=` asks of a value. An unknown operator is refused at once, whatever the store holds."""

    def __init__(self, wanted: Mapping[str, Any]) -> None:
        # Values are read from JSON, so a tuple here must equal a list there.
        wanted = json.loads(to_json(dict(wanted)))
        self.accepts = _fields(wanted)
        self.fragments = list(_fragments(wanted))
        """Texts that the JSON of every accepted value contains. The engine looks for them faster than Python parses."""


def _has_operators(wanted: dict[str, Any]) -> bool:
    return any(key.startswith("$") for key in wanted)


def _fields(wanted: dict[str, Any]) -> Test:
    tests = [(key, _test(part)) for key, part in wanted.items()]
    return lambda value: isinstance(value, dict) and all(test(value.get(key)) for key, test in tests)


def _test(wanted: Any) -> Test:
    if isinstance(wanted, dict) and _has_operators(wanted):
        tests = [_operator(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    if isinstance(wanted, dict):
        return _fields(wanted)
    if isinstance(wanted, list):
        tests = [_test(part) for part in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(test(item) for test, item in zip(tests, value, strict=True))
        )
    return _operator("$eq", wanted)


def _operator(name: str, operand: Any) -> Test:
    if name in ("$eq", "$ne"):
        return lambda value: (value == operand) == (name == "$eq")
    if name not in _ORDERS:
        raise ValueError(f"a filter has no operator {name!r}: use $eq, $ne, {', '.join(_ORDERS)}")
    holds = _ORDERS[name]

    def compares(value: Any) -> bool:
        try:
            return bool(holds(_number(value), _number(operand)))
        except (TypeError, ValueError):
            return isinstance(value, str) and isinstance(operand, str) and bool(holds(value, operand))

    return compares


def _number(value: Any) -> float:
    return value if isinstance(value, int) else float(value)


def _fragments(wanted: dict[str, Any]) -> Iterator[str]:
    for key, part in wanted.items():
        if isinstance(part, dict) and not _has_operators(part):
            yield from _fragments(part)
        elif isinstance(text := part.get("$eq") if isinstance(part, dict) else part, str):
            yield f"{to_json(key)}:{to_json(text)}"
