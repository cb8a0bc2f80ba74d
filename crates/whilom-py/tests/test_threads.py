import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import whilom
from support import ENDLESS, refused, rows


def interrupted(call: Callable[[], object]) -> None:
    """Press Ctrl-C from another thread, which can run only if the call releases the GIL."""
    # A process that a shell starts in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        call()
    timer.join()


def test_ctrl_c_stops_a_goal_and_a_write(db: whilom.Database) -> None:
    interrupted(lambda: db.query(ENDLESS))
    interrupted(lambda: db.execute(f"p(1). ?- {ENDLESS}."))
    assert db.execute("p(2).").tx == 1


def test_ctrl_c_stops_a_wait_for_the_writer(db: whilom.Database) -> None:
    stop = threading.Event()

    def write_until_blocked() -> None:
        while True:
            db.execute("q(1).", wait=600)

    with ThreadPoolExecutor() as pool:
        holder = pool.submit(db.execute, f"p(1). ?- {ENDLESS}.", cancel=stop)
        try:
            interrupted(write_until_blocked)
        finally:
            stop.set()
        with refused("cancelled"):
            holder.result()


def test_a_deadline_stops_a_goal() -> None:
    with refused("limit", "raise `timeout`"):
        whilom.memory().query(ENDLESS, timeout=0.05)


def test_threads_share_a_database(db: whilom.Database) -> None:
    def write_and_read(n: int) -> int | None:
        tx = db.execute("n($n).", {"n": n}).tx
        assert len(db.query("n(X)", as_of=tx)) == tx
        return tx

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_and_read, range(64))) == set(range(1, 65))


def test_a_watch_yields_each_change_and_can_be_resumed(db: whilom.Database) -> None:
    db.execute("p(0).")
    watch = db.watch("p(X)")
    assert watch.poll() is None
    for script in ("p(1).", "q(1).", "retract p(0)."):
        db.execute(script)
    assert rows(next(watch).added) == [(1,)]
    watch.close()
    assert (list(watch), watch.poll()) == ([], None)
    resumed = db.watch("p(X)", since=watch.tx)
    diff = next(resumed)
    assert (diff.until, rows(diff.removed)) == (4, [(0,)])
    interrupted(lambda: next(resumed))


def test_another_thread_ends_a_watch() -> None:
    db, stop = whilom.memory(), threading.Event()
    db.execute("p(0).")
    closed, cancelled = db.watch("p(X)"), db.watch("p(X)", cancel=stop)
    for watch, end in [(closed, closed.close), (cancelled, stop.set)]:
        threading.Timer(0.1, end).start()
        assert list(watch) == []


@pytest.mark.parametrize("backend", ["redb", "sqlite"])
def test_a_watch_sees_another_process(tmp_path: Path, backend: whilom.Backend) -> None:
    db = whilom.open(tmp_path / "db", backend)
    db.execute("p(0).")
    watch = db.watch("p(X)", timeout=120)
    with subprocess.Popen([sys.executable, "-m", "whilom", "exec", tmp_path / "db", "-e", "p(1)."]):
        assert rows(next(watch).added) == [(1,)]
