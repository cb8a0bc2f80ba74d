import gc
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
import whilom
from support import refused, rows

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
    pytest.mark.parametrize("backend", ["redb", "sqlite"]),
]


def in_child(work: Callable[[], object]) -> None:
    if (child := os.fork()) == 0:
        status = 1
        try:
            work()
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_a_child_cannot_use_its_parents_handle_but_may_open_its_own(tmp_path: Path, backend: whilom.Backend) -> None:
    db = whilom.open(tmp_path / "db", backend)
    db.execute("p(0).")

    def work() -> None:
        for call in [lambda: db.execute("p(9)."), lambda: db.query("p(X)"), db.verify]:
            with refused("io", "fork"):
                call()
        with whilom.open(tmp_path / "db") as own:
            own.execute("p(1).")

    in_child(work)
    assert db.execute("p(2).").tx == 3
    assert rows(db.query("p(X)")) == [(0,), (1,), (2,)]


def test_a_child_may_load_a_model_after_its_parent(tmp_path: Path, backend: whilom.Backend) -> None:
    model = Path(__file__).parents[2] / "whilom-embed/tests/tiny"
    whilom.open(tmp_path / "db", backend, model=model).execute("note(beagle).")

    def work() -> None:
        signal.alarm(30)
        assert len(whilom.open(tmp_path / "db", model=model).query("search(dog, S, _)")) == 1

    in_child(work)


def test_closing_in_a_child_leaves_the_parent_its_locks(tmp_path: Path, backend: whilom.Backend) -> None:
    def run(*arguments: str | Path) -> str:
        command = [sys.executable, "-m", "whilom", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stderr

    db = whilom.open(tmp_path / "db", backend)
    db.execute("p(0).")
    db.backup(tmp_path / "copy")
    snapshots = [db.snapshot()]
    in_child(lambda: (snapshots.clear(), db.close(), gc.collect()))
    assert "is open" in run("backup", tmp_path / "copy", tmp_path / "db", "--overwrite")
    assert "a reader has held" in run("erase", tmp_path / "db", "p(0)", "--yes", "--wait", "50ms")
    assert run("exec", tmp_path / "db", "-e", "p(1).") == ""
    assert db.execute("p(2).").tx == 3
    assert rows(snapshots[0].query("p(X)")) == [(0,)]


def test_a_child_reads_no_block_through_its_parents_snapshot(tmp_path: Path, backend: whilom.Backend) -> None:
    with whilom.open(tmp_path / "db", backend) as db:
        db.load("p", [(n, f"text {n}") for n in range(5000)])
    snapshot = whilom.open(tmp_path / "db").snapshot()

    def work() -> None:
        with refused("io", "fork"):
            snapshot.query("p(X, Y)")

    in_child(work)
    assert len(snapshot.query("p(X, Y)")) == 5000
