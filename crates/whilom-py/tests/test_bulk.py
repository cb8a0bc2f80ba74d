from collections import namedtuple
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pandas
import polars
import pyarrow
import pytest
import whilom
from support import refused, rows, timeline, utc

NAMES = ["valid_to", "Company", "person", "valid_from"]
ROWS = [(utc(2021), "acme", "al", utc(2020)), (None, "globex", "al", utc(2021)), (None, "acme", "bo", None)]
JOBS = [("al", "acme", [(utc(2020), utc(2021))]), ("al", "globex", [(utc(2021), None)]), ("bo", "acme", [(None, None)])]
DICTS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
MONTHS = pandas.period_range("2024-01", periods=2, freq="M")
SOURCES: dict[str, Callable[[], tuple[object, ...]]] = {
    "generator": lambda: ((list(row) for row in ROWS), NAMES),
    "named tuples": lambda: (map(namedtuple("Job", NAMES)._make, ROWS),),
    "dicts": lambda: (DICTS,),
    "sparse dicts": lambda: ([{k: v for k, v in row.items() if v} | {"other": 1} for row in DICTS], NAMES),
    "columns": lambda: (dict(zip(NAMES, zip(*ROWS, strict=True), strict=True)),),
    "pandas": lambda: (pandas.DataFrame(DICTS, index=[7, 3, 4]),),
    "pandas rows": lambda: (pandas.DataFrame(DICTS).itertuples(index=False),),
    "categories": lambda: (pandas.DataFrame(DICTS).astype({"person": "category"}),),
    "polars": lambda: (polars.DataFrame(DICTS),),
    "batches": lambda: (pyarrow.Table.from_pylist(DICTS).to_reader(max_chunksize=2),),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_statements(db: whilom.Database, source: str) -> None:
    db.execute("relation job(person, company).")
    report = db.load("job", *SOURCES[source]())
    assert (report.asserted, report.warnings, timeline(db, "job(P, C)")) == (3, [], JOBS)


def test_a_keyed_row_stops_at_the_next_start_unless_it_is_endless(db: whilom.Database) -> None:
    db.execute("relation pay(who, amount) key(who).")
    names = ["who", "amount", "start", "valid_to"]
    db.load("pay", [("al", 2, "2021-01-01", ""), ("al", 1, date(2020, 1, 1), None)], names, valid_from="start")
    assert timeline(db, "pay(al, N)") == [(1, [(utc(2020), utc(2021))]), (2, [(utc(2021), None)])]
    clash = [("bo", None, None, None), ("bo", 1, utc(2020), whilom.INF), ("bo", 2, utc(2021), None)]
    with pytest.raises(whilom.Error, match="index 1 and 2"):
        db.load("pay", clash, names, valid_from="start", skip_incomplete=True)


@pytest.mark.parametrize(
    ("data", "code", "words"),
    [
        ([(1, 2), (3,)], "input", "index 1"),
        ([(1,), ("1",)], "type", "index 1"),
        (["ab"], "input", "(value,)"),
        ([1], "input", "(value,)"),
        ([{1, 2}], "input", "set"),
        ([()], "input", "no values"),
        ([], "input", "declare"),
        ([{"a": 1}, {"a": 2, "b": 3}], "input", "columns="),
        ({"a": "one"}, "input", "in a list"),
        ({"a": [1], "b": [1, 2]}, "input", "length"),
        ([{"a": 1, "valid_from": 2020}], "input", "no time"),
        ([{"a": 1, "valid_from": utc(2021), "valid_to": utc(2020)}], "input", "never"),
        ([("x" * (17 << 20),)], "limit", "16 MiB"),
        (pandas.DataFrame({"a": [datetime(2020, 1, 1)]}), "input", "tz_localize"),
        (pandas.DataFrame({"a": [1.0, float("inf")]}), "input", "index 1"),
        (polars.DataFrame({"a": [b"\xff"]}), "input", 'the column "a"'),
        (pandas.DataFrame({"a": MONTHS}), "input", "start_time"),
        (pandas.DataFrame({"a": [1, 2]}, index=MONTHS.rename("month")), "input", "pandas.period"),
        (pandas.DataFrame({"a": pandas.Categorical(MONTHS)}), "input", "pandas.period"),
        (pandas.DataFrame({"a": pandas.interval_range(0, 2)}), "input", "pandas.interval"),
        (pyarrow.table({"a": pyarrow.array([1], pyarrow.opaque(pyarrow.int64(), "money", "db"))}), "input", "opaque"),
        (pandas.DataFrame({"a": [1]}, index=pandas.Index([2], name="a")), "input", "both named"),
        (pyarrow.table(pandas.DataFrame({"a": [5, 6]}).rename_axis("a")), "input", "both named"),
        (pyarrow.table(pandas.DataFrame({"a": [5, 6]}).rename_axis("id")).slice(1), "input", "preserve_index"),
        (pandas.DataFrame(index=[1, 2]), "input", "no columns"),
        ({"a": {0: "x"}}, "input", "give a list"),
        ({"a": {1, 2}, "b": [1, 2]}, "input", "give a list"),
        (polars.Series([1]), "input", "whole frame"),
        (pyarrow.table({"a": pyarrow.array([Decimal(1), Decimal("1" * 39)])}), "input", "index 1"),
    ],
)
def test_bad_rows_load_nothing(data: object, code: str, words: str) -> None:
    db = whilom.memory()
    with refused(code, words):
        db.load("p", data)
    assert db.log() == []


@pytest.mark.parametrize(
    ("index", "names", "expected"),
    [
        (pandas.RangeIndex(10, 30, 10, name="id"), ["town", "id"], [("Ayr", 10), ("Ely", 20)]),
        (pandas.Index([7, 3], name="id"), ["town", "id"], [("Ayr", 7), ("Ely", 3)]),
        (pandas.MultiIndex.from_product([["a"], range(2)], names=[None, "n"]), ["town", "n"], [("Ayr", 0), ("Ely", 1)]),
        (pandas.Index(["Ayr", "Ely"], name="town"), ["town"], [("Ayr",), ("Ely",)]),
        (pandas.RangeIndex(2), ["town"], [("Ayr",), ("Ely",)]),
    ],
)
def test_a_named_index_is_a_column(index: object, names: list[str], expected: list[object]) -> None:
    db = whilom.memory()
    [relation] = db.load("p", pandas.DataFrame({"town": ["Ayr", "Ely"]}, index=index)).relations
    assert ([column.name for column in relation.columns], relation.columns[0].type) == (names, "string")
    assert rows(db.query(f"p({', '.join(map(str.title, names))})")) == expected


@pytest.mark.parametrize("form", [lambda table: table, lambda table: table.to_batches()[0], pyarrow.Table.to_reader])
def test_a_range_index_in_a_table_s_metadata_is_a_column(form: Callable[[object], object]) -> None:
    db, frame = whilom.memory(), pandas.DataFrame({"town": ["Ayr", "Ely"]}, index=pandas.RangeIndex(20, 0, -10))
    db.load("named", form(pyarrow.Table.from_pandas(frame.rename_axis("id"))))
    db.load("unnamed", form(pyarrow.Table.from_pandas(frame)))
    assert rows(db.query("named(Town, Id)")) == [("Ayr", 20), ("Ely", 10)]
    assert rows(db.query("unnamed(Town)")) == [("Ayr",), ("Ely",)]


def test_a_generator_may_fail_or_use_the_store(db: whilom.Database) -> None:
    def generate() -> Iterator[tuple[int | None]]:
        yield (db.execute("other(1).").tx,)
        raise LookupError

    with pytest.raises(LookupError):
        db.load("p", generate())
    assert [relation.name for relation in db.schema().relations] == ["other"]


def test_loads_reload_and_replay() -> None:
    db = whilom.memory()
    db.execute("relation p(k, x) key(k).", tx_time="2019-01-01")
    table = [(1, 2, "2020-01-01", "2021-01-01"), (1, 3, "2021-01-01", None)]
    report = db.load("p", table, columns=["k", "x", "a", "b"], tx_from="a", tx_to="b")
    assert (report.tx, report.transactions, rows(db.query("p(1, X)", as_of="2020-06-01"))) == (3, 2, [(2,)])
    assert db.load("p", [(1, 4)], snapshot_at="2022-01-01").retracted == 1
    assert db.load("p", [(2, 5)], merge=True).retracted == 0
    assert db.load("p", [(2, 5)], replace=True).retracted == 2


def test_loads_meet_constraints_and_options(db: whilom.Database) -> None:
    db.define("rules", "relation n(x: number). constraint small :- n(X), X > 9.")
    with pytest.raises(whilom.ConstraintViolation):
        db.load("n", [(1,), (10,)])
    assert db.load("n", [(1,)], dry_run=True).tx is None
    assert db.load("n", []).asserted == 0
    with refused("input", "skip_incomplete"):
        db.load("n", [(2,), (None,)])
    report = db.load("n", [(None,), (2,)], skip_incomplete=True)
    assert ("index 0" in report.warnings[0].message, rows(db.query("n(X)"))) == (True, [(2,)])


@pytest.mark.parametrize(
    ("array", "value"),
    [
        (pyarrow.array([-1], pyarrow.int8()), -1),
        (pyarrow.array([0.1], pyarrow.float32()), 0.1),
        (pyarrow.array([2**63], pyarrow.uint64()), 2**63),
        (pyarrow.array([float("nan")]), None),
        (pyarrow.array([None]), None),
        (pyarrow.array([Decimal("12345678901234567.89")]), Decimal("12345678901234567.89")),
        (pyarrow.array([Decimal("1.50")]), 1.5),
        (pyarrow.array([Decimal("9007199254740993.0")]), 9007199254740993),
        (pyarrow.array([date(1969, 1, 1)]), utc(1969)),
        (pyarrow.array([-1], pyarrow.timestamp("ns", "Asia/Tokyo")), utc(1970) - timedelta(milliseconds=1)),
        (pyarrow.array([2], pyarrow.duration("s")), timedelta(seconds=2)),
        (pyarrow.array([2], pyarrow.int8()).cast(pyarrow.bool8()), True),
        (pyarrow.array(["{}"], pyarrow.json_()), "{}"),
        (pyarrow.array([False, True]).slice(1), True),
        (pyarrow.array(["a", "b"]).dictionary_encode().slice(1), "b"),
    ],
)
def test_arrow_types(array: object, value: object) -> None:
    db = whilom.memory()
    db.load("p", pyarrow.table({"x": array}))
    assert rows(db.query("p(X)")) == [(value,)]


def test_an_answer_loads_back_unchanged(db: whilom.Database) -> None:
    db.execute("p(a, 1, true, 2020-01-01, 3d) to 2020-01-01. p(a, 1, true, 2020-01-01, 3d) from 2021-01-01.")
    db.execute("p(b, 1.5, false, 1900-01-01, 1ms) as S. cites(S, node(n, 1)).")
    goal = "p(A, B, C, D, E)"
    answer = db.query(goal, ever=True)
    assert answer.to_arrow().column_names == [*"ABCDE", "valid_from", "valid_to"]
    for table in (answer, answer.to_arrow(), answer.to_pandas(), answer.to_polars()):
        copy = whilom.memory()
        assert (copy.load("p", table).asserted, timeline(copy, goal)) == (3, timeline(db, goal))
    db.load("again", db.query("cites(S, N)"))
    assert rows(db.query("again(S, N)")) == rows(db.query("cites(S, N)"))


def test_answers_that_arrow_holds_badly() -> None:
    db = whilom.memory()
    assert db.query("X = 1, X > 1").to_polars().shape == (0, 1)
    assert db.query("X = inf").to_arrow().to_pylist() == [{"X": None}]
    assert db.query("1 < 2").to_arrow().num_rows == 1
    with refused("type", "string(X)"):
        db.query("X = 1 ; X = a").to_polars()


def test_decimals_nulls_and_lists_go_out_and_in_exactly(db: whilom.Database) -> None:
    db.execute('p(a, 12345678901234567.89, [1, null], [1, "x"]). p(b, null, [], null). p(null, 0.5, null, [[2]]).')
    goal = "p(A, B, C, D)"
    table = db.query(goal).to_arrow()
    assert table["B"].to_pylist() == [Decimal("12345678901234567.89"), None, Decimal("0.5")]
    assert (table["B"].type, table["C"].to_pylist()) == (pyarrow.decimal128(38, 2), [[1, None], [], None])
    copy = whilom.memory()
    copy.load("p", table)
    assert rows(copy.query(goal)) == rows(db.query(goal))


def test_a_struct_gives_a_column_for_each_field(db: whilom.Database) -> None:
    frame = polars.DataFrame({"who": ["al", "bo"], "home": [{"town": "Ayr", "rooms": [1, 2]}, None]})
    [relation] = db.load("p", frame).relations
    assert [column.name for column in relation.columns] == ["who", "home_town", "home_rooms"]
    assert db.query("p(W, T, R), N = length(R)").to_polars().drop("R").rows() == [("al", "Ayr", 2), ("bo", None, None)]


def test_an_answer_with_no_rows_has_its_types(db: whilom.Database) -> None:
    db.define("hr", "relation job(who: string, since: time). senior(W, Age) :- job(W, S), Age = 2030-01-01 - S.")
    schema = db.query("senior(W, Age)").to_arrow().schema
    assert schema.types == [pyarrow.large_string(), pyarrow.duration("ms")]


def test_a_parquet_file_is_imported(db: whilom.Database, tmp_path: Path) -> None:
    polars.DataFrame(DICTS).write_parquet(tmp_path / "job.parquet")
    db.execute("relation job(person, company).")
    db.import_files(tmp_path / "job.parquet")
    assert timeline(db, "job(P, C)") == JOBS


def test_repeated_rows_count_unless_distinct(db: whilom.Database) -> None:
    sales = [("tea", 3), ("tea", 3), ("jam", 4)]
    reports = [db.load("sale", sales), db.load("sale", sales), db.load("kind", sales, distinct=True)]
    assert [(report.asserted, report.repeats) for report in reports] == [(3, 1), (0, 1), (2, 1)]
    assert rows(db.query("A = sum P : { sale(_, P) }, B = sum Q : { kind(_, Q) }")) == [(10, 7)]


def test_a_row_with_an_end_closes_its_statement(db: whilom.Database) -> None:
    db.load("job", [{"person": "al", "valid_from": utc(2020), "valid_to": None}])
    report = db.load("job", [{"person": "al", "valid_from": utc(2020), "valid_to": utc(2021)}])
    assert (report.asserted, report.closed) == (0, 1)
    assert timeline(db, "job(P)") == [("al", [(utc(2020), utc(2021))])]
