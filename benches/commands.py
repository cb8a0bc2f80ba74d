"""Each command as a whole process, on small and large inputs."""

import random
import statistics
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Command, duration, once, rules_and_goal, table

TEN_MILLION = "?- between(1, 1000, A), between(1, 10000, B)."
CHAIN = "start(0). edge(X, X + 1) :- between(0, 99999, X). path(X, Y) :- edge(X, Y). path(X, Z) :- {}. ?- start(S), {}."


def write_facts(folder: Path) -> None:
    facts = (f"job(p{at}, c{at % 2000}) from 2020-01-{at % 28 + 1:02}.\n" for at in range(1_000_000))
    (folder / "program.dl").write_text("".join(facts) + "?- job(P, C).\n")


def write_snapshots(folder: Path) -> None:
    """Two extracts of a million rows, each in its own order, that differ in one row of a hundred."""
    numbers = random.Random(1)
    rows = [(at, numbers.randrange(10**9), numbers.randrange(10**6)) for at in range(1_000_000)]
    for name, rise in (("first", 0), ("second", 1)):
        numbers.shuffle(rows)
        lines = (f"{at},n{who},d{at % 200},{(cents + rise * (at % 100 == 0)) / 100}\n" for at, who, cents in rows)
        (folder / f"{name}.csv").write_text("id,name,team,pay\n" + "".join(lines))


def each(bench: Bench) -> None:
    def row(label: str, command: Command, runs: int = bench.runs) -> list[str]:
        timings = [once([bench.whilom, *command], keep_output=False) for _ in range(runs)]
        return [label, duration(statistics.median(timing.seconds for timing in timings))]

    def upkeep(store: Path, backend: str) -> Iterator[list[str]]:
        dump, copy = store.with_name(f"{store.name}.jsonl"), store.with_name(f"{store.name}.copy")
        for label, command, runs in (
            ("dump", [store, dump, "--overwrite"], bench.runs),
            ("restore", [copy, dump, "--overwrite", "--backend", backend], 1),
            ("backup", [store, copy, "--overwrite"], bench.runs),
            ("verify", [store], 1),
            ("erase --value", [copy, "--value", '"p123"'], 1),
            ("erase --value --yes", [copy, "--value", '"p123"', "--yes"], 1),
        ):
            yield row(f"`{label}` on `memory`, {backend}", [label.split()[0], *command], runs)
        dump.unlink()

    def snapshots() -> Iterator[list[str]]:
        folder = bench.folder("snapshots", write_snapshots)
        store = folder / "staff.whilom"
        store.unlink(missing_ok=True)
        once([bench.whilom, "exec", store, "-e", "relation staff(id, name, team, pay) key(id)."])
        for name, time, label in (("first", "2020-01-01", "a million rows"), ("second", "2021-01-01", "1% changed")):
            command: Command = ["import", store, folder / f"{name}.csv", "--relation", "staff", "--snapshot-at", time]
            yield row(f"`import --snapshot-at`, {label}", command, 1)

    def rows() -> Iterator[list[str]]:
        yield row("`run`, a tiny script", ["run", "-e", "p(1). ?- p(X)."], 51)
        yield row(
            "`run`, a script of a million facts", ["run", bench.folder("facts", write_facts) / "program.dl", "--count"]
        )
        for format in ("table", "json", "jsonl", "csv"):
            yield row(f"`run`, writing ten million rows as {format}", ["run", "-e", TEN_MILLION, "--format", format])
        for side, body in (("left", "path(X, Y), edge(Y, Z)"), ("right", "edge(X, Y), path(Y, Z)")):
            script = CHAIN.format(body, "path(S, E)")
            yield row(
                f"`run`, a chain of 100,000 from a bound start, {side}-recursive", ["run", "-e", script, "--count"]
            )
        folder = bench.workload("closure-sparse")
        yield row("`closure-sparse` from CSV", ["run", folder / "program.dl", "--facts", folder, "--count"])
        yield row("the same from a store", ["query", bench.store(folder, "redb"), rules_and_goal(folder)[1], "--count"])
        store = bench.store(bench.workload("memory"), "redb")
        for boss in range(10):
            once([bench.whilom, "exec", store, "-e", f"retract manager(p123, _). manager(p123, p{boss})."])
        for verb, *rest in (
            ["query", "job(p123, C)"],
            ["query", "staff(c7, N)"],
            ["why", "reports(p123456, p0)"],
            ["diff", "reports(P, B)", "--since", "2"],
            ["history", "reports(p123, B)"],
            ["check"],
            ["schema"],
            ["log"],
        ):
            yield row(f"`{' '.join([verb, *rest])}` on `memory`", [verb, store, *rest], 11)
        for backend in ("redb", "sqlite"):
            yield from upkeep(bench.store(bench.workload("memory"), backend), backend)
        yield from snapshots()

    table("Commands", "Command | Time", rows())
