"""Whole programs from files, beside other engines: the timeless workloads, those from other fields, and real ones."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import real
from harness import Bench, Command, Failed, Timing, agree, attempt, counting, duration, table
from peers import engines
from peers.program import Program
from workloads import FIELDS, TIMELESS


def run(command: Command, limit: float) -> Timing | Failed:
    """A peer that Python hosts times itself, to leave out the interpreter's start."""
    timing = attempt(command, limit)
    if isinstance(timing, Timing) and '"seconds"' in timing.output:
        timing.seconds = timing.document()["seconds"]
    return timing


def compare(bench: Bench, commands: dict[str, Command]) -> dict[str, Timing | Failed]:
    """Each engine's best run. They take turns, and a peer that takes twice as long as another runs only once."""
    best = {name: run(command, bench.limit) for name, command in commands.items()}
    for _ in range(bench.runs - 1):
        finished = {name: timing for name, timing in best.items() if isinstance(timing, Timing)}
        lead = min((timing.seconds for name, timing in finished.items() if "whilom" not in name), default=0)
        for name, known in finished.items():
            again = run(commands[name], bench.limit) if "whilom" in name or known.seconds < 2 * lead else None
            if isinstance(again, Timing) and again.seconds < known.seconds:
                best[name] = again
    return best


def beside_peers(bench: Bench, title: str, folders: dict[str, Path]) -> dict[str, Timing]:
    """Prints the table, draws its chart, and returns whilom's runs."""
    programs = {name: Program.read(name, folder) for name, folder in folders.items()}
    peers = engines.commands(bench, list(programs.values()))
    own = {"whilom": "program.dl", "whilom, by hand": "by-hand.dl"}
    columns: dict[str, engines.Commands] = {
        column: {name: [bench.whilom, *counting(at, file)] for name, at in folders.items() if (at / file).exists()}
        for column, file in own.items()
    }
    engine_commands = {engine: commands for engine, commands in (columns | peers).items() if commands}
    ratios: dict[str, float] = {}
    runs: dict[str, Timing] = {}

    def rows() -> Iterator[list[object]]:
        for name in folders:
            results = compare(bench, {e: commands[name] for e, commands in engine_commands.items() if name in commands})
            finished = {engine: timing for engine, timing in results.items() if isinstance(timing, Timing)}
            sizes = [engines.size(timing.output, programs[name]) for timing in finished.values()]
            agree(name, *sizes)
            agree(name, *(run.document()["intervals"] for run in finished.values() if '"intervals"' in run.output))
            others = [timing.seconds for engine, timing in finished.items() if engine in peers]
            if "whilom" in finished:
                runs[name] = finished["whilom"]
            if others and name in runs:
                ratios[name] = min(others) / runs[name].seconds
            cells = (results.get(engine, "") for engine in engine_commands)
            yield [name, f"{sizes[0]:,}" if sizes else "", *cells, f"{ratios[name]:.2f}×" if name in ratios else ""]
        if ratios:
            mean = statistics.geometric_mean(ratios.values())
            yield ["geometric mean", "", *[""] * len(engine_commands), f"{mean:.2f}×"]

    if folders:
        table(title, " | ".join(["Program", "Tuples", *engine_commands, "Ahead of the fastest by"]), rows())
    if ratios:
        chart = bench.cache / f"{title.split()[0].lower()}.svg"
        draw(ratios, chart)
        print(f"\nThe chart is {chart}.")
    return runs


def timeless(bench: Bench) -> None:
    beside_peers(bench, "Timeless workloads", {name: bench.workload(name) for name in bench.chosen(TIMELESS)})


def fields(bench: Bench) -> None:
    beside_peers(bench, "Programs from other fields", {name: bench.workload(name) for name in bench.chosen(FIELDS)})


def real_programs(bench: Bench) -> None:
    beside_peers(bench, "Real programs", real.folders(bench))


def draw(ratios: dict[str, float], file: Path) -> None:
    unit, height = 400 / max(ratios.values()), 26 * len(ratios) + 44
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{height}" font-family="sans-serif" font-size="13">',
        f'<rect width="620" height="{height}" fill="white"/>',
        '<text x="10" y="20" font-weight="bold">Times faster than the fastest peer (dashed: the peer)</text>',
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        top = 34 + 26 * row
        parts.append(f'<text x="130" y="{top + 14}" text-anchor="end">{name}</text>')
        parts.append(f'<rect x="140" y="{top}" width="{ratio * unit:.0f}" height="19" fill="#4a7fb5"/>')
        parts.append(f'<text x="{146 + ratio * unit:.0f}" y="{top + 14}">{ratio:.1f}×</text>')
    parts.append(f'<path d="M{140 + unit:.0f} 30V{height - 10}" stroke="black" stroke-dasharray="3"/></svg>\n')
    file.write_text("\n".join(parts))


def growth(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        for name in bench.chosen(TIMELESS):
            small, large = (bench.count(bench.workload(name, scale)) for scale in (1.0, 10.0))
            tuples = large.document()["tuples"] / small.document()["tuples"]
            ratios = (tuples, large.seconds / small.seconds, large.megabytes / small.megabytes)
            yield [name, duration(large.seconds), *(f"{ratio:.1f}×" for ratio in ratios)]

    table(
        "Timeless workloads at ten times the scale", "Workload | Time | Tuples grow | Time grows | Memory grows", rows()
    )
