from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
import whilom

ENDLESS = "between(1, 100000, A), between(1, 100000, B), between(1, 100000, C), A + B + C < 0"


def utc(year: int, month: int = 1, day: int = 1) -> datetime:
    return datetime(year, month, day, tzinfo=UTC)


def rows(answer: whilom.Answer) -> list[tuple[object, ...]]:
    return [row.values for row in answer]


def timeline(db: whilom.Database, goal: str) -> list[tuple[object, ...]]:
    return [(*row.values, row.valid) for row in db.query(goal, ever=True)]


@contextmanager
def refused(code: str, *words: str) -> Iterator[None]:
    with pytest.raises(whilom.Error) as caught:
        yield
    assert caught.value.code == code, caught.value
    assert [word for word in words if word not in caught.value.message] == [], caught.value.message
