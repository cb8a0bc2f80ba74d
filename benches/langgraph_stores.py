"""Times `WhilomStore` beside LangGraph's own stores, and what a coroutine adds to a goal."""

import asyncio
import importlib
import itertools
import random
import sqlite3
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import Bench, agree, duration, is_importable, seconds, table

USERS, ITEMS = 100, 200
WORDS = [f"w{rank}" for rank in range(1, 5001)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
USER = ("memories", "u42")


def stores(bench: Bench) -> dict[str, Any]:
    """They are imported by name, so that this file can be type-checked where they are not installed."""
    whilom, ours = importlib.import_module("whilom"), importlib.import_module("whilom.langgraph").WhilomStore
    connection = sqlite3.connect(bench.fresh("langgraph"), isolation_level=None)
    return {
        "whilom on redb": ours(whilom.create(bench.fresh("redb")), fields=["text"]),
        "whilom on SQLite": ours(whilom.create(bench.fresh("sqlite"), "sqlite"), fields=["text"]),
        "`SqliteStore`": importlib.import_module("langgraph.store.sqlite").SqliteStore(connection),
        "`InMemoryStore`": importlib.import_module("langgraph.store.memory").InMemoryStore(),
    }


def memory(draw: random.Random) -> dict[str, object]:
    text = " ".join(draw.choices(WORDS, cum_weights=ZIPF, k=20))
    return {"text": text, "topic": f"t{draw.randrange(50)}", "weight": draw.randrange(100)}


def medians(calls: list[Callable[[], object]]) -> list[str]:
    """The calls take turns, so that a busy moment falls on all of them."""
    rounds = [[seconds(call) for call in calls] for _ in range(30)]
    return [duration(statistics.median(times)) for times in zip(*rounds, strict=True)]


def operations(bench: Bench) -> None:
    draw, each, put = random.Random(bench.seed), stores(bench), importlib.import_module("langgraph.store.base").PutOp
    batches = [[put(("memories", f"u{user}"), f"k{n}", memory(draw)) for n in range(ITEMS)] for user in range(USERS)]
    loads = [[seconds(partial(store.batch, batch)) for store in each.values()] for batch in batches]
    rows = [[f"A batch of {ITEMS} puts", *(duration(statistics.median(times)) for times in zip(*loads, strict=True))]]
    calls: dict[str, Callable[[Any], Any]] = {
        "`get`": lambda store: store.get(USER, "k7").value,
        "Ten of a user's items": lambda store: len(store.search(USER)),
        "Ten with a string filter": lambda store: len(store.search(USER, filter={"topic": "t7"})),
        "Ten with a range filter": lambda store: len(store.search(USER, filter={"weight": {"$gt": 90}})),
        "Ten of all users', with a string filter": lambda store: len(store.search((), filter={"topic": "t7"})),
        "`list_namespaces`": lambda store: len(store.list_namespaces()),
        "`put`": lambda store: store.put(USER, "k8", memory(draw)),
    }
    for name, call in calls.items():
        agree(name, *(repr(call(store)) for store in each.values()))
        rows.append([name, *medians([partial(call, store) for store in each.values()])])
    # LangGraph's stores ignore a query unless they have a model.
    for name, prefix in [("Ten of a user's items, by words", USER), ("Ten of all users', by words", ())]:
        ours = [partial(store.search, prefix, query="w30 w200 w900") for store in list(each.values())[:2]]
        rows.append([name, *medians([*ours]), "", ""])
    table(f"{USERS * ITEMS:,} items of {USERS} users", " | ".join(["Median", *each]), rows)


async def point_goal() -> None:
    db = await importlib.import_module("whilom.aio").memory()
    await db.execute("job(ann, acme).")
    blocking, awaited = [], []
    for _ in range(2000):
        blocking.append(seconds(lambda: db.sync.query("job(ann, C)")))
        start = time.perf_counter()
        await db.query("job(ann, C)")
        awaited.append(time.perf_counter() - start)
    table("A point goal", "Blocking | Awaited", [[duration(statistics.median(times)) for times in (blocking, awaited)]])


def beside_peers(bench: Bench) -> None:
    if is_importable("whilom", "langgraph") and is_importable("langgraph.store.sqlite"):
        operations(bench)
        asyncio.run(point_goal())
