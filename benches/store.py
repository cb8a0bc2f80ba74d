"""A million statements in a store, beside hand-written SQLite and, if asked, Tiramemsu."""

import itertools
import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import ROOT, Bench, agree, copy_store, duration, once, rules_and_goal, table

BACKENDS = ("redb", "sqlite")
# The name of whilom's figure, then that of the peers' figure if it differs.
ROWS = {
    "Import": "load",
    "Open, and the first goal": "open_first",
    "`job(p123, C)`": "point",
    "the same, another person each time": "point_spread",
    "the same, prepared": "prepared_point point",
    "the same, as of the past": "asof_point",
    "`reports(p123, B)`": "reports",
    "the same, another person each time ": "reports_spread",
    "the same, prepared ": "prepared_reports reports",
    "the same, as of the past ": "asof_reports",
    "`reports(P, p123)`": "under",
    "the same, as of the past  ": "asof_under under",
    "Commit of 1": "commit1",
    "Commit of 100": "commit100",
    "Checked commit of 1": "checked_commit1",
    "Checked commit of 100": "checked_commit100",
    "One edge, checked for loops": "checked_edge",
    "A new manager near the top, checked for loops": "checked_move_top",
    "Adding 50 people, unchecked": "people50",
    "Materializing `reports`": "materialize",
    "Keeping it: one new person": "maintain_edge",
    "Keeping it: 50 new people": "maintain_people50",
    "Keeping it: `p123` moves": "maintain_move",
}


def through_rust(bench: Bench, *arguments: object) -> dict[str, Any]:
    build = ["cargo", "bench", "--manifest-path", ROOT / "Cargo.toml", "-p", "whilom-benches", "--no-run"]
    messages = map(json.loads, once([*build, "--message-format=json"]).output.splitlines())
    program = [message["executable"] for message in messages if message.get("executable")][-1]
    return once([program, bench.workload("memory"), *arguments]).document()


def beside_peers(bench: Bench, tiramemsu: Path | None) -> None:
    folder = bench.workload("memory")
    redb, sqlite = (through_rust(bench, backend) for backend in BACKENDS)
    script = once([sys.executable, bench.suite / "peers" / "store" / "peer_sqlite.py", folder]).document()
    other = {}
    if tiramemsu:
        store = bench.cache / "tiramemsu.redb"
        store.unlink(missing_ok=True)
        other = once([tiramemsu, folder, "redb", store, "load", "read", "commit"]).document()
        store.unlink()
    for name in ("point_rows", "reports_rows", "under_rows", "asof_reports_rows", "refuses"):
        agree(name, redb[name], sqlite[name], script[name])

    def beside(own: float, figure: float | None) -> str:
        return "–" if figure is None else f"{duration(figure / 1e3)} ({figure / own:.1f}×)"

    rows = [
        [
            "File",
            *(f"{figures['file_bytes'] / 1e6:.0f} MB" if figures else "–" for figures in (redb, sqlite, script, other)),
        ]
    ]
    for label, names in ROWS.items():
        own, peers = f"{names.split()[0]}_ms", f"{names.split()[-1]}_ms"
        times = [duration(figures[own] / 1e3) for figures in (redb, sqlite)]
        rows.append([label.strip(), *times, *(beside(redb[own], figures.get(peers)) for figures in (script, other))])
    table("The store", "Work | whilom, redb | whilom, SQLite | SQLite script | Tiramemsu, redb", rows)


def fresh_commits(bench: Bench) -> None:
    """Whole processes, each of which commits 100 jobs."""
    days = itertools.count()

    def commit(store: Path, people: int) -> float:
        day = next(days)
        start = 1_000_000_000_000 - day * 86_400_000
        jobs = (f"job(p{(day * 100 + at) * 7919 % people}, c{at % 20}) at time({start})." for at in range(100))
        return once([bench.whilom, "exec", store, "-e", " ".join(jobs)]).seconds

    def rows() -> Iterator[list[str]]:
        for backend in BACKENDS:
            large = bench.store(bench.workload("memory"), backend)
            unchecked = copy_store(large, "unchecked")
            rules = rules_and_goal(bench.workload("memory"))[0].partition("constraint")[0]
            once([bench.whilom, "define", unchecked, "main", "-e", rules, "--allow-drop"])
            stores = [
                (large, 200_000),
                (unchecked, 200_000),
                (bench.store(bench.workload("memory", 0.1), backend), 20_000),
            ]
            rounds = [[commit(*store) for store in stores] for _ in range(31)]
            checked, *others = map(statistics.median, zip(*rounds, strict=True))
            yield [backend, duration(checked), *(f"{duration(other)} ({checked / other:.2f}×)" for other in others)]

    table("A commit of 100 from a fresh process", "Backend | Checked | Unchecked | Checked, a tenth the size", rows())


def churn(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        for backend in BACKENDS:
            figures = through_rust(bench, backend, "churn")
            for keys in ("one_key", "many_keys"):
                names = ("commit_median", "commit_p99", "commit_worst", "read", "asof_read")
                yield [
                    backend,
                    keys.replace("_", " "),
                    *(duration(figures[f"{keys}_{name}_ms"] / 1e3) for name in names),
                ]

    table(
        "100,000 small commits",
        "Backend | To | Median | 99th percentile | Worst | A read after | As of the past",
        rows(),
    )
