"""Times the Python package: a point goal beside mnestic and Minigraf, and many rows in and out beside Rust.

It needs whilom, pyarrow, mnestic and minigraf installed. Build the wheel and the Rust side with one profile:

    pip install . pyarrow mnestic minigraf
    cargo build --release -p whilom-py --features python --example bulk
    python benches/python.py --peers PEERS --workload MEMORY --rust target/release/examples/bulk

PEERS is the folder that holds `peer_mnestic.py` and `peer_minigraf.py`, and MEMORY that of the `memory` workload.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

START = datetime(2020, 1, 1, tzinfo=UTC)
COLUMNS = ["person", "company", "valid_from", "valid_to"]

# Imported by name, so that this file can be type-checked where the wheel is not installed.
whilom: Any = importlib.import_module("whilom")


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def point_goals(peers: Path, workload: Path, scratch: Path) -> dict[str, float]:
    """Median microseconds to ask for one person's job at one instant, and to have its rows as Python values."""
    sys.path.insert(0, str(peers))
    common, mnestic, minigraf = map(importlib.import_module, ["common", "peer_mnestic", "peer_minigraf"])
    mnestic.load(workload, scratch / "mnestic")
    minigraf.load(workload, scratch / "minigraf.graph")
    cozo = mnestic.CozoDbPy(mnestic.ENGINE, str(scratch / "mnestic"), "{}")
    graph = minigraf.MiniGrafDb.open(str(scratch / "minigraf.graph"))
    calls: dict[str, Callable[[], int]] = {
        "mnestic": lambda: mnestic.job_of(cozo, "p123"),
        "minigraf": lambda: minigraf.ask(graph, "[:p123 :job ?x]"),
    }
    at = datetime.fromtimestamp(common.AT / 1000, UTC)
    for backend in ["redb", "sqlite"]:
        db = whilom.create(scratch / backend, backend)
        db.import_files(sorted(workload.glob("*.csv")))
        calls[f"whilom on {backend}"] = job_of(db, at)
    if len({call() for call in calls.values()}) != 1:
        raise SystemExit("the engines disagree on the number of rows")
    # Each engine takes several turns, so that a busy moment falls on all of them.
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(10):
        for name, call in calls.items():
            samples[name] += [seconds(call) for _ in range(500)]
    return {name: round(statistics.median(times) * 1e6, 1) for name, times in samples.items()}


def job_of(db: Any, at: datetime) -> Callable[[], int]:
    return lambda: len([row.values for row in db.query("job($p, C)", {"p": "p123"}, at=at)])


def job(row: int) -> tuple[str, str, datetime, datetime]:
    """The same row as `job` in the Rust side."""
    start = START + timedelta(days=row * 7919 % 1500)
    return f"p{row // 4}", f"c{row * 31 % 2000}", start, start + timedelta(days=90)


def bulk(rust: Path, count: int, rounds: int, scratch: Path) -> dict[str, float]:
    """The least seconds to load rows from memory into a new redb store, and to ask for them all and read them."""
    rows = [job(row) for row in range(count)]
    table = importlib.import_module("pyarrow").table(list(zip(*rows, strict=True)), names=COLUMNS)
    runs = [bulk_round(rust, rows, table, scratch / f"round-{number}") for number in range(rounds)]
    return {name: round(min(run[name] for run in runs), 3) for name in runs[0]}


def bulk_round(rust: Path, rows: list[Any], table: object, folder: Path) -> dict[str, float]:
    folder.mkdir()
    load, read = map(float, subprocess.check_output([rust, folder / "rust", str(len(rows))]).split())
    first, second = whilom.create(folder / "tuples"), whilom.create(folder / "arrow")

    def read_values() -> None:
        for row in first.query("job(P, C)", ever=True):
            _ = row.values

    def read_validity() -> None:
        for row in first.query("job(P, C)", ever=True):
            _ = row.values, row.valid

    return {
        "load in Rust": load,
        "load tuples": seconds(lambda: first.load("job", rows, COLUMNS)),
        "load Arrow": seconds(lambda: second.load("job", table)),
        "return in Rust": read,
        "return Arrow": seconds(lambda: second.query("job(P, C)", ever=True).to_arrow()),
        "return values": seconds(read_values),
        "return values and validity": seconds(read_validity),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=Path, help="with --workload, time the point goal")
    parser.add_argument("--workload", type=Path)
    parser.add_argument("--rust", type=Path, help="time many rows in and out beside this build of the bulk example")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    if bool(given.peers) != bool(given.workload) or not (given.peers or given.rust):
        parser.error("give --peers with --workload, or --rust, or all three")
    with tempfile.TemporaryDirectory() as scratch:
        if given.peers:
            print(json.dumps({"point goal, us": point_goals(given.peers, given.workload, Path(scratch))}), flush=True)
        if given.rust:
            print(json.dumps({f"{given.rows} rows, s": bulk(given.rust, given.rows, given.rounds, Path(scratch))}))


if __name__ == "__main__":
    main()
