#!/usr/bin/env python3
"""Runs the W3C's SPARQL query evaluation tests through the `whilom` command, and through pyoxigraph beside it.

    python3 w3c.py WHILOM RDF-TESTS/sparql/sparql11

It fails if whilom fails a test that pyoxigraph passes. Entailment and remote services are left out.
"""

import csv
import io
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import pyoxigraph as ox

LEFT_OUT = {"entailment", "service"}
XSD = "http://www.w3.org/2001/XMLSchema#"
PREFIXES = {
    "mf": "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#",
    "qt": "http://www.w3.org/2001/sw/DataAccess/tests/test-query#",
    "rs": "http://www.w3.org/2001/sw/DataAccess/tests/result-set#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
}

# A boolean, or a list of solutions. A triple is a solution with three variables.
Results = bool | list[dict[str, Any]]


@dataclass
class Case:
    name: str
    query: Path
    data: list[Path]
    graphs: list[Path]
    expected: Path

    @property
    def text(self) -> str:
        return f"BASE <{self.query.as_uri()}>\n{self.query.read_text()}"

    def quads(self) -> Iterator[ox.Quad]:
        for file in self.data:
            yield from read_rdf(file)
        # A query's FROM may name a file beside it, which the test then expects to be at hand as a graph.
        named = [file for file in self.query.parent.glob("*.ttl") if f"<{file.name}>" in self.text]
        for file in {*self.graphs, *(named if not self.data and not self.graphs else [])}:
            yield from (ox.Quad(q.subject, q.predicate, q.object, ox.NamedNode(file.as_uri())) for q in read_rdf(file))


def read_rdf(file: Path) -> list[ox.Quad]:
    return list(ox.parse(path=file, base_iri=file.as_uri(), rename_blank_nodes=True))


def select(store: ox.Store, query: str) -> list[Any]:
    found: Any = store.query(query, prefixes=PREFIXES)
    return list(found)


def cases(manifest: Path) -> Iterator[Case]:
    store = ox.Store()
    store.extend(read_rdf(manifest))

    def files(test: ox.NamedNode, path: str) -> list[Path]:
        rows = select(store, f"SELECT ?file {{ {test} {path} ?file }}")
        return [Path(url2pathname(urlparse(row[0].value).path)) for row in rows]

    listed = """SELECT ?test { [] mf:entries/rdf:rest*/rdf:first ?test . ?test a ?kind
        FILTER(?kind IN (mf:QueryEvaluationTest, mf:CSVResultFormatTest)) } ORDER BY ?test"""
    for (test,) in select(store, listed):
        paths = ("mf:action/qt:query", "mf:action/qt:data", "mf:action/qt:graphData", "mf:result")
        [query], data, graphs, [expected] = (files(test, path) for path in paths)
        yield Case(f"{manifest.parent.name}/{test.value.rpartition('#')[2]}", query, data, graphs, expected)


def as_results(found: Any) -> Results:
    if isinstance(found, ox.QueryBoolean):
        return bool(found)
    if isinstance(found, ox.QuerySolutions):
        names = [variable.value for variable in found.variables]
        return [{name: row[name] for name in names if row[name] is not None} for row in found]
    return [{"s": s, "p": p, "o": o} for s, p, o in {(t.subject, t.predicate, t.object) for t in found}]


def from_csv(text: str) -> Results:
    def term(cell: str) -> Any:
        return ox.BlankNode(cell[2:]) if cell.startswith("_:") else ox.Literal(cell)

    return [{name: term(cell) for name, cell in row.items()} for row in csv.DictReader(io.StringIO(text))]


def expected_results(file: Path) -> Results:
    if file.suffix == ".csv":
        return from_csv(file.read_text())
    if file.suffix in (".srx", ".srj", ".tsv"):
        return as_results(ox.parse_query_results(path=file))
    store = ox.Store()
    store.extend(quads := read_rdf(file))
    if not select(store, "SELECT * { ?set a rs:ResultSet }"):
        return as_results(quads)
    for (value,) in select(store, "SELECT ?value { [] rs:boolean ?value }"):
        return bool(value.value == "true")
    bindings = """SELECT ?row ?name ?value { [] rs:solution ?row OPTIONAL { ?row rs:index ?index }
        OPTIONAL { ?row rs:binding [ rs:variable ?name; rs:value ?value ] } } ORDER BY ?index"""
    rows: dict[Any, dict[str, Any]] = {}
    for row, name, value in select(store, bindings):
        rows.setdefault(row, {}).update({} if name is None else {name.value: value})
    return list(rows.values())


