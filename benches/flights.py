"""Writes `leg.csv`, the direct flights between airports with their length: OpenFlights' own, or generated ones.

Both have the airport `gka`, for questions that start somewhere. Other inputs are made from that file.
"""

import csv
import itertools
import math
import random
import string
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from workloads import episodes

EARTH_KM = 6371
# About what OpenFlights has, once legs that several airlines fly are taken as one.
AIRPORTS, LEGS = 3_300, 37_000

Position = tuple[float, float]  # latitude and longitude, in radians


def kilometres(a: Position, b: Position) -> int:
    """The great-circle distance, by the haversine formula. It is at least 1, so that no cycle is free."""
    haversine = math.sin((b[0] - a[0]) / 2) ** 2 + math.cos(a[0]) * math.cos(b[0]) * math.sin((b[1] - a[1]) / 2) ** 2
    return max(1, round(2 * EARTH_KM * math.asin(min(1, math.sqrt(haversine)))))


def write(file: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    file.write_text(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


def read_legs(source: Path) -> list[list[str]]:
    return [line.split(",") for line in (source / "leg.csv").read_text().splitlines()[1:]]


def write_legs(folder: Path, positions: dict[str, Position], pairs: Iterable[tuple[str, str]]) -> None:
    legs = dict.fromkeys((a, b) for a, b in pairs if a != b and a in positions and b in positions)
    write(folder / "leg.csv", "src,dst,km", ((a, b, kilometres(positions[a], positions[b])) for a, b in legs))


def write_real(source: Path, folder: Path) -> None:
    """From `airports.dat` and `routes.dat`. An airport is named by its IATA code in lower case."""

    def rows(name: str) -> list[list[str]]:
        return list(csv.reader((source / name).read_text(encoding="utf-8").splitlines()))

    airports = rows("airports.dat")
    positions = {row[4].lower(): (math.radians(float(row[6])), math.radians(float(row[7]))) for row in airports}
    write_legs(folder, positions, ((row[2].lower(), row[4].lower()) for row in rows("routes.dat")))


def write_generated(scale: int, seed: int, folder: Path) -> None:
    """A network `scale` times as large. As in the real one, a few hubs have many legs, and each leg has a return."""
    rng = random.Random(seed)
    codes = ["".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=4)]
    names = rng.sample(codes, AIRPORTS * scale - 1)
    names.insert(len(names) // 10, "gka")
    positions = {name: (math.asin(rng.uniform(-1, 1)), rng.uniform(-math.pi, math.pi)) for name in names}
    weights = [(rank + 60 * scale) ** -1.3 for rank in range(len(names))]
    ends = rng.choices(names, weights, k=LEGS * scale - len(names))
    # Every airport gets at least one leg.
    pairs = zip([*names, *ends[: LEGS * scale // 2 - len(names)]], reversed(ends))
    write_legs(folder, positions, sorted(leg for a, b in pairs for leg in ((a, b), (b, a))))


def write_links(source: Path, folder: Path) -> None:
    """Each airport is a `place`, and each leg a `link` both ways."""
    links = sorted({link for a, b, _ in read_legs(source) for link in ((a, b), (b, a))})
    write(folder / "link.csv", "src,dst", links)
    write(folder / "place.csv", "name", dict.fromkeys(link[:1] for link in links))


def write_parts(source: Path, folder: Path) -> None:
    """A bill of materials in the network's shape.

    The airports are parts, in tiers by their number of legs, and each tier is four times the one above. A part uses
    those of any lower tier that it has a leg to, so it is reached by paths of many lengths. The top two are wanted.
    """
    legs = read_legs(source)
    busiest = [name for name, _ in Counter(name for leg in legs for name in leg[:2]).most_common()]
    tier = {name: (rank.bit_length() + 1) // 2 for rank, name in enumerate(busiest, 1)}
    write(folder / "uses.csv", "part,sub,each", ((a, b, 1 + int(km) % 4) for a, b, km in legs if tier[a] < tier[b]))
    write(folder / "wanted.csv", "part,n", ((name, 10) for name in busiest if tier[name] <= 2))


def write_timed(seed: int, source: Path, folder: Path) -> None:
    """The same files, where one row in ten holds for just a while."""
    rng = random.Random(seed)
    for file in sorted(source.glob("*.csv")):
        header, *lines = file.read_text().splitlines()
        rows = ((line, *(episodes(rng, 2)[0] if rng.random() < 0.1 else ("", ""))) for line in lines)
        write(folder / file.name, f"{header},valid_from,valid_to", rows)
