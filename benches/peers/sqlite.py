"""Plain SQLite with a hand-written bitemporal schema: `python -m peers.sqlite DIR` prints what `store.rs` does."""

import itertools
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workloads import START

from peers.common import AT, NEVER, Row, count_people, hires, rows, spread, timed

COLUMNS = "(a TEXT, b TEXT, valid_from INTEGER, valid_to INTEGER, tx_from INTEGER, tx_to INTEGER)"
NOW = NEVER - 1


def seen(alias: str) -> str:
    return f"{alias}.tx_from <= :tx AND :tx < {alias}.tx_to"


def closure(seed: str, upward: bool = True) -> str:
    """reports(root, node, f, t), grown from the manager rows that `seed` picks."""
    near, far = ("a", "b") if upward else ("b", "a")
    return f"""WITH RECURSIVE walk(root, node, f, t) AS (
      SELECT m.{near}, m.{far}, valid_from, valid_to FROM manager m WHERE {seed} AND {seen("m")}
      UNION
      SELECT w.root, m.{far}, max(w.f, m.valid_from), min(w.t, m.valid_to)
      FROM walk w JOIN manager m ON m.{near} = w.node AND m.valid_from < w.t AND w.f < m.valid_to AND {seen("m")})"""


POINT = f"SELECT b FROM job j WHERE a = :p AND valid_from <= {AT} AND {AT} < valid_to AND {seen('j')}"
BOSSES = closure("m.a = :p") + " SELECT node, f, t FROM walk"
UNDER = closure("m.b = :p", upward=False) + " SELECT node, f, t FROM walk"

# Each check looks at the rows that this commit inserted. A retracted company is not checked, and a
# job must lie within one company row: a general version needs more code.
CHECKS = {
    "one_job": (
        "job",
        f"""SELECT 1 FROM job n CROSS JOIN job o ON o.a = n.a WHERE n.rowid > :last AND o.b <> n.b
        AND o.valid_from < n.valid_to AND n.valid_from < o.valid_to AND {seen("o")}""",
    ),
    "known_company": (
        "job",
        f"""SELECT 1 FROM job n WHERE n.rowid > :last AND NOT EXISTS (SELECT 1 FROM company c
        WHERE c.a = n.b AND c.valid_from <= n.valid_from AND n.valid_to <= c.valid_to AND {seen("c")})""",
    ),
    "no_management_loop": ("manager", closure("m.rowid > :last") + " SELECT 1 FROM walk WHERE root = node"),
}


class Refused(Exception):
    pass


def connect(store: Path) -> sqlite3.Connection:
    db = sqlite3.connect(store, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536;")
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[int]:
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield db.execute("INSERT INTO tx(time) VALUES (strftime('%s') * 1000)").lastrowid or 0


def ask(db: sqlite3.Connection, query: str, person: str, tx: int = NOW) -> list[object]:
    return db.execute(query, {"p": person, "tx": tx}).fetchall()


def insert(db: sqlite3.Connection, table: str, new: Iterator[Row] | list[Row], tx: int) -> None:
    db.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, {NEVER})", ((*row, tx) for row in new))


def replace(db: sqlite3.Connection, table: str, a: str, b: str, tx: int, start: int = -NEVER) -> None:
    db.execute(f"UPDATE {table} SET tx_to = ? WHERE a = ? AND tx_to = {NEVER}", (tx, a))
    insert(db, table, [(a, b, start, NEVER)], tx)


def index(db: sqlite3.Connection, table: str) -> None:
    db.execute(f"CREATE INDEX {table}_a ON {table}(a, valid_from)")
    db.execute(f"CREATE INDEX {table}_b ON {table}(b)")


def load(directory: Path, store: Path) -> None:
    db = connect(store)
    db.execute("CREATE TABLE tx(id INTEGER PRIMARY KEY, time INTEGER)")
    with transaction(db) as tx:
        for file in sorted(directory.glob("*.csv")):
            db.execute(f"CREATE TABLE {file.stem} {COLUMNS}")
            insert(db, file.stem, rows(file), tx)
            index(db, file.stem)
    db.close()


def commit(db: sqlite3.Connection, table: str, new: list[Row], checked: bool) -> None:
    with transaction(db) as tx:
        (last,) = db.execute(f"SELECT max(rowid) FROM {table}").fetchone()
        insert(db, table, new, tx)
        for name, (reads, query) in CHECKS.items():
            if checked and reads == table and db.execute(query, {"last": last, "tx": tx}).fetchone():
                raise Refused(name)


def refusal(db: sqlite3.Connection, table: str, a: str, b: str) -> str | None:
    try:
        commit(db, table, [(a, b, -NEVER, NEVER)], checked=True)
    except Refused as refused:
        return str(refused)
    return None


