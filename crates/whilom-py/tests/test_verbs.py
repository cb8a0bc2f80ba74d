import json
import pickle
from datetime import date, timedelta
from pathlib import Path

import pytest
import whilom
from support import refused, rows, timeline, utc

ORG = "colleague(A, B) :- job(A, C), job(B, C), A != B. constraint one_job: job(P, A), job(P, B) => A = B."


@pytest.fixture
def org(db: whilom.Database) -> whilom.Database:
    db.execute("job(alice, acme) from 2020-01-01. job(bob, acme) from 2021-01-01.")
    db.define("org", ORG)
    db.execute("retract job(alice, acme) from 2022-01-01.", meta={"time": "noon"})
    return db


def test_a_goal_is_about_now_unless_asked_otherwise(org: whilom.Database) -> None:
    goal = "colleague(alice, Who)"
    assert not org.query(goal)
    assert timeline(org, goal) == [("bob", [(utc(2021), utc(2022))])]
    assert org.query(goal, as_of=2, ever=True)[0].valid == [(utc(2021), None)]
    assert org.query(goal, from_="2021-06-01")[0].valid == [(utc(2021, 6), utc(2022))]
    answer = org.query(goal, at=date(2021, 6, 1), as_of=None, ever=False)
    assert (answer.at, answer.tx, answer.columns, answer[0].valid) == (utc(2021, 6), 3, ["Who"], None)
    assert rows(org.query(goal, as_of=1, rules_as_of="latest")) == [("bob",)]
    assert org.query(goal, as_of=org.log()[-1].time).tx == 3


def test_answers_and_rows_are_sequences(db: whilom.Database) -> None:
    db.execute("n(1, a). n(2, b). n(3, c).")
    answer = db.query("n(X, Y)")
    assert (len(answer), answer[-1]["Y"], answer[0][-1], answer[0].to_dict()) == (3, "c", "a", {"X": 1, "Y": "a"})
    assert [x for x, _ in answer[::-2]] == [3, 1]
    assert answer.rows == list(answer) == list(reversed(answer))[::-1]
    assert len({*answer, *db.query("n(X, Y)")}) == 3
    for index in (3, -4, 10**30):
        with pytest.raises(IndexError):
            answer[index]
    with pytest.raises(KeyError, match="among X, Y"):
        answer[0]["Z"]
    cut, counted = db.query("n(X, Y)", limit=1), db.query("n(X, Y)", count=True)
    assert (len(cut), cut.truncated, cut.tuples, len(counted), counted.tuples) == (1, True, 3, 0, 3)
    assert db.query("n(1, a)") and db.query("n(1, a)")[0]
    assert json.loads(cut.to_json())["rows"] == [{"values": [1, "a"]}]


def test_reports(db: whilom.Database) -> None:
    db.execute("relation pay(who, amount) key(who). pay(al, 1) from 2020-01-01.")
    script = "pay(al, 2) from 2021-01-01 as S. ?- pay(al, N)."
    dry = db.execute(script, dry_run=True)
    assert (dry.tx, rows(dry.answers[0])) == (None, [(2,)])
    report = db.execute(script, if_tx=1, request_id="r")
    assert (report.tx, report.asserted, report.replaced[0].lost) == (2, 1, [(utc(2021), None)])
    assert rows(db.query("pay(al, N) as _S, _S = $s", {"s": report.statements["S"]})) == [(2,)]
    assert db.execute(script, request_id="r").time == report.time == db.log()[-1].time
    with refused("conflict", "`if_tx` 2"):
        db.execute(script, if_tx=1)
    assert db.execute("?- pay(al, N).").tx is None
    assert "pay" in db.execute("pays(al, 1).").warnings[0].message


def test_a_refusal_carries_its_violations(org: whilom.Database) -> None:
    with pytest.raises(whilom.ConstraintViolation) as caught:
        org.execute("job(bob, globex) from 2024-01-01.")
    error = pickle.loads(pickle.dumps(caught.value))
    expected = whilom.Violation("one_job", "error", ["P", "A", "B"], ("bob", "acme", "globex"), [(utc(2024), None)])
    assert (error.code, error.violations[0]) == ("constraint", expected)
    assert not org.check().failed
    org.define("late", "constraint nobody :- job(bob, C).", allow_existing=True)
    assert org.check().failed and org.check().violations[0].values == ("acme",)


def test_errors_point_into_the_text(db: whilom.Database) -> None:
    with pytest.raises(whilom.Error) as caught:
        db.execute("a(1).\nb(X, --at")
    assert (caught.value.code, caught.value.line) == ("syntax", 2)
    assert "b(X, --at" in str(caught.value)
    with refused("input", 'params={"p": …}'):
        db.query("X = $p")


