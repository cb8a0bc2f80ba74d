import gzip
import io
from pathlib import Path

import pytest
import whilom
from support import refused, rows


def fill(db: whilom.Database) -> None:
    db.execute("job(alice, acme) from 2020-01-01 as S. source(S, hr). job(bob, acme).", meta={"by": "alice"})
    db.define("staff", "works(P) :- job(P, _). materialize works.")
    db.execute("retract job(alice, acme) from 2022-06-01.")


def dumped(db: whilom.Database) -> bytes:
    db.dump(out := io.BytesIO())
    return out.getvalue()


def test_a_dump_comes_back_from_a_path_or_a_stream(db: whilom.Database, tmp_path: Path) -> None:
    fill(db)
    assert db.dump(tmp_path / "dump") == whilom.Carried(3, len(dumped(db)))
    with gzip.open(tmp_path / "dump.gz", "wb") as packed:
        db.dump(packed)
    with gzip.open(tmp_path / "dump.gz") as packed:
        copies = [whilom.restore(tmp_path / "again", tmp_path / "dump", "sqlite"), whilom.restore(None, packed)]
    assert [(copy.backend, dumped(copy)) for copy in copies] == [("sqlite", dumped(db)), (None, dumped(db))]
    with refused("input", "`overwrite`"):
        db.dump(tmp_path / "dump")
    assert db.dump(tmp_path / "dump", as_of=1, overwrite=True).tx == 1


def test_a_bad_dump_or_stream_leaves_no_store(db: whilom.Database, tmp_path: Path) -> None:
    fill(db)
    with refused("input", "line 2"):
        whilom.restore(tmp_path / "again", io.BytesIO(dumped(db)[:80]))
    with pytest.raises(TypeError):
        whilom.restore(tmp_path / "again", io.StringIO("text"))
    with pytest.raises(TypeError):
        db.dump(io.StringIO())
    assert not (tmp_path / "again").exists()


def test_a_backup_is_whole_and_sound(db: whilom.Database, tmp_path: Path) -> None:
    fill(db)
    assert db.backup(tmp_path / "copy").tx == 3
    with whilom.open(tmp_path / "copy", create=False) as copy:
        assert (copy.backend, dumped(copy), copy.verify()) == (db.backend or "redb", dumped(db), db.verify())
        assert (copy.verify().statements, copy.verify().beliefs) == (4, 2)
        with refused("busy", "open"):
            db.backup(tmp_path / "copy", overwrite=True)


def test_an_erasure_needs_yes_and_no_open_snapshot(db: whilom.Database) -> None:
    fill(db)
    preview = db.erase("job($p, _)", {"p": "alice"})
    assert (preview.tx, preview.erased, preview.statements[0]) == (None, 2, whilom.Erased(1, "job", ("alice", "acme")))
    assert preview.remaining[0] == whilom.Occurrence("alice", "metadata", "by", 1, 1)
    with db.snapshot(), refused("busy", "snapshot"):
        db.erase(value="alice", yes=True, wait=0)
    with db.watch("works(P)") as watch:
        assert db.erase(value="alice", yes=True).tx == 4
        assert next(watch).erasure
    assert rows(db.query("job(P, _)", as_of=1, ever=True)) == rows(db.query("works(P)", ever=True)) == [("bob",)]
    assert [entry.erasure for entry in db.log()] == [False, False, False, True]
    with refused("input", "either"):
        db.erase(yes=True)


def test_an_erasure_takes_many_things_and_the_values_from_the_log(db: whilom.Database) -> None:
    db.execute("p(ann). p(bo). q(1). q(2). q(3).", meta={"by": "ann and cy"}, request_id="for-bo")
    erasure = db.erase("q(1)", patterns=["q(2)"], values=["ann", "bo"], yes=True)
    assert (erasure.erased, [it.site for it in erasure.redacted]) == (4, ["metadata", "request_id"])
    assert (db.log()[0].meta, db.log()[0].request_id) == ({"by": "[erased] and cy"}, None)
    with pytest.raises(TypeError, match="list"):
        db.erase(values="ann")


def test_a_request_id_serves_one_request(db: whilom.Database) -> None:
    assert db.load("p", [(1,)], request_id="r").tx == db.load("p", [(1,)], request_id="r").tx == 1
    with refused("conflict", "new `request_id`"):
        db.load("p", [(2,)], request_id="r")
