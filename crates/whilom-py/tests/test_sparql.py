"""SPARQL from Python, and from rdflib through the server."""

import asyncio
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
import rdflib
import whilom
import whilom.aio
from rdflib.compare import isomorphic
from rdflib.plugins.stores.sparqlstore import SPARQLStore

JOBS = "job(alice, acme) from 2020-01-01 to 2022-06-01. job(alice, globex) from 2022-06-01."
PETS = '@prefix e: <http://e/> . e:tom a e:Cat; e:name "le chat"@fr, "Tom"; e:eats [ e:grams 40.5 ] .'


def test_a_query_has_parameters_clocks_and_errors(tmp_path: Path) -> None:
    db = whilom.create(tmp_path / "db")
    db.execute(JOBS)
    answer = db.sparql("SELECT ?c ?b { $p :job ?c OPTIONAL { ?b :job 1 } }", {"p": "alice"}, at="2021-01-01")
    assert [row.values for row in answer] == [("acme", None)]
    assert json.loads(db.sparql_results("ASK { ?p :job 'acme' }", "json"))["boolean"] is False
    with pytest.warns(UserWarning, match="subject is a literal"):
        assert db.sparql_results("CONSTRUCT WHERE { ?s ?p ?o }", "nt") == ""
    with pytest.raises(whilom.Error, match="CLEAR is SPARQL Update"):
        db.sparql("CLEAR ALL")


def test_a_query_is_a_coroutine_too(tmp_path: Path) -> None:
    async def employers() -> list[object]:
        db = await whilom.aio.open(tmp_path / "db")
        return [row["c"] for row in await db.sparql("SELECT ?c { 'alice' :job ?c }")]

    whilom.create(tmp_path / "db").execute(JOBS)
    assert asyncio.run(employers()) == ["globex"]


def test_rdflib_reads_an_imported_graph_through_the_server(tmp_path: Path) -> None:
    (tmp_path / "pets.ttl.gz").write_bytes(gzip.compress(PETS.encode()))
    assert whilom.create(tmp_path / "db").import_files(tmp_path / "pets.ttl.gz").asserted == 5
    command = [sys.executable, "-m", "whilom", "serve", str(tmp_path / "db")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address, token = server.stdout.readline().strip().split("?token=")
            for method, form in [("GET", "xml"), ("POST", "json"), ("POST_FORM", "xml")]:
                headers = {"Authorization": f"Bearer {token}"}
                graph = rdflib.Graph(SPARQLStore(f"{address}sparql", method=method, returnFormat=form, headers=headers))
                names = graph.objects(rdflib.URIRef("http://e/tom"), rdflib.URIRef("http://e/name"))
                assert set(names) == {rdflib.Literal("le chat", lang="fr"), rdflib.Literal("Tom")}
                assert len(graph) == 5
                assert isomorphic(rdflib.Graph() + graph, rdflib.Graph().parse(data=PETS))
        finally:
            server.terminate()