@pytest.mark.parametrize(
    "options",
    [
        {"at": "2020-01-01", "ever": True},
        {"at": 2020},
        {"as_of": True},
        {"as_of": -1},
        {"limit": -1},
        {"ever": "no"},
        {"timeout": -1},
        {"threads": 0},
        {"cancel": 1},
    ],
)
def test_bad_options_are_refused(options: dict[str, object]) -> None:
    with refused("input", next(iter(options))):
        whilom.memory().query("X = 1", **options)


def test_options_are_those_of_the_other_surfaces(db: whilom.Database) -> None:
    page = db.query("between(1, 5, X)", offset=1, limit=2, memory="2GiB", timeout="1min", max_growth=10)
    assert (rows(page), page.truncated, page.tuples) == ([(2,), (3,)], True, 5)
    page = db.query("between(1, 9, X) order by X desc limit 4", offset=1, limit=2)
    assert (rows(page), page.truncated, page.tuples) == ([(8,), (7,)], True, 4)
    clipped = db.query("T = now", now=date(2020, 1, 1), from_="now")
    assert (rows(clipped), clipped.during) == ([(utc(2020),)], (utc(2020), None))
    with refused("limit", "0.0 MiB", "raise `memory`"):
        db.query("between(1, 100000, X)", memory="1KiB")


def test_an_option_of_another_verb_is_refused() -> None:
    with pytest.raises(TypeError, match="dry_run"):
        whilom.memory().query("X = 1", dry_run=True)
    with pytest.raises(TypeError, match='"at"'):
        whilom.memory().load("p", [(1,)], at="2020-01-01")


def test_why(org: whilom.Database) -> None:
    proof = org.why("colleague($p, bob)", {"p": "alice"}, ever=True)
    assert proof and proof.valid == [(utc(2021), utc(2022))]
    assert proof.steps[proof.roots[0]].bindings == {"A": "alice", "B": "bob", "C": "acme"}
    assert {step.values for step in proof.steps if step.kind == "statement"} == {("alice", "acme"), ("bob", "acme")}
    assert "colleague" in str(proof) and proof.to_dot().startswith("digraph")
    absent = org.why("colleague(alice, bob)")
    assert not absent and absent.failures[0].literal == "job(A, C)"


def test_diff_and_history(org: whilom.Database) -> None:
    diff = org.diff("job(P, C)", since=1)
    assert (diff.until, rows(diff.added), diff.removed[0].valid) == (3, [], [(utc(2022), None)])
    assert not org.diff("job(P, C)", since=1, until=2)
    history = org.history("job(alice, C)")
    assert [(row.tx, row.valid) for row in history] == [
        ((1, 3), [(utc(2020), None)]),
        ((3, None), [(utc(2020), utc(2022))]),
    ]
    assert json.loads(history.to_json())["rows"][0]["tx"] == [1, 3]
    assert history.to_arrow().column("tx_to").to_pylist() == [3, None]


def test_a_store_describes_itself(org: whilom.Database) -> None:
    schema = org.schema()
    assert [(relation.name, relation.statements, relation.rules) for relation in schema.relations] == [
        ("colleague", 0, 1),
        ("job", 2, 0),
    ]
    assert (schema.programs[0].name, schema.constraints[0].name) == ("org", "one_job")
    assert [(entry.tx, entry.meta) for entry in org.log(limit=1)] == [(3, {"time": "noon"})]
    explanation = org.explain("colleague(A, B)", ever=True).explanation
    assert explanation and explanation.rules[0].steps
    assert "colleague" in org.graph()


def test_prepared_goals_follow_the_store_and_snapshots_do_not(org: whilom.Database) -> None:
    goal, snapshot = org.prepare("job($p, C)"), org.snapshot()
    org.execute("job(carol, globex).")
    assert rows(goal.query({"p": "carol"})) == [("globex",)]
    assert (snapshot.tx, rows(snapshot.query("job(carol, C)"))) == (3, [])


def test_files_and_scripts(db: whilom.Database, tmp_path: Path) -> None:
    (tmp_path / "stay.csv").write_text("who;valid_from\nal;03/04/2024\n")
    with refused("input", "`time_format` dmy"):
        db.import_files(tmp_path / "stay.csv")
    db.import_files([tmp_path / "stay.csv"], time_format="dmy")
    assert timeline(db, "stay(W)") == [("al", [(utc(2024, 4, 3), None)])]
    ran = whilom.run("?- stay($w).", {"w": "al"}, facts=tmp_path, time_format="mdy", timeout=timedelta(minutes=1))
    assert ran.answers[0][0].valid == [(utc(2024, 3, 4), None)]
    assert whilom.fmt("p(X):-q(X).") == "p(X) :- q(X).\n"
    assert whilom.graph("p(X) :- q(X).").startswith("digraph")


