"""The reads of a batch, as goals."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, islice, takewhile
from typing import Any

from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, SearchItem, SearchOp

from .._database import Snapshot
from .._native import Row
from .._options import CallOptions
from ._filters import Filter
from ._layout import Slot, dotted, labels

_ITEM = "langgraph_item(Namespace, Key, Value, Created, Updated, Ttl) as _Item"

# A slash is the character after a dot, so the range has the namespace and all that lie under it, and few others.
_UNDER = 'Namespace >= $prefix, Namespace < $end, str_starts(concat(Namespace, "."), $dotted)'

_FOUND = "langgraph_txt(_, _Item, _) as Text, search($query, Text, Score)"

# Each fragment of a filter is one more literal, and after a few they rule out little.
_MOST_FRAGMENTS = 4

# A parameter holds at most 16 MiB, so a large batch asks about its items in parts.
_MOST_SLOTS = 1000


class Reader:
    """Answers reads from one state, and notes the items whose time to live they renew."""

    def __init__(self, state: Snapshot, options: CallOptions) -> None:
        self._state, self._options = state, options
        self.refreshed: set[Slot] = set()

    def get(self, op: GetOp) -> Item | None:
        goal = f"Namespace = $namespace, Key = $key, {_ITEM}"
        for row in self._state.query(goal, {"namespace": dotted(op.namespace), "key": op.key}, **self._options):
            return Item(**self._fields(row, json.loads(row["Value"]), op.refresh_ttl))
        return None

    def search(self, op: SearchOp) -> list[SearchItem]:
        end, wanted = _end(op), Filter(op.filter or {})
        body, params = _under(_ITEM, op.namespace_prefix)
        for at, fragment in enumerate(wanted.fragments[:_MOST_FRAGMENTS]):
            body, params[f"part{at}"] = f"{body}, str_contains(Value, $part{at})", fragment
        # Items that the query does not find come last, with no score, as in LangGraph's own stores.
        rows = self._rows(f"{body} order by _Item desc", params, end)
        if op.query:
            goal = f"{body}, {_FOUND} order by Score desc, Text"
            rows = chain(self._rows(goal, params | {"query": op.query}, end), rows)
        parsed = ((row, json.loads(row["Value"])) for row in _first_of_each_item(rows))
        accepted = ((row, value) for row, value in parsed if wanted.accepts(value))
        return [
            SearchItem(**self._fields(row, value, op.refresh_ttl), score=_score(row))
            for row, value in islice(accepted, op.offset, end)
        ]

    def namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        end, conditions = _end(op), op.match_conditions or ()
        prefix = next((own.path for own in conditions if own.match_type == "prefix"), ())
        goal, params = _under("langgraph_item(namespace: Namespace)", list(takewhile(lambda own: own != "*", prefix)))
        found = (labels(row[0]) for row in self._state.query(goal, params, **self._options))
        cut = {own[: op.max_depth] for own in found if all(_matches(own, condition) for condition in conditions)}
        return sorted(cut)[op.offset : end]

    def created(self, slots: Sequence[Slot]) -> dict[Slot, datetime]:
        """When each of these items was first put, if it is there."""
        goal = "member([N, K], $slots), langgraph_item(N, K, created: Created)"
        parts = (slots[at : at + _MOST_SLOTS] for at in range(0, len(slots), _MOST_SLOTS))
        return {row[:2]: row[2] for part in parts for row in self._state.query(goal, {"slots": part}, **self._options)}

    def _rows(self, goal: str, params: dict[str, object], likely: int) -> Iterator[Row]:
        """The rows of an ordered goal. It asks for the rest only if the first few were not enough."""
        first = self._state.query(f"{goal} limit $likely", params | {"likely": likely}, **self._options)
        yield from first
        if len(first) == likely:
            yield from self._state.query(goal, params, offset=likely, **self._options)

    def _fields(self, row: Row, value: dict[str, Any], refreshes: bool) -> dict[str, Any]:
        namespace, key, _, created, updated, ttl = row.values[:6]
        if refreshes and ttl is not None:
            self.refreshed.add((namespace, key))
        return {
            "namespace": labels(namespace),
            "key": key,
            "value": value,
            "created_at": created,
            "updated_at": updated,
        }


def _end(op: SearchOp | ListNamespacesOp) -> int:
    if min(op.offset, op.limit) < 0:
        raise ValueError(f"`offset` and `limit` must be 0 or more, not {op.offset} and {op.limit}")
    # Callers write a huge limit to mean all, and no answer is this long.
    return min(op.offset + op.limit, 2**31 - 1)


def _under(atom: str, prefix: Sequence[str]) -> tuple[str, dict[str, object]]:
    """A body that keeps `Namespace` to a prefix, and its parameters."""
    start = dotted(prefix)
    return (f"{atom}, {_UNDER}", {"prefix": start, "end": f"{start}/", "dotted": f"{start}."}) if prefix else (atom, {})


def _first_of_each_item(rows: Iterator[Row]) -> Iterator[Row]:
    """An item has a row for each of its texts, and counts by the best."""
    seen = set()
    for row in rows:
        if (item := row[:2]) not in seen:
            seen.add(item)
            yield row


def _score(row: Row) -> float | None:
    score = row.to_dict().get("Score")
    return None if score is None else float(score)


def _matches(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(namespace) >= size and all(own in ("*", label) for own, label in zip(condition.path, part, strict=True))
