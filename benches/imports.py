"""A file with decimals and missing values into a keyed relation, beside DuckDB's table with a primary key."""

import random
import sys
from decimal import Decimal
from pathlib import Path

from harness import Bench, Timing, agree, duration, is_importable, once, table

ROWS = 1_000_000
DECLARATION = "relation sale(id: number, shop: string, price: number?, weight: number?, day: time?) key(id)."
TOTALS = "N = count : { sale(_, _, _, _, _) }, S = sum P : { sale(_, _, P, _, _) }"
# `CREATE TABLE AS` takes no constraint, so the key is a second statement. It times itself, to leave out Python's start.
PEER = """
import json, sys, time
import duckdb

start = time.perf_counter()
with duckdb.connect(sys.argv[1]) as db:
    types = {"price": "DECIMAL(18, 2)", "weight": "DECIMAL(18, 3)"}
    db.execute("CREATE TABLE sale AS FROM read_csv($1, types = $2, nullstr = ['', 'NA'])", [sys.argv[2], types])
    db.execute("ALTER TABLE sale ADD PRIMARY KEY (id)")
seconds = time.perf_counter() - start
with duckdb.connect(sys.argv[1], read_only=True) as db:
    rows, total = db.execute("SELECT count(*), sum(price) FROM sale").fetchone()
print(json.dumps({"seconds": seconds, "rows": rows, "total": str(total)}))
"""


def write_sales(folder: Path, seed: int, is_sorted: bool) -> None:
    """A tenth of the cells of each of the last three columns have no value."""
    draw = random.Random(seed)

    def or_missing(cell: str, missing: str) -> str:
        return missing if draw.random() < 0.1 else cell

    with (folder / "sale.csv").open("w") as file:
        file.write("id,shop,price,weight,day\n")
        for key in range(ROWS) if is_sorted else draw.sample(range(ROWS), ROWS):
            price, weight = f"{draw.randrange(100_000) / 100:.2f}", f"{draw.randrange(1_000_000) / 1000:.3f}"
            day = f"{draw.randrange(2015, 2025)}-{draw.randrange(1, 13):02}-{draw.randrange(1, 29):02}"
            cells = (or_missing(price, ""), or_missing(weight, "NA"), or_missing(day, ""))
            file.write(f"{key},shop{draw.randrange(500)},{','.join(cells)}\n")


def compare(bench: Bench, is_sorted: bool) -> list[str]:
    order = "in order" if is_sorted else "shuffled"
    folder = bench.folder(f"sales-{order.replace(' ', '-')}", lambda new: write_sales(new, bench.seed, is_sorted))
    file, store, peer_store = folder / "sale.csv", bench.scratch / "sales.whilom", bench.scratch / "sales.duckdb"
    own: list[Timing] = []
    peer = []
    for _ in range(bench.runs):
        store.unlink(missing_ok=True)
        peer_store.unlink(missing_ok=True)
        once([bench.whilom, "exec", store, "-e", DECLARATION])
        own.append(once([bench.whilom, "import", store, file]))
        peer.append(once([sys.executable, "-c", PEER, peer_store, file]).document())
    rows, total = once([bench.whilom, "query", store, TOTALS, "--format", "jsonl"]).document()["values"]
    agree("sales", (rows, Decimal(str(total))), (peer[0]["rows"], Decimal(peer[0]["total"])))
    seconds, beside = min(timing.seconds for timing in own), min(figures["seconds"] for figures in peer)
    return [order, duration(seconds), duration(beside), f"{beside / seconds:.2f}×"]


def beside_duckdb(bench: Bench) -> None:
    if not is_importable("duckdb"):
        return
    rows = (compare(bench, is_sorted) for is_sorted in (True, False))
    table("A million rows with decimals and nulls", "Keys | whilom | DuckDB | Ahead by", rows)
