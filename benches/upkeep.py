"""Keeping beliefs under single inserts and deletes, in a store in memory and beside differential dataflow."""

import random
import re
import shutil
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import real
from harness import CORES, Bench, Command, Failed, Timing, agree, attempt, duration, rules_and_goal, table
from peers import rust

UPDATES = 200


@dataclass
class Work:
    data: str
    scale: float
    program: str
    changed: str
    kept: list[str]


# Differential dataflow keeps every relation of a recursion, so whilom is told to as well.
WORK = {
    "tree": Work("closure-sparse", 1 / 6, "closure", "edge", ["path"]),
    "cycles": Work("closure-cycles", 1.0, "closure", "edge", ["path"]),
    "sum": Work("grouped-sum", 1.0, "grouped-sum", "sale", ["total"]),
    "galen": Work("galen", 1.0, "galen", "told", ["start", "isa", "link"]),
}


def write_updates(work: Work, source: Path, seed: int, folder: Path) -> None:
    """Inserts and deletes take turns. The rows to insert are drawn from the data, and left out of its file."""
    for file in source.glob("*.csv"):
        shutil.copy(file, folder)
    file = folder / f"{work.changed}.csv"
    header, *lines = dict.fromkeys(file.read_text().splitlines())
    drawn = random.Random(seed).sample(lines, UPDATES)
    later = set(drawn[::2])
    file.write_text("".join(f"{line}\n" for line in [header, *lines] if line not in later))
    updates = (f"{'+' if line in later else '-'},{work.changed},{line}\n" for line in drawn)
    (folder / "updates.txt").write_text("".join(updates))
    rules, goal = rules_and_goal(source)
    (folder / "program.dl").write_text(rules + "".join(f"materialize {name}.\n" for name in work.kept) + f"?- {goal}\n")


class Figures:
    """What one run of `upkeep.rs` or of its peer printed."""

    def __init__(self, run: Timing) -> None:
        printed = run.document()
        self.load, *times = (step[0] / 1e3 for step in printed["steps"])
        self.inserts_and_deletes = times[::2], times[1::2]
        self.megabytes = int(re.findall(r"VmHWM:\s*(\d+)", printed["status"])[0]) / 1024
        self.beliefs = printed["steps"][0][1]
        self.answers = [step[1:] for step in printed["steps"]], printed["checksum"]

    def cells(self) -> list[str]:
        times = (summary(times) for times in self.inserts_and_deletes for summary in (statistics.median, max))
        return [f"{self.beliefs:,}", *map(duration, [self.load, *times]), f"{self.megabytes:,.0f} MB"]


def beside_differential(bench: Bench, updates: int) -> None:
    peer = rust.build(bench, "differential")["differential"] if "differential" in bench.peers else None
    sources = {
        name: bench.workload(WORK[name].data, WORK[name].scale) for name in bench.chosen(WORK) if name != "galen"
    }
    if bench.wants("galen") and (galen := real.sources(bench).get("galen")):
        sources["galen"] = real.unpacked(bench, galen)
    program = bench.program("upkeep")

    def rows() -> Iterator[list[str]]:
        for name, source in sources.items():
            folder = bench.folder(f"upkeep-{name}", partial(write_updates, WORK[name], source, bench.seed))
            commands: dict[str, Command] = {"whilom": [program]}
            for workers in sorted({1, CORES}) if peer else []:
                commands[f"differential, {workers}"] = [peer, WORK[name].program, workers]
            answers = []
            for engine, command in commands.items():
                run = attempt([*command, folder, updates], bench.limit)
                if isinstance(run, Failed):
                    yield [name, engine, str(run), *[""] * 6]
                    continue
                figures = Figures(run)
                answers.append(figures.answers)
                agree(name, *answers)
                yield [name, engine, *figures.cells()]

    headings = "Work | Engine, workers | Beliefs | Load | Insert, median | Worst | Delete, median | Worst | Memory"
    table("Keeping beliefs", headings, rows())
