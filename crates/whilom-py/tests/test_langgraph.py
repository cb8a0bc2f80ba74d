import asyncio
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypedDict

import pytest
import whilom
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import (
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    SearchOp,
)
from langgraph.store.memory import InMemoryStore
from support import refused, rows
from whilom.langgraph import WhilomStore

# Some start with others, and some have characters that sort around the dot between labels.
LABELS = ["a", "ab", "a-b", "a/", 'é "$']
KEYS = ["", "k", "k.2", "$rows\n"]
WORDS = ["tea", "bicycle", "Oslo", "piano"]
SCALARS = ["x", 'x"\\\n', "é", "1", 1, 1.0, 2.5, 10**40, True, False, None]
ALL = 10**6


class Draw(random.Random):
    """Random operations over so few names and values that they often meet."""

    def namespace(self, least: int = 1, labels: list[str] = LABELS) -> tuple[str, ...]:
        return tuple(self.choices(labels, [4, 2, 1, 1, 1, 4][: len(labels)], k=self.choice([least, least, 1, 2, 3])))

    def part(self) -> Any:
        scalar = self.choice(SCALARS)
        return self.choice([scalar, scalar, scalar, [scalar], {"b": scalar}])

    def value(self) -> dict[str, Any]:
        text = "\n".join(self.sample(WORDS, self.randrange(3)))
        return {"n": self.choice([-1, 0, 0.5, 3, "2"]), "note": text} | {k: self.part() for k in self.sample("ab", 1)}

    def filter(self) -> dict[str, Any] | None:
        order = {name: self.choice([0, 0.5, 2]) for name in self.sample(["$gt", "$gte", "$lt", "$lte"], 2)}
        equal = {self.choice("ab"): self.part()}
        operator = {self.choice("ab"): {self.choice(["$eq", "$ne"]): self.part()}}
        return self.choice([None, {"n": order}, equal, equal, operator, operator | {"n": {"$gte": 0}}])

    def op(self) -> Op:
        conditions = [MatchCondition(kind, self.namespace(1, [*LABELS, "*"])) for kind in ("prefix", "suffix")]
        depth, page = self.choice([None, 1, 2]), (self.randrange(6), self.randrange(2))
        return self.choice(
            [
                *[PutOp(self.namespace(), self.choice(KEYS), self.value(), self.choice([None, ["note"], False]))] * 3,
                PutOp(self.namespace(), self.choice(KEYS), None),
                GetOp(self.namespace(), self.choice(KEYS)),
                *[SearchOp(self.namespace(0), self.filter(), ALL, 0, self.choice([None, *WORDS[:2]]))] * 2,
                ListNamespacesOp(tuple(self.sample(conditions, self.randrange(3))), depth, *page),
            ]
        )


def plain(item: Item | None) -> object:
    """`repr` tells 1 from 1.0 and from True."""
    return item and (item.namespace, item.key, repr(item.value))


def expected(op: Op, live: dict[Any, PutOp]) -> Any:
    """`InMemoryStore` goes on listing a namespace that was emptied or only read, so each read gets a new one."""
    model = InMemoryStore()
    model.batch(live.values())
    return model.batch([op])[0]


