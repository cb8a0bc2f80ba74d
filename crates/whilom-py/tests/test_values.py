import enum
import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy
import pandas
import pytest
import whilom
from support import refused, rows, utc


def echo(value: object) -> object:
    return whilom.memory().query("X = $v", {"v": value})[0]["X"]


@pytest.mark.parametrize(
    "value",
    [
        *(0, -(2**63), 2**63 - 1, 1.5, 1e300, "", 'é"\n\0🙂', True, False),
        *(
            2**63,
            12345678901234567000,
            10**37 + 1,
            Decimal("12345678901234567.89"),
            None,
            [],
            [1, "a", [None, utc(2020)]],
        ),
        *(utc(1), datetime(9999, 12, 31, 23, 59, 59, 999000, UTC), timedelta(milliseconds=-1), timedelta.min),
        *(whilom.INF, whilom.NEG_INF, whilom.Time(-(10**14)), whilom.Time(-62135596800001)),
        *(whilom.Duration(2**63 - 1), whilom.Duration(2**62), whilom.Statement(7), whilom.Node("0f" * 16)),
    ],
)
def test_a_value_comes_back_as_it_went(value: object) -> None:
    assert echo(value) == value and type(echo(value)) is type(value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2.0, 2),
        (date(2020, 2, 29), utc(2020, 2, 29)),
        (datetime(2020, 1, 1, 2, tzinfo=timezone(timedelta(hours=2))), utc(2020)),
        (datetime(1969, 12, 31, 23, 59, 59, 999999, UTC), utc(1970) - timedelta(milliseconds=1)),
        (timedelta(microseconds=-1), timedelta(milliseconds=-1)),
        (pandas.Timestamp("2020-01-01T01:00:00.000000001", tz="Europe/Oslo"), utc(2020)),
        (pandas.Timedelta(-1), timedelta(milliseconds=-1)),
        (numpy.int32(3), 3),
        (numpy.float64(0.5), 0.5),
        (numpy.True_, True),
        (numpy.str_("a"), "a"),
        (Decimal(9007199254740993), 9007199254740993),
        (Decimal("0.10"), 0.1),
        (float("nan"), None),
        (pandas.NA, None),
        ((1, (2.0,)), [1, [2]]),
        (numpy.array([1, 2]), [1, 2]),
        (enum.StrEnum("Colour", ["red"]).red, "red"),
        ({"duration": 500}, timedelta(milliseconds=500)),
    ],
)
def test_a_kindred_value_is_converted(value: object, expected: object) -> None:
    assert echo(value) == expected and type(echo(value)) is type(expected)


def test_times_agree_with_the_language() -> None:
    chance = random.Random(1)
    for _ in range(200):
        moment = utc(1) + timedelta(milliseconds=chance.randrange(9998 * 365 * 86_400_000))
        goal = f"X = {moment.isoformat(timespec='milliseconds')}, X = $v"
        assert rows(whilom.memory().query(goal, {"v": moment})) == [(moment,)]


@pytest.mark.parametrize(
    ("value", "fix"),
    [
        (datetime(2020, 1, 1), "tzinfo=datetime.UTC"),
        (pandas.Timestamp("2020-01-01"), "naive"),
        (numpy.datetime64("2020-01-01"), "zone"),
        (numpy.timedelta64(1, "s"), "timedelta"),
        (float("inf"), "finite"),
        (Decimal("inf"), "finite"),
        (10**38 + 1, "as a string"),
        (2**2000, "as a string"),
        ({1}, "list"),
        (b"a", "bytes"),
        ("\ud800", "surrogate"),
        (whilom.Node("x"), "32 hex digits"),
    ],
)
def test_what_is_no_value_is_refused_with_the_fix(value: object, fix: str) -> None:
    with refused("input", "`$v`", fix):
        echo(value)


def test_a_list_that_holds_itself_is_refused() -> None:
    endless = []
    endless.append(endless)
    with refused("limit", "`$v`", "64 deep"):
        echo(endless)


def test_a_naive_option_is_refused() -> None:
    with refused("input", "as_of", "naive"):
        whilom.memory().query("X = 1", as_of=datetime(2020, 1, 1))


def test_infinities_order_with_times() -> None:
    assert sorted([whilom.INF, utc(2020), whilom.NEG_INF]) == [whilom.NEG_INF, utc(2020), whilom.INF]
    assert timedelta(days=1) < whilom.Duration(2**63 - 1)