def normal(term: Any) -> Any:
    """A number or a boolean counts by its datatype and value, since the suite spells results in no one way."""
    if not isinstance(term, ox.Literal):
        return term
    kind = term.datatype.value.removeprefix(XSD)
    if kind == "boolean":
        return ox.Literal({"0": "false", "1": "true"}.get(term.value, term.value), datatype=term.datatype)
    try:
        is_number = kind in ("integer", "decimal", "float", "double")
        return ox.Literal(str(Decimal(term.value).normalize()), datatype=term.datatype) if is_number else term
    except InvalidOperation:
        return term


def canonical(results: Results, is_ordered: bool) -> object:
    """Results as a graph with canonical blank nodes, so that they compare whatever their labels."""
    if isinstance(results, bool):
        return results
    graph = ox.Dataset()
    for position, row in enumerate(results):
        node = ox.BlankNode()
        graph.add(ox.Quad(node, ox.NamedNode("urn:position"), ox.Literal(position if is_ordered else 0)))
        for name, term in row.items():
            graph.add(ox.Quad(node, ox.NamedNode(f"urn:variable:{name}"), normal(term)))
    graph.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, graph))


def from_whilom(whilom: str, case: Case) -> Results:
    def run(*arguments: str, given: bytes) -> bytes:
        done = subprocess.run([whilom, *arguments], input=given, capture_output=True, timeout=60, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        return done.stdout

    is_graph = isinstance(ox.Store().query(case.text), ox.QueryTriples)
    kind = "nt" if is_graph else {".csv": "csv", ".tsv": "tsv", ".srj": "json"}.get(case.expected.suffix, "xml")
    with tempfile.TemporaryDirectory() as folder:
        quads = "".join(f"{quad} .\n" for quad in case.quads())
        run("import", f"{folder}/db", "-", "--file-format", "nq", given=quads.encode())
        out = run("sparql", f"{folder}/db", "-", "--results", kind, given=case.text.encode())
    if kind == "csv":
        return from_csv(out.decode())
    if is_graph:
        return as_results(ox.parse(out, ox.RdfFormat.N_TRIPLES))
    return as_results(ox.parse_query_results(out, ox.QueryResultsFormat.from_extension(kind)))


def from_oxigraph(case: Case) -> Results:
    store = ox.Store()
    store.extend(case.quads())
    for file in case.graphs:
        store.add_graph(ox.NamedNode(file.as_uri()))
    found: Any = store.query(case.text)
    if case.expected.suffix == ".csv":
        return from_csv(found.serialize(format=ox.QueryResultsFormat.CSV).decode())
    return as_results(found)


def passes(case: Case, evaluate: Callable[[Case], Results]) -> bool:
    try:
        found = evaluate(case)
    except (RuntimeError, SyntaxError, OSError):
        return False
    last_clauses = case.text.upper().rpartition("}")[2]
    is_ordered = "ORDER BY" in last_clauses and "CONSTRUCT" not in case.text.upper()
    return canonical(found, is_ordered) == canonical(expected_results(case.expected), is_ordered)


def main(whilom: str, suite: str) -> int:
    manifests = sorted(Path(suite).resolve().glob("*/manifest.ttl"))
    counts: Counter[tuple[bool, bool]] = Counter()
    for case in (case for path in manifests if path.parent.name not in LEFT_OUT for case in cases(path)):
        own, other = passes(case, lambda case: from_whilom(whilom, case)), passes(case, from_oxigraph)
        counts[own, other] += 1
        if not (own and other):
            print(f"{case.name}: {'pyoxigraph fails' if own else 'whilom fails' if other else 'both fail'}")
    both = counts[True, True]
    print(f"Of {counts.total()} tests, whilom passes {both + counts[True, False]}", end=" ")
    print(f"and pyoxigraph {ox.__version__} passes {both + counts[False, True]}.")
    return int(counts[False, True] > 0 or not counts)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