@pytest.mark.parametrize("seed", range(2))
def test_random_operations_agree_with_the_in_memory_store(db: whilom.Database, seed: int) -> None:
    draw, store, met = Draw(f"{seed} {db.backend}"), WhilomStore(db), Counter[str]()
    live: dict[tuple[tuple[str, ...], str], PutOp] = {}
    for turn in range(120):
        ops = [draw.op() for _ in range(draw.randint(1, 5))]
        searches = [op for op in ops if isinstance(op, SearchOp)]
        pages = [op._replace(limit=draw.randrange(4), offset=draw.randrange(3)) for op in searches]
        results = asyncio.run(store.abatch(ops + pages)) if turn % 2 else store.batch(ops + pages)
        paged = iter(zip(pages, results[len(ops) :], strict=True))
        for op, result in zip(ops, results, strict=False):
            met[type(op).__name__] += bool(result)
            if isinstance(op, SearchOp):
                assert sorted(map(plain, result)) == sorted(map(plain, expected(op, live))), op
                page, items = next(paged)
                assert items == result[page.offset :][: page.limit], page
                check_ranking(op, result, live, met)
            elif isinstance(op, GetOp):
                assert plain(result) == plain(expected(op, live))
            else:
                assert result == expected(op, live), op
        live |= {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        met["deleted"] += sum(op.value is None for op in live.values())
        live = {key: op for key, op in live.items() if op.value is not None}
    assert min(met[kind] for kind in ["GetOp", "SearchOp", "ListNamespacesOp", "filtered", "scored", "deleted"]) >= 3
    assert rows(db.query("langgraph_txt(item: S), not sys_statement(S, _, _)")) == []


def check_ranking(op: SearchOp, found: list[Any], live: dict[Any, PutOp], met: Counter[str]) -> None:
    """The indexed items that have the query's word come first, by score, and then the others, newest first."""
    puts = [live[item.namespace, item.key] for item in found]
    has_word = [put.index is not False and op.query in put.value["note"].split() for put in puts]
    assert [item.score is not None for item in found] == has_word == sorted(has_word, reverse=True), op
    for order in ([item.score for item in found[: sum(has_word)]], [i.updated_at for i in found[sum(has_word) :]]):
        assert order == sorted(order, reverse=True)
    met.update(filtered=bool(op.filter and found), scored=sum(has_word) > 1)


def test_a_query_ranks_an_item_by_its_best_field() -> None:
    store = WhilomStore(whilom.memory(), fields=["title", "tags[*]"])
    store.put(("d",), "one", {"title": "Adoption agencies", "tags": ["agency", "an agency that she likes"]})
    store.put(("d",), "two", {"title": "A letter from a travel agency in Rome"})
    store.put(("d",), "other", {"title": "Pottery", "body": "adoption"})
    store.put(("d",), "chosen", {"title": "adoption agency", "body": "pottery"}, index=["body"])
    store.put(("e",), "elsewhere", {"title": "adoption agency"})
    found = store.search(("d",), query="adoption agency")
    assert [(item.key, item.score is not None) for item in found] == [
        ("one", True),
        ("two", True),
        ("chosen", False),
        ("other", False),
    ]
    assert [item.key for item in store.search(("d",), query="agency", limit=1, offset=1)] == ["two"]


def test_a_query_goes_by_meaning_if_the_database_has_a_model() -> None:
    given: set[str] = set()

    def embed(texts: list[str]) -> list[list[bool]]:
        given.update(text.split("\n")[-1] for text in texts)
        return [["hungry" in text or "pizza" in text, "car" in text] for text in texts]

    store = WhilomStore(whilom.memory(model="two topics", embed=embed))
    for key, text, index in [("food", "I love pizza", None), ("car", "Sold the car", None), ("hidden", "pizza", False)]:
        store.put(("n",), key, {"text": text}, index)
    for found in (store.search((), query="So hungry"), asyncio.run(store.asearch(("n",), query="So hungry"))):
        assert [item.key for item in found if item.score] == [found[0].key] == ["food"]
    assert given == {"text: I love pizza", "text: Sold the car", "So hungry"}


def test_a_range_skips_what_it_cannot_compare() -> None:
    store = WhilomStore(whilom.memory())
    values = {"late": "2024-06-01", "early": "2023-01-01", "number": 2**60 + 1, "list": [1], "null": None}
    store.batch([PutOp(("n",), key, {"v": value}) for key, value in values.items()] + [PutOp(("n",), "none", {})])
    for operand, key in [("2024-01-01", "late"), (2**60, "number")]:
        assert [item.key for item in store.search((), filter={"v": {"$gt": operand}})] == [key]
    assert [item.key for item in store.search((), filter={"v": (1,)})] == ["list"]


def test_an_item_keeps_its_creation_and_its_history(db: whilom.Database) -> None:
    store, before = WhilomStore(db), datetime.now(UTC) - timedelta(milliseconds=1)
    store.put(("users", "ann"), "city", {"name": "Oslo"})
    first = store.get(("users", "ann"), "city")
    time.sleep(0.002)
    store.put(("users", "ann"), "city", {"name": "Lima"})
    second = WhilomStore(db).get(("users", "ann"), "city")
    assert before < first.created_at == first.updated_at == second.created_at < second.updated_at
    history = db.history("langgraph_item(value: V)")
    assert {row["V"]: row.tx for row in history} == {'{"name":"Oslo"}': (2, 3), '{"name":"Lima"}': (3, None)}


@pytest.mark.parametrize("backend", ["redb", "sqlite"])
def test_an_erasure_takes_an_items_texts(tmp_path: Path, backend: whilom.Backend) -> None:
    with whilom.open(tmp_path / "db", backend) as db:
        store = WhilomStore(db)
        for user, text in [("ann", "xylophone"), ("ann", "marzipan"), ("bob", "quokka")]:
            store.put(("users", user), "likes", {"text": text})
        db.erase('langgraph_item(namespace: "users.ann")', yes=True)
        assert store.list_namespaces() == [("users", "bob")]
    left = b"".join(path.read_bytes() for path in tmp_path.glob("db*"))
    assert [word in left for word in (b"xylophon", b"marzipan", b"quokka")] == [False, False, True]


def test_an_item_expires_unless_it_is_read() -> None:
    db = whilom.memory()
    store = WhilomStore(db, ttl={"default_ttl": 60})

    def expiry(key: str) -> datetime | None:
        (row,) = db.query("langgraph_item(key: $key)", {"key": key}, ever=True)
        return row.valid[0][1]

    store.put(("n",), "kept", {"text": "tea"}, ttl=None)
    assert expiry("kept") is None
    store.put(("n",), "kept", {"text": "tea"})
    assert expiry("kept") == store.get(("n",), "kept", refresh_ttl=False).updated_at + timedelta(hours=1)
    for read in (lambda: store.get(("n",), "kept"), lambda: store.search((), query="tea")):
        ends = expiry("kept")
        time.sleep(0.002)
        assert read() and expiry("kept") > ends
    assert store.search((), query="tea")[0].score is not None

    store.put(("brief",), "gone", {"text": "tea"}, ttl=1 / 60_000)
    time.sleep(0.002)
    assert (store.get(("brief",), "gone"), store.search(("brief",), query="tea")) == (None, [])
    assert store.list_namespaces() == [("n",)]
    store.put(("brief",), "gone", {}, ttl=None)
    again = store.get(("brief",), "gone")
    assert (expiry("gone"), again.created_at) == (None, again.updated_at)


def test_a_large_batch_is_one_transaction() -> None:
    db = whilom.memory()
    store = WhilomStore(db)
    for _ in range(2):
        store.batch([PutOp(("n",), str(n), {}, False) for n in range(1001)])
    assert [entry.asserted for entry in db.log()[1:]] == [1001, 1001]
    assert {item.created_at for item in store.search((), limit=ALL)} == {db.log()[1].time}


def test_writers_that_race_leave_one_item_with_its_own_text(db: whilom.Database) -> None:
    store = WhilomStore(db)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.put(("n",), "k", {"n": n}), range(40)))
    assert rows(db.query("langgraph_txt(text: T)")) == [(f"n: {store.get(('n',), 'k').value['n']}",)]


