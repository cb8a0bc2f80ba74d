"""whilom for `asyncio`: the same verbs as coroutines, which never block the event loop.

>>> import asyncio
>>> from whilom import aio
>>> async def main() -> list[str]:
...     async with await aio.memory() as db:
...         await db.execute("job(alice, acme).")
...         return [row["C"] for row in await db.query("job(alice, C)")]
>>> asyncio.run(main())
['acme']
"""

import asyncio
import functools
import weakref
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeAlias, TypeVar

import whilom

from ._changes import Diff, Watch
from ._database import Backend, Database, Prepared, Snapshot
from ._errors import Error
from ._threads import threaded

__all__ = [
    "AsyncDatabase",
    "AsyncPrepared",
    "AsyncSnapshot",
    "AsyncWatch",
    "create",
    "memory",
    "open",
    "restore",
    "run",
]

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")
W = TypeVar("W")
_Call: TypeAlias = Coroutine[Any, Any, R]

# The shortest and longest pause between a watch's looks at the store, in seconds.
_PAUSES = (0.001, 0.05)


class _Form(Generic[S]):
    def __init__(self, sync: S) -> None:
        self.sync = sync
        """The blocking object that does the work."""


def _method(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[_Form[S], P], _Call[R]]:
    """A method of the blocking class as one of its asynchronous form, with the same signature and docstring."""
    call = threaded(method)

    @functools.wraps(method)
    async def on_sync(self: _Form[S], /, *args: P.args, **options: P.kwargs) -> R:
        return await call(self.sync, *args, **options)

    return on_sync


def _write(method: Callable[Concatenate[Database, P], R]) -> Callable[Concatenate["AsyncDatabase", P], _Call[R]]:
    """The same for a write. It waits its turn in the loop, since waiting on a thread would keep that from a read."""
    call = threaded(method)

    @functools.wraps(method)
    async def in_turn(self: "AsyncDatabase", /, *args: P.args, **options: P.kwargs) -> R:
        async with self._turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            return await call(self.sync, *args, **options)

    return in_turn


def _giving(form: Callable[[R], W], call: Callable[P, _Call[R]]) -> Callable[P, _Call[W]]:
    """The same call, with its result in an asynchronous form."""

    @functools.wraps(call)
    async def converted(*args: P.args, **options: P.kwargs) -> W:
        return form(await call(*args, **options))

    return converted


class AsyncPrepared(_Form[Prepared]):
    """A `Prepared` goal whose `query` is a coroutine."""

    query = _method(Prepared.query)


class AsyncSnapshot(_Form[Snapshot]):
    """A `Snapshot` whose `query` and `close` are coroutines. `async with` closes it."""

    query = _method(Snapshot.query)
    close = _method(Snapshot.close)

    @property
    def tx(self) -> int:
        """The transaction that it reads."""
        return self.sync.tx

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class AsyncWatch:
    """A `Watch` for `async for`. It holds no thread while it waits, and a wait that is cancelled loses no change."""

    def __init__(self, watch: Watch) -> None:
        self._watch, self._tx = watch, watch.tx
        # It outlives a cancelled wait, so that the next one gets its change.
        self._look: asyncio.Future[Diff | None] | None = None
        self._reader = asyncio.Lock()

    @property
    def tx(self) -> int:
        """The last transaction whose change it has given. A watch with this as `since` goes on from here."""
        return self._tx

    async def poll(self) -> Diff | None:
        """The next change, if one has been committed. It does not wait."""
        async with self._reader:
            look = self._look = self._look or asyncio.ensure_future(_poll(self._watch))
            await asyncio.wait([look])
            self._look = None
            diff, self._tx = look.result(), self._watch.tx
            return diff

    async def close(self) -> None:
        """End the iteration."""
        await _close(self._watch)
        self._look = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Diff:
        pause = _PAUSES[0]
        while self._look or not self._watch.closed:
            if (diff := await self.poll()) is not None:
                return diff
            await asyncio.sleep(pause)
            pause = min(pause * 2, _PAUSES[1])
        raise StopAsyncIteration

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


_close = threaded(Watch.close)


@threaded
def _poll(watch: Watch) -> Diff | None:
    """Like the blocking iterator, this one ends after an exception, and quietly if it was cancelled."""
    try:
        return watch.poll()
    except Error as error:
        watch.close()
        if error.code != "cancelled":
            raise
        return None


class AsyncDatabase(_Form[Database]):
    """A `Database` whose verbs are coroutines, from `aio.open` and the like, or `AsyncDatabase(db)`.

    Cancelling a call stops it, and the cancellation is raised once it has stopped. Writes run in the order of their
    calls. `sync` is the blocking `Database`.
    """

    def __init__(self, sync: Database) -> None:
        super().__init__(sync)
        # A lock serves one loop, and lives only while a write holds or awaits it.
        self._turns = weakref.WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock]()

    execute = _write(Database.execute)
    define = _write(Database.define)
    load = _write(Database.load)
    import_files = _write(Database.import_files)
    erase = _write(Database.erase)

    query = _method(Database.query)
    sparql = _method(Database.sparql)
    sparql_results = _method(Database.sparql_results)
    recall = _method(Database.recall)
    about = _method(Database.about)
    why = _method(Database.why)
    cypher = _method(Database.cypher)
    diff = _method(Database.diff)
    history = _method(Database.history)
    check = _method(Database.check)
    log = _method(Database.log)
    schema = _method(Database.schema)
    explain = _method(Database.explain)
    graph = _method(Database.graph)
    dump = _method(Database.dump)
    backup = _method(Database.backup)
    index = _method(Database.index)
    verify = _method(Database.verify)

    watch = _giving(AsyncWatch, _method(Database.watch))
    prepare = _giving(AsyncPrepared, _method(Database.prepare))
    snapshot = _giving(AsyncSnapshot, _method(Database.snapshot))

    # It comes after the writes that are waiting, which would otherwise find the database closed.
    close = _write(Database.close)

    @property
    def backend(self) -> Backend | None:
        """The kind of its file; `None` in memory."""
        return self.sync.backend

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return repr(self.sync).replace("Database", "aio.AsyncDatabase", 1)


open = _giving(AsyncDatabase, threaded(whilom.open))
create = _giving(AsyncDatabase, threaded(whilom.create))
restore = _giving(AsyncDatabase, threaded(whilom.restore))
memory = _giving(AsyncDatabase, threaded(whilom.memory))
run = threaded(whilom.run)
