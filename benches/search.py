"""Times `search` and its index on a million statements, beside SQLite's FTS5 and tantivy. All are called from Python."""

import csv
import importlib
import itertools
import os
import random
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from harness import Bench, agree, copy_store, duration, is_importable, once, seconds, table

STATEMENTS = 1_000_000
COMMITS, TURNS = 1000, 50
# Consonants alone, so that no word is a stop word and no stemmer makes two of them one.
WORDS = ["".join(letters) for letters in itertools.islice(itertools.product("bcfhjkmnpqrtvwxz", repeat=5), 0, None, 11)]
# Zipf's law. The commonest word is in seven statements of ten, and the 10,000th in about 120 in all.
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
# For each kind of query, the ranks that its words are drawn from, and how many queries there are.
QUERIES = {
    "One rare word": ([range(10_000, 50_000)], 200),
    "Three rare words": ([range(10_000, 50_000)] * 3, 200),
    "One common word": ([range(10)], 4),
    "Three common words": ([range(3), range(3, 10), range(10, 30)], 3),
    "A common, a middling and a rare word": ([range(10), range(100, 1000), range(10_000, 50_000)], 4),
}

# Each gives the ten best for a query: the first with their ids and scores, and the second with their texts too.
Search: TypeAlias = Callable[[str], list[Any]]
Searches: TypeAlias = tuple[Search, Search]
Rows: TypeAlias = list[tuple[int, str]]


def texts(rng: random.Random, count: int) -> Iterator[str]:
    return (" ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=rng.randint(5, 25))) for _ in range(count))


def write_notes(seed: int, folder: Path) -> None:
    with (folder / "note.csv").open("w") as out:
        csv.writer(out).writerows([("number", "text"), *enumerate(texts(random.Random(seed), STATEMENTS))])


def whilom_searches(db: Any) -> Searches:
    def search(body: str) -> Search:
        goal = db.prepare(f"{body} order by Score desc limit 10")
        return lambda query: [row.values for row in goal.query({"q": query})]

    return search("search($q, S, Score)"), search("search($q, _S, Score), note(Number, Text) as _S")


def fts5_searches(db: sqlite3.Connection) -> Searches:
    def search(columns: str) -> Search:
        sql = f"SELECT {columns} FROM words WHERE words MATCH ? ORDER BY rank LIMIT 10"
        return lambda query: db.execute(sql, [query.replace(" ", " OR ")]).fetchall()

    return search("rowid, rank"), search("rowid, rank, text")


def tantivy_searches(notes: list[str], folder: Path) -> Searches:
    """One segment, with counts of words and no positions, which is its quickest form."""
    tantivy = importlib.import_module("tantivy")
    schema = tantivy.SchemaBuilder().add_text_field("text", stored=True, tokenizer_name="en_stem", index_option="freq")
    folder.mkdir()
    index = tantivy.Index(schema.build(), path=str(folder))
    writer = index.writer(1_000_000_000, 1)
    for text in notes:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def hits(query: str) -> Any:
        return searcher.search(index.parse_query(query), 10, count=False).hits

    return hits, lambda query: [(score, searcher.doc(at).get_first("text")) for score, at in hits(query)]


def build_fts5(notes: list[str], path: Path) -> tuple[sqlite3.Connection, float, int]:
    """A table with its index, how long the index took, and how much it added to the file."""
    db = sqlite3.connect(path)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -131072")
    with db:
        db.execute("CREATE TABLE note(number INTEGER PRIMARY KEY, text TEXT)")
        db.executemany("INSERT INTO note VALUES (?, ?)", enumerate(notes))
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    size = path.stat().st_size
    script = """CREATE VIRTUAL TABLE words USING fts5(text, content=note, content_rowid=number, tokenize=porter);
        INSERT INTO words(words) VALUES ('rebuild'); PRAGMA wal_checkpoint(TRUNCATE)"""
    return db, seconds(lambda: db.executescript(script)), path.stat().st_size - size


def commit_to_fts5(db: sqlite3.Connection, rows: Rows) -> None:
    with db:
        db.executemany("INSERT INTO note VALUES (?, ?)", rows)
        db.executemany("INSERT INTO words(rowid, text) VALUES (?, ?)", rows)


def time_each(call: Callable[[Any], object], inputs: list[Any]) -> float:
    return seconds(lambda: list(map(call, inputs))) / len(inputs)


def time_commits(rng: random.Random, engines: dict[str, Callable[[Rows], object]]) -> dict[str, float]:
    """The mean time of a commit of 10, which counts the rare ones that tidy the index. The engines take turns."""
    rows, means = enumerate(texts(rng, 10 * COMMITS), STATEMENTS), dict.fromkeys(engines, 0.0)
    for _ in range(TURNS):
        commits = [list(itertools.islice(rows, 10)) for _ in range(COMMITS // TURNS)]
        for name, commit in engines.items():
            means[name] += time_each(commit, commits) / TURNS
    return means


def time_queries(bench: Bench, rng: random.Random, engines: list[Searches]) -> Iterator[list[str]]:
    for kind, (ranks, count) in QUERIES.items():
        queries = [" ".join(WORDS[rng.choice(own)] for own in ranks) for _ in range(count)]
        for gives, searches in zip(["Ids", "Texts"], zip(*engines, strict=True), strict=True):
            agree(kind, *([len(search(query)) for query in queries] for search in searches))
            rounds = [[time_each(search, queries) for search in searches] for _ in range(bench.runs)]
            yield [kind, gives, *(duration(min(times)) for times in zip(*rounds, strict=True))]


def beside_peers(bench: Bench) -> None:
    if not is_importable("whilom"):
        return
    folder, rng = bench.folder("notes", partial(write_notes, bench.seed)), random.Random(bench.seed + 1)
    notes = [text for _, text in csv.reader((folder / "note.csv").open())][1:]
    stores = {f"whilom on {backend}": bench.store(folder, backend, "") for backend in ["redb", "sqlite"]}
    built, open_store = {}, importlib.import_module("whilom").open
    plain = open_store(copy_store(stores["whilom on redb"], "plain"))
    for name, store in stores.items():
        size = store.stat().st_size
        timing = once([bench.whilom, "define", store, "main", "-e", "searchable note."])
        built[name] = (timing.seconds, store.stat().st_size - size)
    fts5, time, size = build_fts5(notes, bench.fresh("fts5"))
    built["FTS5"], ours = (time, size), {name: open_store(store) for name, store in stores.items()}

    engines = {"whilom": whilom_searches(ours["whilom on redb"]), "FTS5": fts5_searches(fts5)}
    if is_importable("tantivy"):
        engines["tantivy"] = tantivy_searches(notes, bench.scratch / "tantivy")
    headings = " | ".join(["Query", "Gives", *engines])
    table("The ten best of a million", headings, time_queries(bench, rng, list(engines.values())))
    print(f"\nWith no index: {duration(time_each(whilom_searches(plain)[0], WORDS[-1:]))}.")

    writers = {name: partial(db.load, "note") for name, db in (ours | {"plain": plain}).items()}
    os.sync()
    commits = time_commits(rng, {**writers, "FTS5": partial(commit_to_fts5, fts5)})
    rows = [
        [name, duration(time), f"{size / 1e6:.0f} MB", duration(commits[name])] for name, (time, size) in built.items()
    ]
    rows.append(["whilom on redb, with no index", "", "", duration(commits["plain"])])
    table("The index", "Engine | Building it | The file grows by | A commit of 10", rows)
