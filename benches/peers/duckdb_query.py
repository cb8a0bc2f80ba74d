"""DuckDB on one query: `python -m peers.duckdb_query SQL DIR OUT` writes its rows as CSV, and prints its time.

Each CSV file of the folder is a view. That time leaves out the start of Python and of DuckDB.
"""

import importlib
import json
import sys
import time
from pathlib import Path


def main(sql: str, directory: Path, out: Path) -> None:
    db = importlib.import_module("duckdb").connect(config={"autoinstall_known_extensions": False})
    start = time.perf_counter()
    # A view that `WITH` makes is bound once, so its file's types are not guessed twice. A recursion would read the
    # file again in each round, unless it is materialized.
    kept = "MATERIALIZED" if "RECURSIVE" in sql else ""
    views = ", ".join(f"{file.stem} AS {kept} (FROM read_csv('{file}'))" for file in directory.glob("*.csv"))
    db.execute(f"COPY (WITH {views} FROM ({sql})) TO '{out}' (HEADER)")
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
