"""Times the Python package: a point goal beside mnestic and Minigraf, and many rows in and out beside Rust."""

import importlib
import statistics
import subprocess
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from harness import Bench, agree, built, duration, is_importable, seconds, table
from peers import embedded
from peers.common import AT

START = datetime(2020, 1, 1, tzinfo=UTC)
COLUMNS = ["person", "company", "valid_from", "valid_to"]
ROWS = 1_000_000


def point_goals(bench: Bench, whilom: Any) -> dict[str, float]:
    """The median time to ask for one person's job at one instant, and to have its rows as Python values."""
    workload, calls = bench.workload("memory"), {}
    for backend in ["redb", "sqlite"]:
        db = whilom.create(bench.fresh(backend), backend)
        db.import_files(sorted(workload.glob("*.csv")))
        calls[f"whilom on {backend}"] = job_of(db, datetime.fromtimestamp(AT / 1000, UTC))
    for name, load in embedded.PEERS.items():
        if name in bench.peers and is_importable(name):
            calls[name] = load(workload, bench.fresh(name))
    agree("a point goal", *(call() for call in calls.values()))
    # Each engine takes several turns, so that a busy moment falls on all of them.
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(10):
        for name, call in calls.items():
            samples[name] += [seconds(call) for _ in range(500)]
    return {name: statistics.median(times) for name, times in samples.items()}


def job_of(db: Any, at: datetime) -> Callable[[], int]:
    return lambda: len([row.values for row in db.query("job($p, C)", {"p": "p123"}, at=at)])


def job(row: int) -> tuple[str, str, datetime, datetime]:
    """The same row as `job` in the Rust side."""
    start = START + timedelta(days=row * 7919 % 1500)
    return f"p{row // 4}", f"c{row * 31 % 2000}", start, start + timedelta(days=90)


def bulk(bench: Bench, whilom: Any) -> dict[str, float]:
    """The least time to load rows from memory into a new redb store, and to ask for them all and read them."""
    rust = built(bench.profile, "example", "bulk", "--package=whilom-py", "--features=python")
    rows = [job(row) for row in range(ROWS)]
    arrow = importlib.import_module("pyarrow").table(list(zip(*rows, strict=True)), names=COLUMNS)
    runs = [bulk_round(whilom, rust, rows, arrow, bench.scratch / f"round-{number}") for number in range(bench.runs)]
    return {name: min(run[name] for run in runs) for name in runs[0]}


def bulk_round(whilom: Any, rust: Path, rows: list[Any], arrow: object, folder: Path) -> dict[str, float]:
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
        "load Arrow": seconds(lambda: second.load("job", arrow)),
        "return in Rust": read,
        "return Arrow": seconds(lambda: second.query("job(P, C)", ever=True).to_arrow()),
        "return values": seconds(read_values),
        "return values and validity": seconds(read_validity),
    }


def beside_peers(bench: Bench) -> None:
    def show(title: str, figures: dict[str, float]) -> None:
        table(title, "What | Time", ([name, duration(time)] for name, time in figures.items()))

    if not is_importable("whilom"):
        return
    # Imported by name, so that this file can be type-checked where the wheel is not installed.
    whilom = importlib.import_module("whilom")
    if bench.wants("point"):
        show("A point goal from Python", point_goals(bench, whilom))
    if bench.wants("bulk") and is_importable("pyarrow"):
        show("A million dated rows from Python", bulk(bench, whilom))
