"""Writes the generated workloads: a CSV file for each input relation, and program.dl.

The columns `valid_from` and `valid_to` hold epoch milliseconds, and an empty cell is an open end.
"""

import csv
import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path

import fields
from fields import Row, Tables

HOUR = 3_600_000
DAY = 24 * HOUR
START = 1_577_836_800_000  # 2020-01-01
PROGRAMS = Path(__file__).parent / "programs"


def random_edges(rng: random.Random, nodes: int, edges: int) -> set[tuple[int, int]]:
    return {(rng.randrange(nodes), rng.randrange(nodes)) for _ in range(edges)}


def episodes(rng: random.Random, count: int) -> list[tuple[int, int | str]]:
    """Adjacent intervals that start within five years; the last one is open."""
    starts = sorted(START + day * DAY for day in rng.sample(range(1826), count))
    return list(zip(starts, [*starts[1:], ""]))


def closure_chain(rng: random.Random, scale: float) -> Tables:
    """Thousands of rounds, each with a small delta."""
    names = list(range(int(4000 * scale**0.5)))
    rng.shuffle(names)
    yield "edge", "src,dst", itertools.pairwise(names)


def closure_dense(rng: random.Random, scale: float) -> Tables:
    """Nearly every pair is derived, about ten times each."""
    nodes = int(3000 * scale**0.5)
    yield "edge", "src,dst", random_edges(rng, nodes, 10 * nodes)


def closure_sparse(rng: random.Random, scale: float) -> Tables:
    """A large tree: a dozen ancestors a node, no duplicates."""
    names = list(range(int(600_000 * scale)))
    rng.shuffle(names)
    yield "edge", "src,dst", ((names[i], names[rng.randrange(i)]) for i in range(1, len(names)))


def same_generation(rng: random.Random, scale: float) -> Tables:
    nodes = int(2500 * scale**0.5)
    yield "edge", "src,dst", random_edges(rng, nodes, 3 * nodes)


