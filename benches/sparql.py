"""Times SPARQL: loading, LUBM's queries and property paths beside pyoxigraph, and each query beside its Datalog."""

import importlib
import random
import re
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lubm
from harness import Bench, agree, duration, is_importable, once, seconds, table

PREFIXES = {"ub": lubm.UB, "ex": lubm.EX}
DEPARTMENT = "http://www.Department0.University0.edu"
UNIVERSITY = lubm.university(0)

# The patterns of LUBM's fourteen queries, each of which selects all its variables.
LUBM = [
    f"?X a ub:GraduateStudent . ?X ub:takesCourse <{DEPARTMENT}/GraduateCourse0>",
    """?X a ub:GraduateStudent . ?Y a ub:University . ?Z a ub:Department . ?X ub:memberOf ?Z .
       ?Z ub:subOrganizationOf ?Y . ?X ub:undergraduateDegreeFrom ?Y""",
    f"?X a ub:Publication . ?X ub:publicationAuthor <{DEPARTMENT}/AssistantProfessor0>",
    f"?X a ub:Professor . ?X ub:worksFor <{DEPARTMENT}> . ?X ub:name ?N . ?X ub:emailAddress ?E . ?X ub:telephone ?T",
    f"?X a ub:Person . ?X ub:memberOf <{DEPARTMENT}>",
    "?X a ub:Student",
    f"?X a ub:Student . ?Y a ub:Course . ?X ub:takesCourse ?Y . <{DEPARTMENT}/AssociateProfessor0> ub:teacherOf ?Y",
    f"""?X a ub:Student . ?Y a ub:Department . ?X ub:memberOf ?Y . ?Y ub:subOrganizationOf {UNIVERSITY} .
        ?X ub:emailAddress ?Z""",
    "?X a ub:Student . ?Y a ub:Faculty . ?Z a ub:Course . ?X ub:advisor ?Y . ?Y ub:teacherOf ?Z . ?X ub:takesCourse ?Z",
    f"?X a ub:Student . ?X ub:takesCourse <{DEPARTMENT}/GraduateCourse0>",
    f"?X a ub:ResearchGroup . ?X ub:subOrganizationOf {UNIVERSITY}",
    f"?X a ub:Chair . ?Y a ub:Department . ?X ub:worksFor ?Y . ?Y ub:subOrganizationOf {UNIVERSITY}",
    f"?X a ub:Person . {UNIVERSITY} ub:hasAlumnus ?X",
    "?X a ub:UndergraduateStudent",
]

KNOWS = "r(A, B) :- rdf(A, ex:knows, B). r(A, C) :- r(A, B), rdf(B, ex:knows, C). "
BROADER = KNOWS.replace("knows", "broader")
EITHER = "e(A, B) :- rdf(A, ex:knows, B) ; rdf(B, ex:knows, A). r(A, B) :- e(A, B). r(A, C) :- r(A, B), e(B, C). "
PATHS = {
    "ex:p0 ex:knows+ ?X": KNOWS + "r(ex:p0, X)",
    "ex:p0 (ex:knows|^ex:knows)+ ?X": EITHER + "r(ex:p0, X)",
    "ex:p0 ex:knows/ex:knows/ex:knows/ex:knows ?X": (
        "rdf(ex:p0, ex:knows, A), rdf(A, ex:knows, B), rdf(B, ex:knows, C), rdf(C, ex:knows, X)"
    ),
    "ex:t40000 ex:broader* ?X": BROADER + "(r(ex:t40000, X) ; X = ex:t40000)",
    "?X ex:broader* ex:t1": BROADER + "(r(X, ex:t1) ; X = ex:t1)",
    "?X ex:likes/ex:broader* ex:t5": BROADER + "rdf(X, ex:likes, T), (r(T, ex:t5) ; T = ex:t5)",
    "?X ex:broader+ ?Y": BROADER + "r(X, Y)",
}

# Over relations that are no RDF.
STAFF = """assert job(concat("p", string(N)), concat("c", string(N mod 1000))) :- between(1, 200000, N).
    assert pay(concat("p", string(N)), N * 7919 mod 100000) :- between(1, 200000, N).
    assert manager(concat("p", string(N)), concat("p", string(N div 8))) :- between(1, 200000, N).
    program org { reports(P, B) :- manager(P, B). reports(P, B) :- reports(P, M), manager(M, B). }"""
OWN = {
    "SELECT ?c { 'p123' :job ?c }": "job(p123, C)",
    "SELECT ?b { 'p123456' :reports ?b }": "reports(p123456, B)",
    "SELECT ?p { ?p :manager+ 'p9' }": "reports(P, p9)",
    "SELECT * { ?p :job ?c; :pay ?n }": "job(P, C), pay(P, N)",
    "SELECT * { ?p :pay ?n FILTER(?n > 99000) }": "pay(P, N), N > 99000",
    "SELECT * { ?p :pay ?n } ORDER BY DESC(?n) LIMIT 10": "pay(P, N) order by N desc limit 10",
    "SELECT ?c (COUNT(*) AS ?n) { ?p :job ?c } GROUP BY ?c": "staff(C, count()) :- job(_, C). staff(C, N)",
    "SELECT ?p { ?p :job 'c7' FILTER NOT EXISTS { [] :manager ?p } }": "job(P, c7), not manager(_, P)",
    "SELECT * { ?p :job 'c7' OPTIONAL { ?q :manager ?p } }": "job(P, c7), (manager(Q, P) ; not manager(_, P), Q = null)",
}


