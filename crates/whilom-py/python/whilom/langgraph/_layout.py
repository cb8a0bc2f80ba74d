"""How items lie in a store."""

import json
from collections.abc import Sequence
from typing import TypeAlias

from .._database import Database

Slot: TypeAlias = tuple[str, str]
"""An item's dotted namespace, and its key."""

_NAME = "langgraph"

# A statement's text includes its relation's name, so `langgraph_text` would match every query with "text" in it.
_PROGRAM = """
% An item of LangGraph's store. `namespace` has dots between its labels, and `value` is JSON.
% An item with a `ttl` is valid until it expires.
relation langgraph_item(namespace: string, key: string, value: string, created: time, updated: time, ttl: duration?)
  key(namespace, key).

% A text by which a query finds an item. `slot` is node(item, Namespace, Key), which lets a put find it without a read.
relation langgraph_txt(slot: node, item: statement, text: string).

searchable langgraph_item, langgraph_txt.
"""


def install(db: Database) -> None:
    """Declare the relations, unless the store has them."""
    # An item has its whole value, and a model is to see only the texts that were chosen from it.
    db._keep_from_model("langgraph_item")
    if not db.query("sys_program($name, _)", {"name": _NAME}):
        db.define(_NAME, _PROGRAM)


def dotted(namespace: Sequence[str]) -> str:
    """A namespace as one string, which an index can seek by its start. LangGraph allows no dot in a label."""
    return ".".join(namespace)


def labels(namespace: str) -> tuple[str, ...]:
    """Undoes `dotted`."""
    return tuple(namespace.split(".")) if namespace else ()


def to_json(value: object) -> str:
    """A value as it is stored. Equal strings are spelled alike, so a filter can look for one in the text."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
