"""What the peers of the store share: a reader of the `memory` workload, its writes, and a clock."""

import csv
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from workloads import DAY, START

AT = 1_704_067_200_000  # 2024-01-01
NEVER = 2**61  # stands for an open end, and leaves room to add a window

Row = tuple[str, str, int, int]


def rows(file: Path) -> Iterator[Row]:
    """Every relation as (a, b, valid_from, valid_to); b is empty for a unary one."""
    with open(file, newline="") as text:
        reader = csv.reader(text)
        has_time = next(reader)[-1] == "valid_to"
        for cells in reader:
            *args, start, end = cells if has_time else [*cells, "", ""]
            yield args[0], args[1] if args[1:] else "", int(start or -NEVER), int(end or NEVER)


def count_people(directory: Path) -> int:
    return sum(1 for _ in rows(directory / "email.csv"))


def spread(run: int, people: int) -> str:
    """A different person each run, far from the previous one."""
    return f"p{(run + 1) * 7919 % people}"


def hires(serial: int, size: int, people: int) -> list[Row]:
    """One-day jobs, years before the data, for existing people: no constraint refuses them."""
    start = START - (2000 + serial) * DAY
    return [(spread(serial * 100 + at, people), f"c{at % 20}", start, start + DAY) for at in range(size)]


def timed(runs: int, call: Callable[[int], object]) -> float:
    """Median milliseconds of up to `runs` calls; none starts after 20 seconds, or after 3 once there are five."""
    began = time.perf_counter()
    samples: list[float] = []
    while len(samples) < runs and time.perf_counter() - began < (20 if len(samples) < 5 else 3):
        start = time.perf_counter()
        call(len(samples))
        samples.append(time.perf_counter() - start)
    return round(statistics.median(samples) * 1000, 4)
