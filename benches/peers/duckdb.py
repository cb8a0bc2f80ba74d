"""DuckDB in memory on a temporal program: `python -m peers.duckdb NAME DIR` prints its time and its answer's size."""

import importlib
import json
import sys
import time
from pathlib import Path

from peers.common import NEVER
from peers.program import head
from peers.temporal_sql import QUERIES


def main(name: str, directory: Path) -> None:
    db = importlib.import_module("duckdb").connect(config={"autoinstall_known_extensions": False})
    start = time.perf_counter()
    for file in directory.glob("*.csv"):
        header = head(file)[0].split(",")
        columns = [f'"{column}" AS {alias}' for column, alias in zip(header, "ab") if column != "valid_from"]
        if "valid_to" in header:
            columns += ["valid_from", f"coalesce(valid_to, {NEVER}) AS valid_to"]
        db.execute(f"CREATE TABLE {file.stem} AS SELECT {', '.join(columns)} FROM read_csv('{file}')")
    tuples, intervals = db.execute(QUERIES[name]).fetchone()
    print(json.dumps({"seconds": time.perf_counter() - start, "tuples": tuples, "intervals": intervals}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
