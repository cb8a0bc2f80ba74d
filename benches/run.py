#!/usr/bin/env python3
"""Runs the benchmarks and prints their tables as Markdown. See docs/benchmarks.md."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cliffs
import commands
import cypher
import evaluation
import imports
import interfaces
import langgraph_stores
import python
import questions
import search
import sparql
import store
import temporal
import upkeep
import variants
import wasm
from harness import Bench, apart
from peers import embedded, engines

# Nemo is last by far on every workload, so it runs only if it is asked for.
PEERS = [*engines.TIMELESS, "duckdb", "differential", "tiramemsu", *embedded.PEERS]
DEFAULT_PEERS = [peer for peer in PEERS if peer != "nemo"]


def sections(args: argparse.Namespace) -> dict[str, Callable[[Bench], None]]:
    def other(bench: Bench, name: str, program: Path) -> Bench:
        (bench.scratch / "other").mkdir()
        return replace(bench, programs={name: program}, scratch=bench.scratch / "other")

    def sides(bench: Bench) -> list[Bench]:
        return [bench, other(bench, "whilom", args.beside)] if args.beside else [bench]

    def the_store(bench: Bench) -> None:
        if args.beside_store:
            return store.beside_other(bench, other(bench, "store", args.beside_store))
        store.beside_peers(bench)

    return {
        "real": evaluation.real_programs,
        "timeless": evaluation.timeless,
        "temporal": temporal.beside_duckdb,
        "questions": questions.each,
        "fields": evaluation.fields,
        "variants": variants.beside_plain,
        "cliffs": cliffs.at_two_sizes,
        "upkeep": lambda bench: upkeep.beside_differential(bench, args.updates),
        "store": the_store,
        "search": search.beside_peers,
        "cypher": cypher.beside_ladybug,
        "sparql": sparql.beside_oxigraph,
        "imports": imports.beside_duckdb,
        "fresh-commits": store.fresh_commits,
        "churn": store.churn,
        "programs": lambda bench: commands.time_cases("Programs", commands.programs, sides(bench)),
        "commands": lambda bench: commands.time_cases("Commands", commands.each, sides(bench)),
        "interfaces": interfaces.each,
        "python": python.beside_peers,
        "langgraph": langgraph_stores.beside_peers,
        "wasm": wasm.beside_native,
        "timeless-growth": evaluation.growth,
        "temporal-growth": temporal.growth,
    }


def arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    names = list(sections(argparse.Namespace()))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=names, metavar="SECTION", help=f"of {', '.join(names)}")
    add("--match", nargs="+", default=[], metavar="TEXT", help="only the workloads whose names contain one of these")
    add("--real", nargs="+", default=[], type=path, metavar="FOLDER", help="has a folder for each real program's data")
    add("--peers", nargs="*", choices=PEERS, default=DEFAULT_PEERS, metavar="PEER", help=f"of {', '.join(PEERS)}")
    add("--seed", type=int, default=1)
    add("--runs", type=int, default=3)
    add("--limit", type=float, default=25, help="seconds after which an engine's run is given up")
    add("--updates", type=int, default=upkeep.UPDATES, help="how many of its inserts and deletes `upkeep` makes")
    add("--profile", default="release", help="the Cargo profile in which the checkout is built")
    add("--whilom", type=path, help="a built command, in place of the checkout's")
    add("--store", type=path, help="likewise, a build of benches/store.rs")
    add("--sparql", type=path, help="likewise, a build of benches/sparql.rs")
    add("--cypher", type=path, help="likewise, a build of benches/cypher.rs")
    add("--upkeep", type=path, help="likewise, a build of benches/upkeep.rs")
    add(
        "--beside", type=path, metavar="WHILOM", help="another command, to take turns with in `programs` and `commands`"
    )
    add("--beside-store", type=path, metavar="STORE", help="another build of store.rs, to take turns with in `store`")
    add("--cache", type=path, default=Path(tempfile.gettempdir()) / "whilom-benches", help="keeps inputs and peers")
    args = parser.parse_args()
    if not 2 <= args.updates <= upkeep.UPDATES:
        parser.error(f"--updates is from 2 to {upkeep.UPDATES}")
    beside = ["programs", "commands"] * bool(args.beside) + ["store"] * bool(args.beside_store)
    # Alone, `programs` would only repeat whilom's column of the first tables.
    args.only = args.only or beside or [name for name in names if name != "programs"]
    return args


def main() -> None:
    args = arguments()
    args.cache.mkdir(parents=True, exist_ok=True)
    names = ("whilom", "store", "cypher", "sparql", "upkeep")
    programs = {name: program for name in names if (program := getattr(args, name))}
    shared = ("profile", "cache", "seed", "runs", "limit", "real", "peers", "match")
    failed = []
    for name in args.only:
        start = time.perf_counter()
        with tempfile.TemporaryDirectory(dir=args.cache) as scratch:
            bench = Bench(programs=programs, scratch=Path(scratch), **{key: getattr(args, key) for key in shared})
            if not apart(partial(sections(args)[name], bench)):
                failed.append(name)
        print(f"`{name}` took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"these sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
