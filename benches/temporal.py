"""The three temporal workloads: beside DuckDB, from both kinds of store, and as they grow."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from evaluation import beside_peers
from harness import Bench, Timing, agree, duration, rules_and_goal, table
from workloads import HOUR, START, TEMPORAL

ONE_TUPLE = """
quiet(S) :- always_past[0, 1h] on(S), not past[0, 1h] alarm(S).
held(S) :- on(S) since alarm(S).
busy(S, N) :- ever on(S), N = count : { quiet(S) ; held(S) }.
?- busy(S, N).
"""


def counts(timing: Timing) -> tuple[int, int]:
    return timing.document()["tuples"], timing.document()["intervals"]


def beside_duckdb(bench: Bench) -> None:
    folders = {name: bench.workload(name) for name in bench.chosen(TEMPORAL)}
    runs = beside_peers(bench, "Temporal workloads", folders)

    def rows() -> Iterator[list[str]]:
        for name, own in runs.items():
            options = [rules_and_goal(folders[name])[1], "--ever", "--count", "--format", "json"]
            stores = (bench.store(folders[name], backend) for backend in ("redb", "sqlite"))
            timings = [own, *(bench.best([bench.whilom, "query", store, *options]) for store in stores)]
            agree(name, *map(counts, timings))
            yield [name, "{:,} / {:,}".format(*counts(own)), *(duration(timing.seconds) for timing in timings)]

    table("The same from a store", "Workload | Tuples / intervals | `run` | From redb | From SQLite", rows())


def write_one_tuple(intervals: int, folder: Path) -> None:
    for name, count, period, length in (("on", intervals, 5, 3), ("alarm", intervals // 3, 13, 1)):
        starts = (START + at * 7919 % count * period * HOUR for at in range(count))
        lines = (f"s,{start},{start + length * HOUR}\n" for start in starts)
        (folder / f"{name}.csv").write_text("sensor,valid_from,valid_to\n" + "".join(lines))
    (folder / "program.dl").write_text(ONE_TUPLE)


def growth(bench: Bench) -> None:
    def row(name: str, folders: list[Path]) -> list[str]:
        small, large = map(bench.count, folders)
        ratios = (counts(large)[1] / counts(small)[1], large.seconds / small.seconds, large.megabytes / small.megabytes)
        return [name, duration(small.seconds), duration(large.seconds), *(f"{ratio:.1f}×" for ratio in ratios)]

    def rows() -> Iterator[list[str]]:
        for name in bench.chosen(TEMPORAL):
            for scales in ((0.1, 1.0), (1.0, 10.0)):
                yield row(f"{name}, scale {scales[0]:g} to {scales[1]:g}", [bench.workload(name, s) for s in scales])
        folders = [bench.folder(f"one-tuple-{n}", partial(write_one_tuple, n)) for n in (200_000, 2_000_000)]
        yield row("one tuple, 200,000 to 2,000,000 intervals", folders)

    table(
        "Temporal workloads at ten times the size",
        "Input | Small | Large | Intervals grow | Time grows | Memory grows",
        rows(),
    )
