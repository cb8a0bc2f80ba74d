"""Times `search` and its index on a million statements, beside SQLite's FTS5 and tantivy."""

import csv
import importlib
import itertools
import json
import random
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from harness import Bench, agree, copy_store, duration, is_importable, once, seconds, table

STATEMENTS = 1_000_000
COMMITS = 1000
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

# Runs some queries, and returns how many statements each found.
Search = Callable[[list[str]], list[int]]


def texts(rng: random.Random, count: int) -> Iterator[str]:
    return (" ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=rng.randint(5, 25))) for _ in range(count))


def write_notes(seed: int, folder: Path) -> None:
    with (folder / "note.csv").open("w") as out:
        csv.writer(out).writerows([("number", "text"), *enumerate(texts(random.Random(seed), STATEMENTS))])


@contextmanager
def shell(whilom: Path, store: Path) -> Iterator[Callable[[list[str]], list[Any]]]:
    """Gives entries to one `whilom shell`, and returns what it prints for each."""
    command = [str(whilom), "shell", str(store), "--format", "json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def enter(entries: list[str]) -> list[Any]:
            assert child.stdin and child.stdout
            # No more than a pipe holds, or each side would wait for the other.
            assert sum(map(len, entries)) < 60_000
            print(*entries, sep="\n", file=child.stdin, flush=True)
            return [json.loads(child.stdout.readline()) for _ in entries]

        yield enter


def in_whilom(enter: Callable[[list[str]], list[Any]], queries: list[str]) -> list[int]:
    answers = enter([f'?- search("{query}", S, Score) order by Score desc limit 10.' for query in queries])
    return [len(answer["rows"]) for answer in answers]


def in_fts5(db: sqlite3.Connection, queries: list[str]) -> list[int]:
    sql = "SELECT rowid, rank FROM words WHERE words MATCH ? ORDER BY rank LIMIT 10"
    return [len(db.execute(sql, [query.replace(" ", " OR ")]).fetchall()) for query in queries]


def tantivy_search(notes: list[str], folder: Path) -> Search:
    """One segment, with counts of words and no positions, which is its quickest form."""
    tantivy = importlib.import_module("tantivy")
    schema = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="en_stem", index_option="freq").build()
    folder.mkdir()
    index = tantivy.Index(schema, path=str(folder))
    writer = index.writer(1_000_000_000, 1)
    for text in notes:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()
    return lambda queries: [len(searcher.search(index.parse_query(own), 10, count=False).hits) for own in queries]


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


def commit_to_fts5(db: sqlite3.Connection, commits: list[list[tuple[int, str]]]) -> None:
    for rows in commits:
        with db:
            db.executemany("INSERT INTO note VALUES (?, ?)", rows)
            db.executemany("INSERT INTO words(rowid, text) VALUES (?, ?)", rows)


def commit_to_whilom(enter: Callable[[list[str]], list[Any]], commits: list[list[tuple[int, str]]]) -> None:
    enter([", ".join(f'note({number}, "{text}")' for number, text in rows) + "." for rows in commits])


def time_commits(rng: random.Random, engines: dict[str, Callable[[Any], None]]) -> dict[str, float]:
    """The mean time of a commit of 10, which counts the rare ones that tidy the index. The engines take turns."""
    rows, totals = enumerate(texts(rng, 10 * COMMITS), STATEMENTS), dict.fromkeys(engines, 0.0)
    for _ in range(COMMITS // 20):
        commits = [list(itertools.islice(rows, 10)) for _ in range(20)]
        for name, commit in engines.items():
            totals[name] += seconds(partial(commit, commits))
    return {name: total / COMMITS for name, total in totals.items()}


def time_queries(bench: Bench, rng: random.Random, engines: dict[str, Search]) -> Iterator[list[str]]:
    for kind, (ranks, count) in QUERIES.items():
        queries = [" ".join(WORDS[rng.choice(own)] for own in ranks) for _ in range(count)]
        agree(kind, *(search(queries) for search in engines.values()))
        rounds = [[seconds(partial(search, queries)) for search in engines.values()] for _ in range(bench.runs)]
        yield [kind, *(duration(min(times) / count) for times in zip(*rounds, strict=True))]


def beside_peers(bench: Bench) -> None:
    folder, rng = bench.folder("notes", partial(write_notes, bench.seed)), random.Random(bench.seed + 1)
    notes = [text for _, text in csv.reader((folder / "note.csv").open())][1:]
    stores, built = {backend: bench.store(folder, backend, "") for backend in ["redb", "sqlite"]}, {}
    plain = copy_store(stores["redb"], "plain")
    for backend, store in stores.items():
        size = store.stat().st_size
        timing = once([bench.whilom, "define", store, "main", "-e", "searchable note."])
        built[f"whilom on {backend}"] = (timing.seconds, store.stat().st_size - size)
    db, *fts5 = build_fts5(notes, bench.fresh("fts5"))
    built["FTS5"] = (fts5[0], int(fts5[1]))
    open_shell = partial(shell, bench.whilom)
    with open_shell(stores["redb"]) as redb, open_shell(stores["sqlite"]) as sqlite, open_shell(plain) as unindexed:
        engines: dict[str, Search] = {"whilom": partial(in_whilom, redb), "FTS5": partial(in_fts5, db)}
        if is_importable("tantivy"):
            engines["tantivy"] = tantivy_search(notes, bench.scratch / "tantivy")
        table("The ten best of a million", f"Query | {' | '.join(engines)}", time_queries(bench, rng, engines))
        print(f"\nWith no index: {duration(seconds(partial(in_whilom, unindexed, WORDS[-1:])))}.")
        writers = [partial(commit_to_whilom, redb), partial(commit_to_whilom, sqlite), partial(commit_to_fts5, db)]
        commits = time_commits(rng, dict(zip([*built, "plain"], [*writers, partial(commit_to_whilom, unindexed)])))
    rows = [
        [name, duration(time), f"{size / 1e6:.0f} MB", duration(commits[name])] for name, (time, size) in built.items()
    ]
    rows.append(["whilom on redb, with no index", "", "", duration(commits["plain"])])
    table("The index", "Engine | Building it | The file grows by | A commit of 10", rows)
