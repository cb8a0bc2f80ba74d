"""The questions that people ask, such as the top five: beside SQL that is written for DuckDB, and over the timeline."""

import csv
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import flights
from harness import Bench, agree, apart, duration, is_importable, once, skipped, table
from workloads import episodes

# Some inputs, each a folder of CSV files, by name.
Data = Callable[[Bench], dict[str, Path]]


@dataclass
class Case:
    """The program's one goal and the SQL give the same columns. In SQL, each file is a view of its name."""

    name: str
    data: Data
    program: str
    sql: str
    # Another way to write it, if neither is faster on all data. The better one counts.
    other_sql: str | None = None


def openflights(bench: Bench) -> Path | None:
    return next((folder / "openflights" for folder in bench.real if (folder / "openflights").is_dir()), None)


def generated(bench: Bench, scale: int) -> Path:
    return bench.folder(f"legs-{scale}", partial(flights.write_generated, scale, bench.seed))


def legs(bench: Bench) -> dict[str, Path]:
    source = openflights(bench)
    real = {"OpenFlights": bench.folder("openflights", partial(flights.write_real, source))} if source else {}
    return real | {"generated, ten times": generated(bench, 10)}


def two_sizes(bench: Bench) -> dict[str, Path]:
    return {f"{flights.AIRPORTS * scale:,} airports": generated(bench, scale) for scale in (1, 10)}


def made_from(data: Data, kind: str, write: Callable[[Path, Path], None]) -> Data:
    return lambda bench: {
        label: bench.folder(f"{kind}-{source.name}", partial(write, source)) for label, source in data(bench).items()
    }


def timed(data: Data) -> Data:
    return lambda bench: made_from(data, "timed", partial(flights.write_timed, bench.seed))(bench)


links = partial(made_from, kind="links", write=flights.write_links)
parts = partial(made_from, kind="parts", write=flights.write_parts)

DISTANCES = "dist(gka, min(0)). dist(Y, min(D + Km)) :- dist(X, D), leg(X, Y, Km). ?- dist(To, Km)."
COMPONENTS = """component(X, min(X)) :- place(X).
    component(Y, min(C)) :- component(X, C), link(X, Y).
    ?- component(Place, Least)."""
MATERIALS = """need(Part, sum(N)) :- wanted(Part, N).
    need(Sub, sum(N * Each)) :- need(Part, N), uses(Part, Sub, Each).
    ?- need(Part, Total)."""

CASES = [
    Case(
        "shortest distances from one airport",
        legs,
        DISTANCES,
        """WITH RECURSIVE dist(airport, km) USING KEY (airport) AS (
             SELECT 'gka', 0::BIGINT
             UNION ALL
             SELECT dst, offer.km
             FROM (SELECT dst, min(dist.km + leg.km) AS km FROM dist JOIN leg ON src = airport GROUP BY dst) offer
             LEFT JOIN recurring.dist known ON known.airport = dst
             WHERE known.km IS NULL OR offer.km < known.km)
           FROM dist""",
        """WITH RECURSIVE dist(airport, km) USING KEY (airport, min(km)) AS (
             SELECT 'gka', 0::BIGINT UNION SELECT dst, dist.km + leg.km FROM dist JOIN leg ON src = airport)
           FROM dist""",
    ),
    Case(
        "components",
        links(legs),
        COMPONENTS,
        """WITH RECURSIVE component(name, least) USING KEY (name) AS (
             SELECT name, name FROM place
             UNION ALL
             SELECT dst, offer.least
             FROM (SELECT dst, min(least) AS least FROM component JOIN link ON src = name GROUP BY dst) offer
             JOIN recurring.component known ON known.name = dst
             WHERE offer.least < known.least)
           FROM component""",
        """WITH RECURSIVE component(name, least) USING KEY (name, min(least)) AS (
             SELECT name, name FROM place UNION SELECT dst, least FROM component JOIN link ON src = name)
           FROM component""",
    ),
    Case(
        "bill of materials",
        parts(legs),
        MATERIALS,
        # Each round adds what the paths of one more step need.
        """WITH RECURSIVE need(part, n) AS (
             SELECT part, n FROM wanted
             UNION ALL
             SELECT sub, sum(n * each)::BIGINT FROM need JOIN uses USING (part) GROUP BY sub)
           SELECT part, sum(n) FROM need GROUP BY part""",
        """WITH RECURSIVE need(part, n) USING KEY (part, sum(n)) AS (
             SELECT part, n FROM wanted
             UNION ALL
             SELECT sub, sum(n * each)::BIGINT FROM need JOIN uses USING (part) GROUP BY sub)
           FROM need""",
    ),
    Case(
        "five longest legs of each airport",
        legs,
        "?- leg(From, _, _), _Top = top[5] [K, T] : { leg(From, T, K) }, member([Km, To], _Top, Rank).",
        """SELECT src, km, dst, row_number() OVER (PARTITION BY src ORDER BY km DESC, dst DESC) - 1 AS rank
           FROM leg QUALIFY rank < 5""",
    ),
    Case(
        "median leg of each airport",
        legs,
        "?- leg(From, _, _), _Median = median K : { leg(From, _, K) }, Metres = 1000 * _Median.",
        "SELECT src, (1000 * median(km))::BIGINT FROM leg GROUP BY src",
    ),
    Case(
        "ten longest legs",
        legs,
        "?- leg(From, To, Km) order by Km desc limit 10.",
        "SELECT src, dst, km FROM leg ORDER BY km DESC, src, dst LIMIT 10",
    ),
]


