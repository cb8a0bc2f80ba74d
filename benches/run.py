#!/usr/bin/env python3
"""Runs the benchmarks and prints their tables as Markdown. See docs/benchmarks.md."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import commands
import imports
import store
import temporal
import timeless
import wasm
import wide
from harness import Bench, built


def main() -> None:
    sections: dict[str, Callable[[Bench], None]] = {
        "timeless": timeless.beside_peers,
        "temporal": temporal.beside_duckdb,
        "store": lambda bench: store.beside_peers(bench, args.tiramemsu),
        "imports": imports.beside_duckdb,
        "fresh-commits": store.fresh_commits,
        "churn": store.churn,
        "fields": wide.fields,
        "variants": wide.variants,
        "commands": commands.each,
        "wasm": wasm.beside_native,
        "timeless-growth": timeless.growth,
        "temporal-growth": temporal.growth,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="the folder that holds workloads/ and peers/")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--whilom", type=Path, help="a built command; by default the checkout is built")
    parser.add_argument("--tiramemsu", type=Path, help="that peer's built program, whose import takes a minute")
    args = parser.parse_args()
    whilom = args.whilom or built("whilom")
    bench = Bench(whilom, args.suite.resolve(), Path(tempfile.gettempdir()) / "whilom-benches", args.seed, args.runs)
    for name in args.only:
        sections[name](bench)


if __name__ == "__main__":
    main()
