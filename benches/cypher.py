"""Times Cypher queries beside Ladybug, and beside the same goals in Datalog, each on a store that is already open."""

import csv
import importlib
import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness import Bench, agree, duration, is_importable, once, table

# The seconds that a query took, its number of rows, and its first value.
Result = tuple[float, int, object]
Params = dict[str, int]


@dataclass
class Case:
    """Ladybug has a table of nodes, and matches walks unless it is asked for shortest paths."""

    name: str
    cypher: str
    datalog: str
    ladybug: str
    # How many pairs of nodes it is asked about, as `$a` and `$b`.
    pairs: int


TWO_HOPS = "MATCH (a)-[:edge]->(b)-[:edge]->(c) WHERE"
TRIANGLE = "MATCH (a)-[:edge]->(b)-[:edge]->(c)-[:edge]->(a)"
DISTANCE = "d($a, min(0)). d(Y, min(D + 1)) :- d(X, D), edge(X, Y). ?- d($b, D)."
REACH = "r(X, Y) :- edge(X, Y). r(X, Z) :- r(X, Y), edge(Y, Z)."
SHORTEST = "MATCH p = (a)-[e:edge* SHORTEST 1..30]->(b) WHERE a.id = $a"
CASES = [
    Case(
        "two hops, counted",
        f"{TWO_HOPS} a = $a RETURN count(*)",
        "N = count : { edge($a, B), edge(B, C) }",
        f"{TWO_HOPS} a.id = $a RETURN count(*)",
        50,
    ),
    Case(
        "two hops, distinct ends",
        f"{TWO_HOPS} a = $a RETURN DISTINCT c ORDER BY c",
        "edge($a, _B), edge(_B, C)",
        f"{TWO_HOPS} a.id = $a RETURN DISTINCT c.id ORDER BY c.id",
        50,
    ),
    Case(
        "triangles, all rotations",
        f"{TRIANGLE} RETURN count(*)",
        "N = count : { edge(A, B), edge(B, C), edge(C, A) }",
        f"{TRIANGLE} RETURN count(*)",
        1,
    ),
    Case(
        "triangles, each once",
        f"{TRIANGLE} WHERE a < b AND b < c RETURN count(*)",
        "N = count : { edge(A, B), edge(B, C), edge(C, A), A < B, B < C }",
        f"{TRIANGLE} WHERE a.id < b.id AND b.id < c.id RETURN count(*)",
        1,
    ),
    Case(
        "all that a node reaches",
        "MATCH (a)-[:edge*]->(b) WHERE a = $a AND a <> b RETURN count(DISTINCT b)",
        REACH + " ?- N = count : { r($a, B), B != $a }.",
        f"{SHORTEST} RETURN count(*)",
        3,
    ),
    Case(
        "whether it reaches another",
        "MATCH (a)-[:edge*]->(b) WHERE a = $a AND b = $b RETURN count(DISTINCT b)",
        REACH + " ?- N = count : { r($a, $b) }.",
        f"{SHORTEST} AND b.id = $b RETURN count(*)",
        5,
    ),
    Case(
        "a shortest path's length",
        "MATCH p = shortestPath((a)-[:edge*]->(b)) WHERE a = $a AND b = $b RETURN length(p)",
        DISTANCE,
        f"{SHORTEST} AND b.id = $b RETURN length(e)",
        5,
    ),
    Case(
        "a shortest path's nodes",
        "MATCH p = shortestPath((a)-[:edge*]->(b)) WHERE a = $a AND b = $b RETURN length(p), nodes(p)",
        "d($a, min([0, [$a]])). d(Y, min([D + 1, concat(P, [Y])])) :- d(X, [D, P]), edge(X, Y). ?- d($b, [D, P]).",
        f"{SHORTEST} AND b.id = $b RETURN length(e), properties(nodes(p), 'id')",
        3,
    ),
]


