"""The store, which runs a batch as some reads of one state and then one transaction."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchOp,
    TTLConfig,
    validate_op_namespace,
)

from .._database import Database
from .._options import CallOptions
from .._threads import threaded
from ..aio import AsyncDatabase
from ._layout import Slot, dotted, install
from ._reading import Reader
from ._writing import Script


class WhilomStore(BaseStore):
    """A LangGraph `BaseStore` whose items are statements of `db`, so that each one's history stays readable.

    A search's `query` ranks by words, and also by meaning if `db` has a `model` or `embed`. It looks at `fields`, which
    are LangGraph's paths into a value, unless a `put` names others. Of `ttl` it reads `default_ttl` and
    `refresh_on_read`. The caller closes `db`.
    """

    supports_ttl = True

    def __init__(
        self, db: Database | AsyncDatabase, *, fields: Sequence[str] = ("$",), ttl: TTLConfig | None = None
    ) -> None:
        if isinstance(fields, str):
            raise TypeError(f"`fields` takes a list of paths: write [{fields!r}]")
        self._db = db if isinstance(db, AsyncDatabase) else AsyncDatabase(db)
        self._fields, self.ttl_config = tuple(fields), ttl
        install(self._db.sync)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Answer the reads from the state before the batch, then commit all of its writes or none."""
        results, writes = self._read(ops)
        if writes.lines:
            self._db.sync.execute("\n".join(writes.lines), writes.params)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """The same as a coroutine, which may be cancelled as those of `whilom.aio` may."""
        results, writes = await _read_on_thread(self, ops)
        if writes.lines:
            await self._db.execute("\n".join(writes.lines), writes.params)
        return results

    def _read(self, ops: Iterable[Op], **options: Unpack[CallOptions]) -> tuple[list[Result], Script]:
        results: list[Result] = []
        puts: dict[Slot, PutOp] = {}
        with self._db.sync.snapshot() as state:
            reader = Reader(state, options)
            for op in ops:
                validate_op_namespace(op)
                match op:
                    case GetOp():
                        results.append(reader.get(op))
                    case SearchOp():
                        results.append(reader.search(op))
                    case ListNamespacesOp():
                        results.append(reader.namespaces(op))
                    case PutOp():
                        puts[dotted(op.namespace), op.key] = op
                        results.append(None)
                    case _:
                        raise ValueError(f"a store has no operation of type {type(op).__name__}")
            created = reader.created([slot for slot, put in puts.items() if put.value is not None])
        writes = Script(self._fields)
        writes.refresh(reader.refreshed)
        for slot, put in puts.items():
            writes.put(slot, put, created.get(slot))
        return results, writes


_read_on_thread = threaded(WhilomStore._read)
