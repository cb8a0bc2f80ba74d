"""mnestic and Minigraf. Each loads the `memory` workload, and returns a call that counts p123's jobs at one instant."""

import importlib
import itertools
import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from peers.common import AT, NEVER, Row, rows

# A multiple of three, so that a person's three jobs stay together.
CHUNK = 30_000


def chunks(file: Path) -> Iterator[list[Row]]:
    source = rows(file)
    while chunk := list(itertools.islice(source, CHUNK)):
        yield chunk


def mnestic(directory: Path, store: Path) -> Callable[[], int]:
    """An interval is two rows: an assertion at its start and a retraction at its end, in microseconds."""
    db = importlib.import_module("mnestic").CozoDbPy("sqlite", str(store), "{}")
    for file in sorted(directory.glob("*.csv")):
        db.run_script(f":create {file.stem} {{a: String, b: String, vt: Validity, tt: TxTime}}", {}, False)
        for chunk in chunks(file):
            events: dict[tuple[str, str, int], bool] = {}
            for a, b, start, end in chunk:
                events[a, b, max(start, 0) * 1000] = True
                if end != NEVER:
                    events.setdefault((a, b, end * 1000), False)
            data = [[a, b, [instant, holds]] for (a, b, instant), holds in events.items()]
            db.run_script(f"?[a, b, vt] <- $rows :put {file.stem} {{a, b, vt}}", {"rows": data}, False)
    goal = f"?[c] := *job{{a: $p, b: c @ (vt: {AT * 1000})}}"
    return lambda: len(db.run_script(goal, {"p": "p123"}, True)["rows"])


def minigraf(directory: Path, store: Path) -> Callable[[], int]:
    def instant(millis: int) -> str:
        return datetime.fromtimestamp(max(millis, 0) / 1000, UTC).strftime('"%Y-%m-%dT%H:%M:%SZ"')

    def fact(relation: str, a: str, b: str, start: int, end: int) -> str:
        value = json.dumps(b) if relation == "email" else f":{b}"
        until = "" if end == NEVER else f" :valid-to {instant(end)}"
        return f"[:{a} :{relation} {value} {{:valid-from {instant(start)}{until}}}]"

    db = importlib.import_module("minigraf").MiniGrafDb.open(str(store))
    for file in sorted(directory.glob("*.csv")):
        for chunk in chunks(file):
            db.execute(f"(transact [{' '.join(fact(file.stem, *row) for row in chunk)}])")
    db.checkpoint()
    goal = f"(query [:find ?x :valid-at {instant(AT)} :where [:p123 :job ?x]])"
    return lambda: len(json.loads(db.execute(goal))["results"])


PEERS = {"mnestic": mnestic, "minigraf": minigraf}