def write_pages(source: Path, folder: Path) -> None:
    """Each link in both directions, but for those from a page to itself, which Ladybug would follow again and again."""
    with source.open() as file:
        links = {(int(a), int(b)) for a, b in list(csv.reader(file))[1:] if a != b}
    rows = sorted(links | {(b, a) for a, b in links})
    (folder / "edge.csv").write_text("src,dst\n" + "".join(f"{a},{b}\n" for a, b in rows))


def graphs(bench: Bench) -> Iterator[tuple[str, Path]]:
    for source in (folder / "friends" / "likes.csv" for folder in bench.real):
        if source.exists():
            yield "Facebook pages", bench.folder("pages", partial(write_pages, source))
    yield "generated", bench.workload("triangles-social", 0.5)


def in_ladybug(bench: Bench, edges: Path, nodes: list[int]) -> Callable[[str, Params], Result]:
    ladybug = importlib.import_module("ladybug")
    connection = ladybug.Connection(ladybug.Database(bench.fresh("peer")))
    (listed := bench.scratch / "nodes.csv").write_text("".join(f"{node}\n" for node in nodes))
    connection.execute("CREATE NODE TABLE node(id INT64 PRIMARY KEY); CREATE REL TABLE edge(FROM node TO node)")
    connection.execute(f"COPY node FROM '{listed}' (header=false); COPY edge FROM '{edges}' (header=true)")

    def timed(text: str, params: Params) -> Result:
        start = time.perf_counter()
        rows = connection.execute(text, params).get_all()
        return time.perf_counter() - start, len(rows), rows[0][0] if rows else None

    def ask(text: str, params: Params) -> Result:
        """Some queries are faster with parameters, and some with the values in the text. The better one counts."""
        used = {name: value for name, value in params.items() if f"${name}" in text}
        plain = text.replace("$a", str(params["a"])).replace("$b", str(params["b"]))
        return min(timed(text, used), timed(plain, {})) if used else timed(text, {})

    return ask


def in_whilom(program: Any, language: str, text: str, params: Params) -> Result:
    print(json.dumps([language, text, params]), file=program.stdin, flush=True)
    seconds, rows, first = json.loads(program.stdout.readline())
    return seconds, rows, first


def cases(bench: Bench, name: str, folder: Path) -> Iterator[list[str]]:
    edges, store = folder / "edge.csv", bench.fresh("graph")
    with edges.open() as file:
        nodes = sorted({int(row[0]) for row in csv.reader(file) if row[0].isdigit()})
    once([bench.whilom, "import", store, edges])
    peer, rng = in_ladybug(bench, edges, nodes), random.Random(bench.seed)
    command = [bench.program("cypher"), store]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        for case in (case for case in CASES if bench.wants(case.name)):
            sides = [
                partial(in_whilom, program, "cypher", case.cypher),
                partial(in_whilom, program, "datalog", case.datalog),
                partial(peer, case.ladybug),
            ]
            best = []
            for _ in range(case.pairs):
                params = dict(zip("ab", rng.sample(nodes, 2), strict=True))
                # The three take turns, so that a busy moment falls on all of them.
                rounds = [[side(params) for side in sides] for _ in range(bench.runs)]
                agree(case.name, *(result[1:] for result in rounds[0]))
                best.append([min(result[0] for result in own) for own in zip(*rounds, strict=True)])
            own, datalog, other = map(statistics.mean, zip(*best, strict=True))
            ratios = [f"{other / own:.2f}×", f"{own / datalog:.2f}×"]
            yield [case.name, name, *map(duration, [own, other, datalog]), *ratios]


def beside_ladybug(bench: Bench) -> None:
    if is_importable("ladybug"):
        rows = (row for name, folder in graphs(bench) for row in cases(bench, name, folder))
        table("Cypher", "Query | Graph | whilom | Ladybug | In Datalog | Ahead by | Times its Datalog", rows)