def in_full(text: str, form: str) -> str:
    return re.sub(r"\b(ub|ex):(\w+)", lambda name: form.format(PREFIXES[name[1]] + name[2]), text)


def as_goal(pattern: str) -> str:
    """Triple patterns as atoms of `rdf`."""
    triples = (triple.replace(" a ", f" {lubm.TYPE} ").split() for triple in re.split(r" \.\s", pattern))
    atoms = ", ".join(f"rdf({', '.join(triple)})" for triple in triples)
    return re.sub(r"<(.*?)>", r'["\1"]', atoms.replace("?", ""))


def in_whilom(bench: Bench, store: Path, query: str, goal: str) -> tuple[int, float, float, float]:
    """How many rows there are, and the times of the query as TSV, of the query as an answer, and of the goal."""
    rows, goal_rows, *times = subprocess.check_output([bench.program("sparql"), store, query, goal]).split()
    agree(query, rows, goal_rows)
    written, answered, asked = map(float, times)
    return int(rows), written, answered, asked


def median_time(call: Callable[[], object]) -> float:
    """Over at least three calls and a fifth of a second, as in `sparql.rs`."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.2:
        times.append(seconds(call))
    return statistics.median(times)


def queries(bench: Bench, ox: Any, file: Path, cases: dict[str, tuple[str, str]]) -> Iterator[list[str]]:
    store, peers = bench.fresh("graph"), [ox.Store(), ox.Store(bench.scratch / f"peer-{file.parent.name}")]
    once([bench.whilom, "import", store, file])
    for peer in peers:
        peer.bulk_load(path=file)
        peer.optimize()

    def as_tsv(peer: Any, query: str) -> bytes:
        return bytes(peer.query(query).serialize(format=ox.QueryResultsFormat.TSV))

    for name, (pattern, goal) in cases.items():
        query = in_full(f"SELECT * {{ {pattern} }}", "<{}>")
        rows, written, answered, asked = in_whilom(bench, store, query, in_full(goal, '["{}"]'))
        agree(name, rows, as_tsv(peers[0], query).count(b"\n") - 1)
        others = [median_time(partial(as_tsv, peer, query)) for peer in peers]
        ratios = [f"{other / written:.2f}×" for other in others]
        yield [name, f"{rows:,}", *map(duration, [written, *others]), *ratios, f"{answered / asked:.2f}×"]


def loading(bench: Bench, ox: Any, folder: Path) -> Iterator[list[str]]:
    def on_disk(file: Path) -> None:
        peer = ox.Store(bench.scratch / "peer")
        peer.bulk_load(path=file)
        peer.flush()

    def turn(file: Path) -> list[float]:
        shutil.rmtree(bench.scratch / "peer", ignore_errors=True)
        own, peer = once([bench.whilom, "import", bench.fresh("graph"), file]), ox.Store()
        return [own.seconds, seconds(lambda: peer.bulk_load(path=file)), seconds(lambda: on_disk(file))]

    with (folder / "graph.nt").open() as lines:
        count = sum(1 for _ in lines)
    for file in sorted(folder.iterdir()):
        own, *others = map(min, zip(*(turn(file) for _ in range(bench.runs)), strict=True))
        yield [file.name, f"{count:,}", *map(duration, [own, *others]), *(f"{other / own:.2f}×" for other in others)]


def own_relations(bench: Bench) -> Iterator[list[str]]:
    once([bench.whilom, "exec", store := bench.fresh("staff"), "-e", STAFF])
    for query, goal in OWN.items():
        rows, _, answered, asked = in_whilom(bench, store, query, goal)
        yield [f"`{query}`", f"{rows:,}", duration(answered), duration(asked), f"{answered / asked:.2f}×"]


def beside_oxigraph(bench: Bench) -> None:
    if bench.wants("relations"):
        table("SPARQL over relations", "Query | Rows | SPARQL | Datalog | Times as long", own_relations(bench))
    if not is_importable("pyoxigraph"):
        return
    ox, rng = importlib.import_module("pyoxigraph"), partial(random.Random, bench.seed)
    schools = bench.folder("lubm-5", lambda folder: lubm.write(lubm.universities(5, rng()), folder))
    people = bench.folder("network", lambda folder: lubm.write(lubm.network(50_000, rng()), folder))
    times = "whilom | pyoxigraph in memory | On disk | Ahead of memory by | Of disk by"
    headings = f"Query | Rows | {times} | Times its Datalog"
    if bench.wants("loading"):
        table("Loading RDF", f"File | Triples | {times}", loading(bench, ox, schools))
    if bench.wants("lubm"):
        cases = {str(number): (pattern, as_goal(pattern)) for number, pattern in enumerate(LUBM, 1)}
        table("LUBM", headings, queries(bench, ox, schools / "graph.nt", cases))
    if bench.wants("paths"):
        cases = {"`{}`".format(pattern.replace("|", "\\|")): (pattern, goal) for pattern, goal in PATHS.items()}
        table("Property paths", headings, queries(bench, ox, people / "graph.nt", cases))
