#!/usr/bin/env python3
"""Times the ten nearest of many embeddings, beside NumPy's exact product. Needs the Python package. See docs/meaning.md."""

import argparse
import functools
import importlib
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import duration, seconds, table

WIDTH = 384
QUERIES = 100
GOAL = "search($q, _S, Score), note(N, _) as _S order by Score desc limit 10"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    numpy, whilom = importlib.import_module("numpy"), importlib.import_module("whilom")
    vectors = numpy.random.default_rng(1).standard_normal((rows + QUERIES, WIDTH), dtype="float32")
    vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True)

    # Each text ends in the number of its vector, and the queries' are those past the statements'.
    def embed(texts: list[str]) -> object:
        return vectors[[int(text.split()[-1]) for text in texts]]

    def by_numpy(query: int) -> set[int]:
        return set(numpy.argpartition(vectors[:rows] @ vectors[query], -10)[-10:].tolist())

    def by_whilom(query: int, threads: int | None = None) -> set[int]:
        return {row["N"] for row in db.query(GOAL, {"q": str(query)}, threads=threads)}

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "notes.whilom"
        with whilom.create(path, model="random", embed=embed) as db:
            db.execute("relation note(number: number, text: string). program main { searchable note. }")
            db.load("note", [(n, f"number {n}") for n in range(rows)])
        with whilom.open(path, model="random", embed=embed) as db:
            first, queries = seconds(lambda: by_whilom(rows)), range(rows, rows + QUERIES)
            ways: dict[str, Callable[[int], set[int]]] = {"whilom": by_whilom}
            ways |= {"whilom on one thread": functools.partial(by_whilom, threads=1), "NumPy": by_numpy}
            times = {
                name: statistics.median(seconds(functools.partial(way, query)) for query in queries)
                for name, way in ways.items()
            }
            shared = statistics.mean(len(by_whilom(query) & by_numpy(query)) for query in queries)
        lines = [[name, duration(time), f"{times['NumPy'] / time:.1f}×"] for name, time in times.items()]
        table(f"The ten nearest of {rows:,} embeddings of {WIDTH} numbers", " | Median | Against NumPy", lines)
        print(f"\nThey share {shared:.2f} of the ten. A handle's first search takes {duration(first)}.")
        print(f"The store has {path.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
