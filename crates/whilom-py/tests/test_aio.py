import asyncio
import functools
import inspect
import itertools
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
import whilom
from support import ENDLESS, refused, rows
from whilom import aio


def in_a_loop(test: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    @functools.wraps(test)
    def run(**fixtures: object) -> None:
        asyncio.run(asyncio.wait_for(test(**fixtures), 120))

    return run


@pytest.fixture
def adb(db: whilom.Database) -> aio.AsyncDatabase:
    return aio.AsyncDatabase(db)


async def until_writing(db: whilom.Database) -> None:
    """Returns once some other call has the writer's turn."""
    while True:
        try:
            await asyncio.to_thread(db.execute, "probe(0).", dry_run=True, wait=0.01)
        except whilom.Error as error:
            assert error.code == "busy"
            return


def test_every_verb_has_its_coroutine() -> None:
    pairs = [(whilom.Database, aio.AsyncDatabase), (whilom.Snapshot, aio.AsyncSnapshot)]
    for sync, form in [*pairs, (whilom.Prepared, aio.AsyncPrepared)]:
        for name, method in inspect.getmembers(sync, inspect.isfunction):
            if not name.startswith("_"):
                own = getattr(form, name)
                assert inspect.iscoroutinefunction(own) and own.__doc__ == method.__doc__
                assert inspect.signature(own).parameters == inspect.signature(method).parameters


@in_a_loop
async def test_verbs_answer_as_the_blocking_ones_do(tmp_path: Path) -> None:
    async with await aio.open(tmp_path / "db", "sqlite") as db:
        assert (await db.load("p", [(1,), (2,)])).asserted == 2
        prepared = await db.prepare("p(X), X > $least order by X desc")
        async with await db.snapshot() as state:
            await db.execute("p($x).", {"x": 3})
            assert (state.tx, rows(await state.query("p(X)"))) == (1, [(1,), (2,)])
        assert rows(await prepared.query({"least": 1})) == [(3,), (2,)]
        assert (await db.diff("p(X)", since=1)).added.rows == db.sync.diff("p(X)", since=1).added.rows
        await db.dump(tmp_path / "dump")
        assert len(await (await aio.restore(None, tmp_path / "dump")).log()) == 2
        with refused("unknown_relation"):
            await db.query("q(X)")
        with refused("input", "threading.Event"):
            await db.query("p(X)", cancel=True)
        assert (db.backend, repr(db)) == ("sqlite", "<whilom.aio.AsyncDatabase, sqlite>")
    with refused("input", "closed"):
        await db.query("p(X)")
    assert rows((await aio.run("?- X = 1.")).answers[0]) == [(1,)]


@in_a_loop
async def test_a_cancelled_write_has_stopped_and_keeps_nothing(adb: aio.AsyncDatabase) -> None:
    slow = asyncio.create_task(adb.execute(f"p(1). ?- {ENDLESS}."))
    await until_writing(adb.sync)
    waiting = asyncio.create_task(adb.execute("p(2)."))
    await asyncio.sleep(0)
    waiting.cancel()
    while not slow.done():
        slow.cancel()
        await asyncio.sleep(0)
    assert slow.cancelled()
    # With no wait, this would be `busy` if the cancelled call were still running.
    assert adb.sync.execute("p(3).", wait=0).tx == 1
    assert rows(await adb.query("p(X)")) == [(3,)] and waiting.cancelled()


@in_a_loop
async def test_a_timeout_or_the_callers_event_stops_a_goal(adb: aio.AsyncDatabase) -> None:
    stop = threading.Event()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(adb.query(ENDLESS, cancel=stop), 0.05)
    assert not stop.is_set()
    asyncio.get_running_loop().call_later(0.05, stop.set)
    with refused("cancelled"):
        await adb.query(ENDLESS, cancel=stop)


@in_a_loop
async def test_a_call_that_is_cancelled_before_it_has_a_thread_never_runs(tmp_path: Path) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    db = await aio.memory()
    calls = [asyncio.create_task(call) for call in (db.query(ENDLESS), aio.create(tmp_path / "db"))]
    await asyncio.sleep(0.05)
    for call in reversed(calls):
        call.cancel()
        await asyncio.wait([call])
    await db.log()
    assert not (tmp_path / "db").exists()


@in_a_loop
async def test_waiting_writes_keep_their_order_and_leave_threads_for_reads(adb: aio.AsyncDatabase) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
    slow = asyncio.create_task(adb.execute(f"p(0). ?- {ENDLESS}."))
    await until_writing(adb.sync)
    writes = asyncio.gather(*(adb.execute("p($n).", {"n": n}) for n in range(20)), adb.close())
    await asyncio.sleep(0)
    assert await adb.log() == []
    slow.cancel()
    assert [report.tx for report in (await writes)[:-1]] == list(range(1, 21))


def test_one_database_serves_several_loops(adb: aio.AsyncDatabase) -> None:
    async def write() -> list[int | None]:
        return [report.tx for report in await asyncio.gather(adb.execute("p(1)."), adb.execute("p(2)."))]

    assert [asyncio.run(write()) for _ in range(2)] == [[1, 2], [3, 4]]


@in_a_loop
async def test_the_loop_runs_while_rows_are_read() -> None:
    # No Python code makes these rows, so only the load itself can give up the GIL.
    db, data = await aio.memory(), itertools.repeat((1,), 20_000_000)
    loading = asyncio.create_task(db.load("p", data))
    while data.__length_hint__() == 20_000_000:
        await asyncio.sleep(sys.getswitchinterval())
    loading.cancel()
    await asyncio.wait([loading])
    assert data.__length_hint__() > 0 and await db.log() == []


@in_a_loop
async def test_a_watch_loses_nothing_to_cancelled_waits(adb: aio.AsyncDatabase) -> None:
    await adb.execute("p(0).")
    seen, cancelled = [], 0
    async with await adb.watch("p(X)") as watch:
        assert await watch.poll() is None
        for n in range(1, 21):
            await adb.execute("p($n).", {"n": n})
            wait = asyncio.ensure_future(anext(watch))
            for _ in range(n):
                await asyncio.sleep(0)
            cancelled += wait.cancel()
            await asyncio.wait([wait])
            assert watch.tx == (n if wait.cancelled() else n + 1)
            seen += rows((await anext(watch) if wait.cancelled() else wait.result()).added)
    assert seen == [(n,) for n in range(1, 21)] and cancelled
    assert [diff async for diff in watch] == []


@in_a_loop
async def test_a_watch_ends_when_it_is_closed_cancelled_or_late() -> None:
    db, stop = await aio.memory(), threading.Event()
    await db.execute("p(0).")
    closed, cancelled = await db.watch("p(X)"), await db.watch("p(X)", cancel=stop)
    for watch, end in [(closed, closed.close()), (cancelled, asyncio.to_thread(stop.set))]:
        waiting = asyncio.ensure_future(anext(watch, None))
        await asyncio.sleep(0.02)
        await end
        assert await waiting is None
    late = await db.watch("p(X)", timeout=1)
    with refused("limit"):
        await anext(late)
    assert await anext(late, None) is None