def rebuild_reports(db: sqlite3.Connection) -> None:
    with transaction(db) as tx:
        db.execute("DROP TABLE IF EXISTS reports")
        db.execute(f"CREATE TABLE reports {COLUMNS}")
        db.execute(f"{closure('1')} INSERT INTO reports SELECT *, :tx, {NEVER} FROM walk", {"tx": tx})
        index(db, "reports")


def set_boss(db: sqlite3.Connection, person: str, boss: str) -> None:
    """Change one edge and patch `reports` by hand. Right only for a tree whose edges always hold."""
    below = f"SELECT :p AS a UNION SELECT a FROM reports WHERE b = :p AND tx_to = {NEVER}"
    above = f"SELECT b FROM reports WHERE a = :{{}} AND tx_to = {NEVER}"
    with transaction(db) as tx:
        args = {"p": person, "boss": boss, "tx": tx}
        replace(db, "manager", person, boss, tx)
        db.execute(
            f"UPDATE reports SET tx_to = :tx WHERE a IN ({below}) AND +b IN ({above.format('p')}) AND tx_to = {NEVER}",
            args,
        )
        db.execute(
            f"""INSERT INTO reports SELECT a, b, {-NEVER}, {NEVER}, :tx, {NEVER}
            FROM ({below}), (SELECT :boss AS b UNION {above.format("boss")})""",
            args,
        )


def memory(db: sqlite3.Connection, people: int, out: dict[str, object]) -> None:
    for name, query in (("point", POINT), ("reports", BOSSES), ("under", UNDER)):
        out[f"{name}_rows"] = len(ask(db, query, "p123"))
    out.update(point_ms=timed(1000, lambda _: ask(db, POINT, "p123")))
    out.update(point_spread_ms=timed(1000, lambda run: ask(db, POINT, spread(run, people))))
    out.update(reports_ms=timed(1000, lambda _: ask(db, BOSSES, "p123")))
    out.update(reports_spread_ms=timed(1000, lambda run: ask(db, BOSSES, spread(run, people))))
    out.update(under_ms=timed(9, lambda _: ask(db, UNDER, "p123")))

    for turn in range(100):
        with transaction(db) as tx:
            replace(db, "job", "p123", "c0", tx, START)
            replace(db, "manager", "p123", f"p{turn % 20}", tx)
    out.update(asof_reports_rows=len(ask(db, BOSSES, "p123", tx=1)))
    out.update(asof_point_ms=timed(1000, lambda _: ask(db, POINT, "p123", tx=1)))
    out.update(asof_reports_ms=timed(1000, lambda _: ask(db, BOSSES, "p123", tx=1)))

    serial = itertools.count(1)

    def hire(runs: int, size: int, checked: bool) -> float:
        return timed(runs, lambda _: commit(db, "job", hires(next(serial), size, people), checked))

    def edge(run: int) -> None:
        commit(db, "manager", [(f"hire{run}", spread(run, people), -NEVER, NEVER)], checked=True)

    out.update(commit1_ms=hire(101, 1, False), commit100_ms=hire(31, 100, False))
    out.update(checked_commit1_ms=hire(101, 1, True), checked_commit100_ms=hire(31, 100, True))
    out.update(checked_edge_ms=timed(101, edge))
    offences = [("job", "p123", "c1"), ("job", "nobody", "nowhere"), ("manager", "p0", "p123")]
    out.update(refuses=[refusal(db, *offence) for offence in offences])

    out.update(materialize_ms=timed(3, lambda _: rebuild_reports(db)))
    out.update(materialized_rows=db.execute("SELECT count(*) FROM reports").fetchone()[0])
    out.update(maintain_edge_ms=timed(31, lambda run: set_boss(db, f"new{run}", "p1234")))
    out.update(maintain_move_ms=timed(9, lambda run: set_boss(db, "p123", f"p{10 + run}")))
    patched = set(db.execute(f"SELECT a, b FROM reports WHERE tx_to = {NEVER}"))
    assert patched == set(db.execute(f"{closure('1')} SELECT root, node FROM walk", {"tx": NOW}))


def first_goal_in_fresh_process(store: Path) -> float:
    """The interpreter's start is left out."""
    command = [sys.executable, "-m", "peers.sqlite", "--first", str(store)]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(5))


def main(directory: Path, scratch: Path) -> None:
    out: dict[str, object] = {"load_ms": timed(3, lambda run: load(directory, scratch / f"{run}.db"))}
    store = scratch / "0.db"
    out.update(file_bytes=store.stat().st_size, open_first_ms=first_goal_in_fresh_process(store))
    memory(connect(store), count_people(directory), out)
    print(json.dumps(out))


if __name__ == "__main__":
    if sys.argv[1] == "--first":
        print(timed(1, lambda _: ask(connect(Path(sys.argv[2])), POINT, "p123")))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(Path(sys.argv[1]), Path(temporary))
