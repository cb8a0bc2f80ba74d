"""The writes of a batch, as one script."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from langgraph.store.base import PutOp, get_text_at_path

from ._layout import Slot, to_json

# It reads the items again, since another writer may have replaced or deleted them meanwhile.
_REFRESH = """assert langgraph_item(N, K, V, C, U, Ttl) to now + Ttl :-
    member([N, K], {}), langgraph_item(N, K, V, C, U, Ttl) at now, Ttl != null."""


class Script:
    """The lines of a transaction, and its parameters. No value is ever part of a line."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = fields
        self.lines: list[str] = []
        self.params: dict[str, object] = {}

    def refresh(self, slots: Collection[Slot]) -> None:
        """Starts the items' time to live again."""
        if slots:
            self.lines.append(_REFRESH.format(self._bind(list(slots))))

    def put(self, slot: Slot, op: PutOp, created: datetime | None) -> None:
        """Takes away any item in the slot, and stores the new one.

        An item holds from -inf, so a put leaves nothing that a read must pass over: earlier values are only history.
        """
        key = ", ".join(map(self._bind, slot))
        self.lines.append(f"retract langgraph_item({key}, _, _, _, _) from -inf to inf.")
        self.lines.append(f"retract langgraph_txt(node(item, {key}), _, _).")
        if op.value is None:
            return
        if not isinstance(op.value, Mapping):
            raise TypeError(f'an item\'s value is a dict, not {type(op.value).__name__}: write {{"value": …}}')
        value, item = dict(op.value), f"Item{len(self.lines)}"
        ttl = "null" if op.ttl is None else self._bind(timedelta(minutes=op.ttl))
        since, end = "now" if created is None else self._bind(created), "inf" if op.ttl is None else f"now + {ttl}"
        self.lines.append(
            f"langgraph_item({key}, {self._bind(to_json(value))}, {since}, now, {ttl}) to {end} as {item}."
        )
        for text in dict.fromkeys(_texts(value, op.index, self._fields)):
            self.lines.append(f"langgraph_txt(node(item, {key}), {item}, {self._bind(text)}).")

    def _bind(self, value: object) -> str:
        name = f"p{len(self.params)}"
        self.params[name] = value
        return f"${name}"


def _texts(value: dict[str, Any], index: Sequence[str] | bool | None, fields: Sequence[str]) -> Iterator[str]:
    """The texts at the paths that a put or its store names."""
    paths = index if isinstance(index, Sequence) else () if index is False else fields
    for path in paths:
        for text in get_text_at_path(value, path):
            yield from filter(None, [_prose(text)])


def _prose(text: str) -> str:
    """LangGraph gives a dict or a list as JSON, in which an escape such as `\\n` would run into the next word."""
    try:
        return _spelled(json.loads(text)) if text.startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_spelled(part)}" for key, part in value.items())
    if isinstance(value, list):
        return ", ".join(map(_spelled, value))
    return value if isinstance(value, str) else to_json(value)
