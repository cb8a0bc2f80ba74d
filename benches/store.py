"""A million statements in a store, beside hand-written SQLite and Tiramemsu."""

import itertools
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Bench, agree, copy_store, duration, once, rules_and_goal, table
from peers import rust

BACKENDS = ("redb", "sqlite")
# The name of whilom's figure, then that of the peers' figure if it differs.
ROWS = {
    "Import": "load",
    "Open, and the first goal": "open_first",
    "`job(p123, C)`": "point",
    "the same, another person each time": "point_spread",
    "the same, prepared": "prepared_point point",
    "the same, as of the past": "asof_point",
    "the same, prepared, another person each time": "point_prepared_spread point_spread",
    "the same, as of the past, another person each time": "asof_point_spread point_spread",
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
    return once([bench.program("store"), bench.workload("memory"), *arguments]).document()


def beside_peers(bench: Bench) -> None:
    folder = bench.workload("memory")
    redb, sqlite = (through_rust(bench, backend) for backend in BACKENDS)
    script = once([sys.executable, "-m", "peers.sqlite", folder]).document()
    other = {}
    if "tiramemsu" in bench.peers:
        other = once([rust.build(bench, "tiramemsu")["tiramemsu"], folder, bench.fresh("tiramemsu.redb")]).document()
    for name in ("point_rows", "reports_rows", "under_rows", "asof_reports_rows", "refuses"):
        agree(name, *(figures[name] for figures in (redb, sqlite, script, other) if name in figures))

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


def beside_other(bench: Bench, other: Bench) -> None:
    """The same work by two builds, which take turns."""

    def rows() -> Iterator[list[str]]:
        for backend in bench.chosen(BACKENDS):
            runs = [[through_rust(side, backend) for side in (bench, other)] for _ in range(bench.runs)]
            for name in (name for name in runs[0][0] if name.endswith("_ms") and name in runs[0][1]):
                own, beside = (min(figures[name] for figures in side) / 1e3 for side in zip(*runs))
                yield [name.removesuffix("_ms"), backend, duration(own), duration(beside), f"{own / beside:.2f}×"]

    table("The store, beside another build", "Work | Backend | Time | The other | Times as long", rows())


def fresh_commits(bench: Bench) -> None:
    """Whole processes, taking turns, each of which makes one commit."""
    serials = itertools.count()

    def jobs(people: int) -> str:
        day = next(serials)
        start = 1_000_000_000_000 - day * 86_400_000
        return " ".join(f"job(p{(day * 100 + at) * 7919 % people}, c{at % 20}) at time({start})." for at in range(100))

    def hires(people: int) -> str:
        return " ".join(f"manager(new{at}, p{at * 7919 % people})." for at in itertools.islice(serials, 50))

    def variant(store: Path, name: str, program: str) -> Path:
        copy = copy_store(store, name)
        once([bench.whilom, "define", copy, "main", "-e", program, "--allow-drop"])
        return copy

    def rows() -> Iterator[list[str]]:
        rules = rules_and_goal(bench.workload("memory"))[0].partition("constraint")[0]
        for backend in BACKENDS:
            checked, small = (bench.store(bench.workload("memory", scale), backend) for scale in (1.0, 0.1))
            unchecked, kept = (
                variant(checked, "unchecked", rules),
                variant(checked, "kept", rules + "materialize reports."),
            )
            for label, script, store, other, people in (
                ("100 jobs: checked, against unchecked", jobs, checked, unchecked, 200_000),
                ("100 jobs, checked: against a store a tenth the size", jobs, checked, small, 20_000),
                ("50 people: with `reports` materialized, against unchecked", hires, kept, unchecked, 200_000),
            ):
                turns = [(store, 200_000), (other, people)] * 41
                times = [once([bench.whilom, "exec", path, "-e", script(size)]).seconds for path, size in turns]
                own, beside = statistics.median(times[::2]), statistics.median(times[1::2])
                yield [label, backend, duration(own), duration(beside), f"{own / beside:.2f}×"]

    table("Commits from a fresh process", "Commit | Backend | Time | The other | Ratio", rows())


def churn(bench: Bench) -> None:
    strides = {"one key": 0, "many keys": 7919}
    runs = {(backend, keys): through_rust(bench, backend, strides[keys]) for backend in BACKENDS for keys in strides}
    names = ("commit_median", "commit_p99", "commit_worst", "read", "asof_read")
    table(
        "100,000 small commits",
        "Backend | To | Median | 99th percentile | Worst | A read after | As of the past",
        ([*run, *(duration(figures[f"{name}_ms"] / 1e3) for name in names)] for run, figures in runs.items()),
    )

    def cells(command: str, keys: str) -> list[str]:
        rows, times = zip(*(runs[backend, keys]["follow"][command] for backend in BACKENDS))
        agree(command, *rows)
        return [f"{rows[0]:,}", *(duration(time / 1e3) for time in times)]

    table(
        "Reading across those commits",
        "Command | Rows, one key | redb | SQLite | Rows, many keys | redb | SQLite",
        (
            [f"`{command}`", *(cell for keys in strides for cell in cells(command, keys))]
            for command in runs["redb", "one key"]["follow"]
        ),
    )
