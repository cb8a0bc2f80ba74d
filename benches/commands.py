"""Each command as a whole process, on small and large inputs, and beside another build of whilom if one is given."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import real
from harness import Bench, Command, Failed, Timing, attempt, counting, once, ratio, rules_and_goal, table
from workloads import FIELDS, TEMPORAL, TIMELESS

STAFF = "relation staff(id, name, team, pay) key(id)."
TEN_MILLION = "?- between(1, 1000, A), between(1, 10000, B)."
CHAIN = "start(0). edge(X, X + 1) :- between(0, 99999, X). path(X, Y) :- edge(X, Y). path(X, Z) :- {}. ?- start(S), {}."


def write_facts(folder: Path) -> None:
    facts = (f"job(p{at}, c{at % 2000}) from 2020-01-{at % 28 + 1:02}.\n" for at in range(1_000_000))
    (folder / "program.dl").write_text("".join(facts) + "?- job(P, C).\n")


def write_snapshots(size: int, folder: Path) -> None:
    """Two extracts of `STAFF`, each in its own order, that differ in one row of a hundred."""
    numbers = random.Random(1)
    rows = [(at, numbers.randrange(10**9), numbers.randrange(10**6)) for at in range(size)]
    for name, rise in (("first", 0), ("second", 1)):
        numbers.shuffle(rows)
        lines = (f"{at},n{who},d{at % 200},{(cents + rise * (at % 100 == 0)) / 100}\n" for at, who, cents in rows)
        (folder / f"{name}.csv").write_text("id,name,team,pay\n" + "".join(lines))


@dataclass
class Case:
    """Cases come from a generator, which makes the stores that each needs just before it."""

    label: str
    arguments: Command
    runs: int = 1


def time_cases(title: str, cases: Callable[[Bench], Iterator[Case]], sides: list[Bench]) -> None:
    """Each case's median. Two builds take turns, each on stores of its own."""

    def median(runs: tuple[Timing | Failed, ...]) -> Timing | Failed:
        timings = sorted((run for run in runs if isinstance(run, Timing)), key=lambda timing: timing.seconds)
        return next((run for run in runs if isinstance(run, Failed)), None) or timings[len(timings) // 2]

    def rows() -> Iterator[list[object]]:
        for twins in zip(*map(cases, sides)):
            commands = [[side.whilom, *case.arguments] for side, case in zip(sides, twins)]
            runs = [[attempt(command, sides[0].limit, False) for command in commands] for _ in range(twins[0].runs)]
            own, *others = map(median, zip(*runs))
            row: list[object] = [twins[0].label, own]
            for other in others:
                row += [other, ratio(own, other)]
            yield row

    table(title, "Command | Time" + " | The other | Times as long" * (len(sides) - 1), rows())


def programs(bench: Bench) -> Iterator[Case]:
    for name in bench.chosen(TIMELESS | TEMPORAL | FIELDS):
        yield Case(name, counting(bench.workload(name)), bench.runs)
    for name, folder in (real.folders(bench) if bench.real else {}).items():
        yield Case(name, counting(folder), bench.runs)


def scripts(bench: Bench) -> Iterator[Case]:
    yield Case("`run`, a tiny script", ["run", "-e", "p(1). ?- p(X)."], 51)
    facts = bench.folder("facts", write_facts) / "program.dl"
    yield Case("`run`, a script of a million facts", ["run", facts, "--count"], bench.runs)
    rules = "".join(f"r{at + 1}(X) :- r{at}(X), X > 0.\n" for at in range(5000))
    (bench.scratch / "rules.dl").write_text(f"r0(1). {rules} ?- r5000(X).")
    yield Case("`run`, a script of 5,000 rules", ["run", bench.scratch / "rules.dl"], bench.runs)
    for format in ("table", "json", "jsonl", "csv"):
        command = ["run", "-e", TEN_MILLION, "--format", format]
        yield Case(f"`run`, writing ten million rows as {format}", command, bench.runs)
    for side, body in (("left", "path(X, Y), edge(Y, Z)"), ("right", "edge(X, Y), path(Y, Z)")):
        command = ["run", "-e", CHAIN.format(body, "path(S, E)"), "--count"]
        yield Case(f"`run`, a chain of 100,000 from a bound start, {side}-recursive", command, bench.runs)
    folder = bench.workload("closure-sparse")
    yield Case("`closure-sparse` from CSV", counting(folder), bench.runs)
    store = bench.store(folder, "redb")
    yield Case("the same from a store", ["query", store, rules_and_goal(folder)[1], "--count"], bench.runs)


def reads(bench: Bench) -> Iterator[Case]:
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
        yield Case(f"`{' '.join([verb, *rest])}` on `memory`", [verb, store, *rest], 11)


def copies(bench: Bench) -> Iterator[Case]:
    for backend in ("redb", "sqlite"):
        store = bench.store(bench.workload("memory"), backend)
        dump, copy = store.with_name(f"{store.name}.jsonl"), store.with_name(f"{store.name}.copy")
        for label, command, runs in (
            ("dump", [store, dump, "--overwrite"], bench.runs),
            ("restore", [copy, dump, "--overwrite", "--backend", backend], 1),
            ("backup", [store, copy, "--overwrite"], bench.runs),
            ("verify", [store], 1),
            ("erase --value", [copy, "--value", '"p123"'], 1),
            ("erase --value --yes", [copy, "--value", '"p123"', "--yes"], 1),
        ):
            yield Case(f"`{label}` on `memory`, {backend}", [label.split()[0], *command], runs)


def snapshots(bench: Bench) -> Iterator[Case]:
    folder = bench.folder("snapshots-1000000", partial(write_snapshots, 1_000_000))
    store = bench.fresh("staff.whilom")
    once([bench.whilom, "exec", store, "-e", STAFF])
    for name, time, label in (("first", "2020-01-01", "a million rows"), ("second", "2021-01-01", "1% changed")):
        command = ["import", store, folder / f"{name}.csv", "--relation", "staff", "--snapshot-at", time]
        yield Case(f"`import --snapshot-at`, {label}", command)


def each(bench: Bench) -> Iterator[Case]:
    for group in (scripts, reads, copies, snapshots):
        if bench.wants(group.__name__):
            yield from group(bench)