def write_salaries(people: int, seed: int, folder: Path) -> None:
    """Twenty departments, so that each grows with the whole. A person has five salaries, which start at any time."""
    rng = random.Random(seed)
    lines = ["person,dept,pay,valid_from,valid_to\n"]
    for person in range(people):
        dept, shift = rng.randrange(20), rng.randrange(86_400_000)
        for start, end in episodes(rng, 5):
            until = end + shift if isinstance(end, int) else end
            lines.append(f"p{person},d{dept},{rng.randrange(30_000, 300_000)},{start + shift},{until}\n")
    (folder / "salary.csv").write_text("".join(lines))


def salaries(bench: Bench) -> dict[str, Path]:
    sizes = (10_000, 100_000)
    return {f"{n:,} people": bench.folder(f"salaries-{n}", partial(write_salaries, n, bench.seed)) for n in sizes}


# Each has a name, two inputs of which the second is ten times the first, and a program.
OVER_TIME: list[tuple[str, Data, str]] = [
    (
        "top five salaries of each department",
        salaries,
        "?- ever salary(_, D, _), _Top = top[5] [S, Q] : { salary(Q, D, S) }, member([Pay, P], _Top, Rank).",
    ),
    ("median salary of each department", salaries, "?- ever salary(_, D, _), M = median S : { salary(_, D, S) }."),
    ("shortest distances from one airport", timed(two_sizes), DISTANCES),
    ("components", timed(links(two_sizes)), COMPONENTS),
    ("bill of materials", timed(parts(two_sizes)), MATERIALS),
]


def same_rows(name: str, own: Path, other: Path) -> None:
    """Fails unless two CSV files have the same rows, but for whilom's columns of validity."""
    (_, *rows), (header, *others) = (csv.reader(file.read_text().splitlines()) for file in (own, other))
    differing = {tuple(row[: len(header)]) for row in rows} ^ set(map(tuple, others))
    agree(name, (len(rows), []), (len(others), sorted(differing)[:5]))


def beside_duckdb(bench: Bench) -> Iterator[list[str]]:
    own_rows = bench.scratch / "whilom.csv"
    for case in (case for case in CASES if bench.wants(case.name)):
        for label, folder in case.data(bench).items():
            command = [bench.whilom, "run", "-e", case.program, "--facts", folder, "--format", "csv"]
            ways = [(sql, bench.scratch / f"{at}.csv") for at, sql in enumerate([case.sql, case.other_sql]) if sql]
            peers = [[sys.executable, "-m", "peers.duckdb_query", sql, folder, out] for sql, out in ways]
            turns = [[once(each) for each in (command, *peers)] for _ in range(bench.runs)]
            own = min((turn[0] for turn in turns), key=lambda timing: timing.seconds)
            others = [timing for turn in turns for timing in turn[1:]]
            other = min(others, key=lambda timing: timing.seconds)
            query = min(timing.document()["seconds"] for timing in others)
            own_rows.write_text(own.output)
            if not all(apart(partial(same_rows, case.name, own_rows, out)) for _, out in ways):
                sys.exit(1)
            ratios = (f"{seconds / own.seconds:.2f}×" for seconds in (other.seconds, query))
            count = own.output.count("\n") - 1
            yield [case.name, label, f"{count:,}", str(own), str(other), duration(query), *ratios]


def over_time(bench: Bench) -> Iterator[list[str]]:
    for name, data, program in (case for case in OVER_TIME if bench.wants(case[0])):
        command = [bench.whilom, "run", "-e", program, "--count", "--format", "json", "--facts"]
        inputs = data(bench)
        small, large = (bench.best([*command, folder]) for folder in inputs.values())
        intervals = " and ".join(f"{timing.document()['intervals']:,}" for timing in (small, large))
        yield [name, " and ".join(inputs), intervals, str(small), str(large), f"{large.seconds / small.seconds:.1f}×"]


def each(bench: Bench) -> None:
    if not openflights(bench):
        skipped("OpenFlights", "`--real` names no folder that has `openflights`")
    if "duckdb" in bench.peers and is_importable("duckdb"):
        headings = "Question | Data | Rows | whilom | DuckDB | Its query alone | Ahead by | Ahead of the query by"
        table("Questions at one instant", headings, beside_duckdb(bench))
    table(
        "Questions over the whole timeline",
        "Question | Data | Intervals | Small | Large | Time grows",
        over_time(bench),
    )
