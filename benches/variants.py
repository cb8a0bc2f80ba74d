"""The timeless workloads again, with other keys, other wordings, one more column, or time on every edge."""

import random
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Failed, agree, attempt, counting, duration, table
from workloads import DAY, START, TIMELESS

ATOM = re.compile(r"\w+\([^)]*\)|\w+ != \w+")


def rewrite(source: Path, target: Path, heading: str, row: Callable[[str], str], rules: Callable[[str], str]) -> None:
    for file in source.glob("*.csv"):
        header, *lines = file.read_text().splitlines()
        (target / file.name).write_text("\n".join([header + heading, *map(row, lines), ""]))
    (target / "program.dl").write_text(rules((source / "program.dl").read_text()))


def each_key(spell: Callable[[int], object]) -> Callable[[str], str]:
    return lambda line: ",".join(str(spell(int(cell))) for cell in line.split(","))


def reversed_bodies(program: str) -> str:
    return re.sub(r":- (.*)\.", lambda body: ":- " + ", ".join(ATOM.findall(body[1])[::-1]) + ".", program)


def with_tenant(program: str) -> str:
    return re.sub(r"(\w+\([^)]*)\)", r"\1, Tenant)", program)


def with_interval(rng: random.Random) -> Callable[[str], str]:
    """All share a middle year, so the tuples stay those of the plain workload."""
    return lambda line: f"{line},{START + rng.randrange(365) * DAY},{START + rng.randrange(730, 1095) * DAY}"


def recursing(body: str) -> Callable[[str], str]:
    return lambda program: program.replace("path(X, Y), edge(Y, Z)", body)


VARIANTS: dict[str, tuple[str, Callable[[], Callable[[str], str]], Callable[[str], str]]] = {
    "strings": ("", lambda: each_key(lambda key: f"node-{key:x}"), str),
    "sparse": ("", lambda: each_key(lambda key: key * 0x9E37_79B9_7F4A_7C15 % 2**63), str),
    "reversed": ("", lambda: str, reversed_bodies),
    "column": (",tenant", lambda: lambda line: f"{line},7", with_tenant),
    "intervals": (",valid_from,valid_to", lambda: with_interval(random.Random(1)), str),
    "right": ("", lambda: str, recursing("edge(X, Y), path(Y, Z)")),
    "both": ("", lambda: str, recursing("path(X, Y), path(Y, Z)")),
}


def applies(variant: str, workload: str) -> bool:
    return variant not in ("right", "both") or workload.startswith("closure")


def write_variant(variant: str, source: Path, target: Path) -> None:
    heading, row, rules = VARIANTS[variant]
    rewrite(source, target, heading, row(), rules)


def beside_plain(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        for name in bench.chosen(TIMELESS):
            plain = bench.count(bench.workload(name))
            row = [name, duration(plain.seconds)]
            for variant in VARIANTS:
                if not applies(variant, name):
                    row.append("")
                    continue
                folder = bench.folder(f"{name}-{variant}", partial(write_variant, variant, bench.workload(name)))
                timing = attempt([bench.whilom, *counting(folder)], bench.limit)
                if isinstance(timing, Failed):
                    row.append(str(timing))
                    continue
                timing = bench.count(folder) if timing.seconds < 1 else timing
                agree(folder.name, plain.document()["tuples"], timing.document()["tuples"])
                row.append(f"{timing.seconds / plain.seconds:.1f}×")
            yield row

    table("Variants, as multiples of the plain workload's time", " | ".join(["Workload", "Plain", *VARIANTS]), rows())
