"""Programs and data beyond the usual workloads, each beside Ascent or beside its plain twin."""

from collections.abc import Iterator
from functools import partial

import ascent
from fields import FIELDS, write_field
from harness import Bench, agree, attempt, duration, table
from timeless import WORKLOADS
from variants import VARIANTS, applies, write_variant

LIMIT = 30


def fields(bench: Bench) -> None:
    folders = {name: bench.folder(name, partial(write_field, name, seed=bench.seed, scale=1.0)) for name in FIELDS}
    peer = ascent.build(folders, bench.cache / "ascent")

    def rows() -> Iterator[list[str]]:
        for name, folder in folders.items():
            own, other = bench.count(folder), attempt([peer, name, folder], LIMIT)
            row = [name, f"{own.document()['tuples']:,}", duration(own.seconds)]
            if other is None:
                yield [*row, f"over {LIMIT} s", ""]
                continue
            other = bench.best([peer, name, folder]) if other.seconds < 2 else other
            agree(name, own.document()["tuples"], int(other.output))
            yield [*row, duration(other.seconds), f"{other.seconds / own.seconds:.1f}×"]

    table("Programs from other fields", "Program | Tuples | whilom | Ascent | Ahead by", rows())


def variants(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        for name in WORKLOADS:
            plain = bench.count(bench.workload(name))
            row = [name, duration(plain.seconds)]
            for variant in VARIANTS:
                if not applies(variant, name):
                    row.append("")
                    continue
                folder = bench.folder(f"{name}-{variant}", partial(write_variant, variant, bench.workload(name)))
                timing = attempt(bench.counting(folder), LIMIT)
                if timing:
                    timing = bench.count(folder) if timing.seconds < 1 else timing
                    agree(folder.name, plain.document()["tuples"], timing.document()["tuples"])
                row.append(f"{timing.seconds / plain.seconds:.1f}×" if timing else f"over {LIMIT} s")
            yield row

    table("Variants, as multiples of the plain workload's time", " | ".join(["Workload", "Plain", *VARIANTS]), rows())