def test_a_batch_with_a_bad_operation_writes_nothing() -> None:
    db = whilom.memory()
    store, good = WhilomStore(db), PutOp(("n",), "k", {})
    for bad, error, words in [
        (PutOp(("a.b",), "k", {}), InvalidNamespaceError, "periods"),
        (PutOp(("n",), "j", "text"), TypeError, "is a dict"),
        (PutOp(("n",), "j", {"v": object()}), TypeError, "JSON"),
        (SearchOp((), {"v": {"$in": [1]}}), ValueError, "no operator"),
        (SearchOp((), limit=-1), ValueError, "0 or more"),
        (("n", "k"), ValueError, "no operation"),
    ]:
        with pytest.raises(error, match=words):
            store.batch([good, bad])
    db.define("policy", 'constraint private :- langgraph_item(namespace: "secrets").')
    with refused("constraint"):
        store.batch([good, PutOp(("secrets",), "k", {})])
    assert store.search(()) == []


def test_langgraph_is_needed_only_for_the_store() -> None:
    script = "import sys; sys.modules['langgraph'] = None; import whilom.aio; import whilom.langgraph"
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert failed.stderr.endswith('pip install "whilom[langgraph]"\n')


class Turn(TypedDict, total=False):
    said: str
    recalled: list[str]


@dataclass
class User:
    name: str


def test_a_graph_remembers_each_user_from_run_to_run(tmp_path: Path) -> None:
    async def recall(turn: Turn, runtime: Runtime[User]) -> Turn:
        found = await runtime.store.asearch(("memories", runtime.context.name), query=turn["said"], limit=1)
        return {"recalled": [item.value["text"] for item in found]}

    def remember(turn: Turn, runtime: Runtime[User]) -> None:
        runtime.store.put(("memories", runtime.context.name), turn["said"], {"text": turn["said"]})

    def say(name: str, said: str) -> list[str]:
        with whilom.open(tmp_path / "db") as db:
            steps = StateGraph(Turn, context_schema=User).add_sequence([recall, remember]).add_edge(START, "recall")
            graph = steps.compile(store=WhilomStore(db))
            return asyncio.run(graph.ainvoke({"said": said}, context=User(name)))["recalled"]

    assert say("ann", "I am allergic to peanuts") == []
    say("ann", "My sister lives in Oslo")
    assert say("bob", "Is there a peanut in it?") == []
    assert say("ann", "Is there a peanut in it?") == ["I am allergic to peanuts"]