def test_opening_and_closing(tmp_path: Path) -> None:
    with pytest.raises(whilom.Error):
        whilom.open(tmp_path / "db", create=False)
    with whilom.create(tmp_path / "db", "sqlite") as db:
        db.execute("p(1).")
    with refused("input", "closed"):
        db.query("p(X)")
    with pytest.raises(whilom.Error):
        whilom.create(tmp_path / "db")
    with refused("input", '"redb" or "sqlite"'):
        whilom.open(tmp_path / "other", backend="postgres")
    again = whilom.open(str(tmp_path / "db"))
    assert (again.backend, rows(again.query("p(X)"))) == ("sqlite", [(1,)])


def test_tables_keep_text_as_text_and_say_when_they_cut() -> None:
    db = whilom.memory()
    db.load("note", [("<script>\x1b[2J",), ("12",), *((f"n{n}",) for n in range(100))])
    answer = db.query("note(Text)", ever=True)
    assert "<script>" not in answer._repr_html_() and "<td>&quot;&lt;script&gt;" in answer._repr_html_()
    assert "\x1b" not in repr(answer) and '"12"' in repr(answer) and "40 of 102 rows" in repr(answer)
    assert "0 rows" in db.query("note(none)")._repr_html_()
    assert repr(answer[0]) == "Row(Text='12', valid=[(None, None)])"


def test_an_ordered_answer_keeps_its_order_in_every_form(db: whilom.Database) -> None:
    goal, params = "n(X) order by X mod 7 desc, X desc limit $most", {"most": 23}
    expected = sorted(range(1, 41), key=lambda n: (n % 7, n), reverse=True)[:23]
    script = f"assert n(X) from 2020-01-01 :- between(1, 40, X). ?- {goal}."
    for answer in [
        db.execute(script, params).answers[0],
        whilom.run(script, params).answers[0],
        db.query(goal, params, ever=True),
        db.prepare(goal).query(params),
        db.snapshot().query(goal, params),
        db.history(goal, params),
        db.diff(goal, params, since=0).added,
    ]:
        assert [row["X"] for row in answer] == [answer[at][0] for at in range(-23, 0)] == expected
        assert answer.to_arrow()["X"].to_pylist() == expected
    pages = [db.query(goal, params, offset=offset, limit=10) for offset in (0, 10, 20)]
    assert [row["X"] for page in pages for row in page] == expected
    assert [page.truncated for page in pages] == [True, True, False]


def test_about(org: whilom.Database) -> None:
    org.execute("zip(alice, 94110) as S. source(S, form).")
    job, code = org.about("alice").facts
    assert job == whilom.Known(1, "job", ("alice", "acme"), [(utc(2020), utc(2022))], holds_now=False)
    assert org.about("alice", at=date(2024, 1, 1)).facts == org.about(94110).facts == [code]
    assert org.about("alice", as_of=1).facts[0].valid == [(utc(2020), None)]
    assert code.statement and org.about(whilom.Statement(code.statement)).facts[0].relation == "source"
    assert (org.about("Ali").facts, org.about("Ali").nearest) == ([], ["alice"])
    assert 'did you mean "alice"?' in org.query('zip("Ali", Z)').warnings[0].message
    assert not org.query("zip($p, Z)", {"p": "Ali"}).warnings
    with refused("input", "null"):
        org.about(None)


def test_results_have_the_values_that_answers_have(db: whilom.Database) -> None:
    fact = "p(a, 2024-01-01, 1.5, 1.23456789012345678901, [5min, [2024-01-01, 0.1234567890123456789012]])"
    db.execute(f"{fact}.")
    expected = repr(db.query("p(A, B, C, D, E)")[0].values)
    assert "Decimal" in expected and "timedelta" in expected
    for found in (db.why(fact).steps[0], db.about("a").facts[0], db.recall("p").hits[0]):
        assert repr(found.values) == expected


def test_recall(org: whilom.Database) -> None:
    org.execute('said(bob, 2024-05-01, "Acme moved offices") as S. source(S, chat).')
    (hit,) = org.recall("Did the office move?").hits
    assert (hit.values, hit.holds_now) == (("bob", utc(2024, 5), "Acme moved offices"), True)
    assert [fact.values for fact in hit.cited_by] == [(whilom.Statement(hit.statement), "chat")] and hit.score > 0
    assert [hit.values[0] for hit in org.recall("acme", relation="job").hits] == ["alice", "bob"]
    assert [hit.relation for hit in org.recall("acme", about=date(2024, 5, 1)).hits] == ["said"]
    assert len(org.recall("acme", relation=["job", "said"], at="now").hits) == 2
    assert org.recall("acme", limit=1).truncated and not org.recall("office", as_of=3).hits
    assert '"alice"' in org.recall("acme", about="Ali").warnings[0].message
    with refused("unknown_relation", "`job`"):
        org.recall("acme", relation="jobs")