def dataflow(rng: random.Random, scale: float) -> Tables:
    """Null propagation over a control-flow graph: long, thin and mostly unreached."""
    nodes, block = int(3_000_000 * scale), 150

    def flow() -> Iterator[tuple[int, int]]:
        for at in range(nodes - 1):
            left = block - 1 - at % block
            if left:
                yield at, at + 1
            if left > 2 and rng.random() < 0.1:
                yield at, at + rng.randint(2, left)
            if not left and rng.random() < 0.4:
                yield at, rng.randrange(nodes)

    yield "flow", "src,dst", flow()
    yield "null_at", "value,site", ((at, at) for at in rng.sample(range(nodes), nodes // 75))


def aliasing(rng: random.Random, scale: float) -> Tables:
    """Pointer aliasing in modules of uneven size; the rules are not hand-optimised."""
    assign: set[tuple[int, int]] = set()
    deref: set[tuple[int, int]] = set()
    base = 0
    while base < 12_000 * scale:
        size = rng.choice([20, 20, 40, 40, 80, 160, 400])
        for edges, share in ((assign, 0.85), (deref, 0.3)):
            edges |= {(base + a, base + b) for a, b in random_edges(rng, size, int(size * share))}
        base += size
    yield "assign", "dst,src", assign
    yield "deref", "pointer,target", deref


def triangles_skewed(rng: random.Random, scale: float) -> Tables:
    """A hub on a path: every order of binary joins is quadratic."""
    spokes = range(1, int(1_000_000 * scale) + 1)
    yield "edge", "src,dst", (e for n in spokes for e in ((0, n), (n, 0), (n, n + 1)))


def triangles_social(rng: random.Random, scale: float) -> Tables:
    """Preferential attachment with triadic closure, edges in both directions."""
    ends, friends = [0, 1], {0: [1], 1: [0]}
    for node in range(2, int(100_000 * scale)):
        picked = {rng.choice(ends) for _ in range(5)}
        picked |= {rng.choice(friends[p]) for p in sorted(picked)}
        friends[node] = sorted(picked)
        for other in friends[node]:
            friends[other].append(node)
            ends += [node, other]
    yield "edge", "src,dst", ((a, b) for a, others in friends.items() for b in others)


def contagion(rng: random.Random, scale: float) -> Tables:
    """Recursion through a metric operator over timed contacts."""
    people = max(50, int(50_000 * scale))

    def contact() -> Row:
        at = START + rng.randrange(180 * 24) * HOUR
        return f"p{rng.randrange(people)}", f"p{rng.randrange(people)}", at, at + HOUR

    yield "contact", "source,target,valid_from,valid_to", [contact() for _ in range(20 * people)]
    seeds = range(max(5, people // 100))
    yield "tested_positive", "person,valid_from,valid_to", ((f"p{p}", START, START + DAY) for p in seeds)


def org_history(rng: random.Random, scale: float) -> Tables:
    """Closure, negation and an aggregate over five years of reorganisations."""
    people = int(20_000 * scale)
    yield (
        "manager",
        "person,boss,valid_from,valid_to",
        [(f"p{p}", f"p{rng.randint(p // 12, p // 6)}", *span) for p in range(1, people) for span in episodes(rng, 3)],
    )
    leaves = ((rng.randrange(people), START + rng.randrange(1826) * DAY) for _ in range(2 * people))
    yield "on_leave", "person,valid_from,valid_to", ((f"p{p}", at, at + 21 * DAY) for p, at in leaves)


def sensors(rng: random.Random, scale: float) -> Tables:
    """Few tuples, each with many intervals, under metric operators."""
    stations = max(2, int(200 * scale))

    def readings() -> Iterator[Row]:
        for station in range(stations):
            level = 20.0
            for hour in range(5000):
                level += rng.gauss(0, 2) + (20 - level) * 0.05
                yield f"s{station}", round(level), START + hour * HOUR, START + (hour + 1) * HOUR

    yield "reading", "station,celsius,valid_from,valid_to", readings()
    yield "located", "station,region", ((f"s{s}", f"r{s // 10}") for s in range(stations))


def memory(rng: random.Random, scale: float) -> Tables:
    """An agent's store of a million statements, for commit, goal and as-of timings."""
    people, companies = int(200_000 * scale), max(1, int(2000 * scale))
    yield "company", "id,city", [(f"c{c}", f"city{rng.randrange(50)}") for c in range(companies)]
    yield "email", "person,address", ((f"p{p}", f"user{p}@example.org") for p in range(people))
    yield "manager", "person,boss", [(f"p{p}", f"p{rng.randint(p // 12, p // 6)}") for p in range(1, people)]
    yield (
        "job",
        "person,company,valid_from,valid_to",
        ((f"p{p}", f"c{rng.randrange(companies)}", *span) for p in range(people) for span in episodes(rng, 3)),
    )


def closure_cycles(rng: random.Random, scale: float) -> Tables:
    """Nearly every node reaches every other, so that one edge seldom matters."""
    nodes = int(1000 * scale**0.5)
    yield "edge", "src,dst", random_edges(rng, nodes, 4 * nodes)


def grouped_sum(rng: random.Random, scale: float) -> Tables:
    shops = 10
    yield "shop", "id", ((shop,) for shop in range(shops))
    sales = range(int(300_000 * scale))
    yield "sale", "id,shop,amount", ((sale, rng.randrange(shops), rng.randint(1, 1000)) for sale in sales)


# Each workload's data, and the name of its program.
Workloads = dict[str, tuple[Callable[[random.Random, float], Tables], str]]
TIMELESS: Workloads = {
    "closure-chain": (closure_chain, "closure"),
    "closure-dense": (closure_dense, "closure"),
    "closure-sparse": (closure_sparse, "closure"),
    "same-generation": (same_generation, "same-generation"),
    "dataflow": (dataflow, "dataflow"),
    "aliasing": (aliasing, "aliasing"),
    "triangles-skewed": (triangles_skewed, "triangles"),
    "triangles-social": (triangles_social, "triangles"),
}
TEMPORAL: Workloads = {
    "contagion": (contagion, "contagion"),
    "org-history": (org_history, "org-history"),
    "sensors": (sensors, "sensors"),
}
FIELDS: Workloads = {name: (tables, name) for name, tables in fields.FIELDS.items()}
STORED: Workloads = {
    "memory": (memory, "memory"),
    "closure-cycles": (closure_cycles, "closure"),
    "grouped-sum": (grouped_sum, "grouped-sum"),
}
ALL = TIMELESS | TEMPORAL | FIELDS | STORED


def write(name: str, folder: Path, seed: int, scale: float) -> None:
    """`scale` multiplies the size of the result."""
    tables, program = ALL[name]
    for relation, header, rows in tables(random.Random(seed), scale):
        with open(folder / f"{relation}.csv", "w", newline="") as file:
            file.write(f"{header}\n")
            csv.writer(file, lineterminator="\n").writerows(rows)
    text = fields.many_rules_program() if name == "many-rules" else (PROGRAMS / f"{program}.dl").read_text()
    (folder / "program.dl").write_text(text)
