"""The handle on a store, and its verbs."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, Self, TypeAlias, Unpack

from . import _native
from ._arrow import ArrowTable, whole
from ._changes import Diff, Watch, read_diff
from ._errors import input_error
from ._native import Answer
from ._options import (
    AboutOptions,
    CallOptions,
    CheckOptions,
    CopyOptions,
    DumpOptions,
    EraseOptions,
    ExecuteOptions,
    ImportOptions,
    LoadOptions,
    LogOptions,
    ReadOptions,
    RecallOptions,
    State,
    WhyOptions,
    WriteOptions,
)
from ._proofs import Proof, read_proof
from ._recall import About, Recall
from ._results import Carried, Check, Erasure, Indexed, LogEntry, Report, Schema, Verified, parse, read, read_outcome
from ._values import AsOf, Params

Path: TypeAlias = str | os.PathLike[str]
Backend: TypeAlias = Literal["redb", "sqlite"]
ResultFormat: TypeAlias = Literal["json", "xml", "csv", "tsv", "ttl", "nt", "rdf"]
Data: TypeAlias = ArrowTable | Iterable[Iterable[object]] | Mapping[str, Iterable[object]]


class Source(Protocol):
    """A file that is open for reading in binary mode."""

    def read(self, size: int, /) -> bytes: ...


class Sink(Protocol):
    """A file that is open for writing in binary mode."""

    def write(self, data: bytes, /) -> int | None: ...


class Database:
    """A store, from `whilom.open`, `whilom.create`, `whilom.restore` or `whilom.memory`.

    Threads may share one, and other processes may open the same file. Every call releases the GIL, and Ctrl-C
    cancels it.
    """

    def __init__(self, store: _native.Store, model: _native.Model | None = None) -> None:
        self._handle: _native.Store | None = store if model is None else store.with_model(model)

    @property
    def _store(self) -> _native.Store:
        if (store := self._handle) is None:
            raise input_error("this database is closed; open it again")
        return store

    def _keep_from_model(self, relation: str) -> None:
        """From now on its model is never given the texts of a relation."""
        self._handle = self._store.with_words_only(relation)

    @property
    def backend(self) -> Backend | None:
        """The kind of its file; `None` in memory."""
        return self._store.backend()

    def execute(self, script: str, params: Params = None, **options: Unpack[ExecuteOptions]) -> Report:
        """Run a script as one transaction, then answer its goals. `params` binds each `$name`.

        Raises `ConstraintViolation` if a constraint refuses it. After any error the store is as it was.
        """
        return read_outcome(*self._store.execute(script, params, options))

    def define(self, name: str, text: str, **options: Unpack[WriteOptions]) -> Report:
        """Store `text` as `program name { … }`."""
        return read(Report, parse(self._store.define(name, text, options)))

    def load(
        self, relation: str, data: Data, columns: Sequence[str] | None = None, **options: Unpack[LoadOptions]
    ) -> Report:
        """Assert many rows as one transaction.

        `data` is an iterable of tuples, lists or dicts; a dict of columns; or a pandas, Polars or Arrow table.
        `columns` names the values of a tuple, picks the keys of a dict, or renames the columns of a table. The
        columns `valid_from` and `valid_to` give each row's validity, with `None` for an open end.
        """
        if isinstance(data, Mapping):
            columns = list(data) if columns is None else columns
            data = _transpose(data, columns)
        return read(Report, parse(self._store.load(relation, whole(data), columns, options)))

    def import_files(
        self, paths: Path | Iterable[Path], relation: str | None = None, **options: Unpack[ImportOptions]
    ) -> Report:
        """Import CSV, TSV, JSON, Parquet, .xlsx or RDF files as one transaction, into `relation` or as named."""
        files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if not files:
            raise input_error("there is no file to import; give at least one path")
        return read(Report, parse(self._store.import_files(files, relation, options)))

    def query(self, text: str, params: Params = None, **options: Unpack[ReadOptions]) -> Answer:
        """Answer one goal, with any local rules before it. Never writes.

        The goal is about now, unless `at`, `from_` and `to`, or `ever=True` asks otherwise. `as_of` reads what the
        store believed after an earlier transaction.
        """
        return self._store.query(text, params, options)

    def sparql(self, text: str, params: Params = None, **options: Unpack[ReadOptions]) -> Answer:
        """Answer a SPARQL 1.1 query, about now unless `at` says otherwise. Each of `params` fixes a variable.

        An unbound variable is `None`, and an IRI is a list of one string. `ASK` gives one empty row or none.
        """
        return self._store.sparql(text, params, options)

    def sparql_results(
        self, text: str, format: ResultFormat, params: Params = None, **options: Unpack[ReadOptions]
    ) -> str:
        """The same in a standard format, which has each term exactly. The last three formats are for triples."""
        results, messages = self._store.sparql_results(text, format, params, options)
        for message in messages:
            warnings.warn(message, stacklevel=2)
        return results

    def why(self, fact: str, params: Params = None, **options: Unpack[WhyOptions]) -> Proof:
        """Prove a fact down to statements, or find the literal at which each of its rules fails."""
        return read_proof(self._store.why(fact, params, options))

    def cypher(self, text: str, params: Params = None, **options: Unpack[ReadOptions]) -> Answer:
        """Answer a Cypher query that only reads, about now unless `at`, `from_`, `to` or `ever` says otherwise.

        Its rows may repeat. A node is its value, and a relationship is `[from, type, to]` and then its properties.
        """
        return self._store.cypher(text, params, options)

    def diff(
        self,
        text: str,
        params: Params = None,
        *,
        since: AsOf,
        until: AsOf | None = None,
        **options: Unpack[ReadOptions],
    ) -> Diff:
        """The validity that a goal's rows gained and lost after `since`, up to `until` or the latest transaction."""
        if until is not None:
            if options.get("as_of") is not None:
                raise input_error("until and as_of both name the later state; give one")
            options["as_of"] = until
        return read_diff(*self._store.diff(text, params, since, options))

    def history(self, text: str, params: Params = None, **options: Unpack[ReadOptions]) -> Answer:
        """Each row that a goal has had, with `row.valid`, and with `row.tx` for the transactions that believed it."""
        return self._store.history(text, params, options)

    def watch(
        self, text: str, params: Params = None, *, since: AsOf | None = None, **options: Unpack[ReadOptions]
    ) -> Watch:
        """Follow a goal's answer from `since`, or from this call on. `timeout` is that of the whole watch."""
        return Watch(self._store.watch(text, params, "latest" if since is None else since, options))

    def recall(self, text: str, *, about: object = None, **options: Unpack[RecallOptions]) -> Recall:
        """The statements of any relation that match `text` best: ten, over all time, unless asked otherwise.

        With `about`, only those that have that value.
        """
        return read(Recall, parse(self._store.recall(text, about, options)))

    def about(self, value: object, **options: Unpack[AboutOptions]) -> About:
        """Every statement and belief that has `value`, by relation, over all time unless narrowed.

        For a string that is not stored, `nearest` has those that are.
        """
        return read(About, parse(self._store.about(value, options)))

    def check(self, **options: Unpack[CheckOptions]) -> Check:
        """Every violation of the stored constraints, `warn` ones too, over the whole timeline unless narrowed."""
        document, failed = self._store.check(options)
        return read(Check, parse(document), failed=failed)

    def log(self, **options: Unpack[LogOptions]) -> list[LogEntry]:
        """The transactions, oldest first; with `limit`, only the newest ones."""
        return [read(LogEntry, entry) for entry in parse(self._store.log(options))]

    def schema(self, **options: Unpack[State]) -> Schema:
        """The relations with their counts, the programs and the constraints."""
        return read(Schema, parse(self._store.schema(options)))

    def explain(self, text: str, params: Params = None, **options: Unpack[ReadOptions]) -> Answer:
        """Answer a goal with its counts and its `explanation`, in place of its rows."""
        return self._store.explain(text, params, options)

    def graph(self, text: str = "", **options: Unpack[State]) -> str:
        """The dependency graph of the stored rules, and of the query `text`, as DOT."""
        return self._store.graph(text, options)

    def prepare(self, text: str) -> "Prepared":
        """Check and plan a query once, to answer it many times."""
        return Prepared(self._store.prepare(text))

    def snapshot(self, as_of: AsOf | None = None) -> "Snapshot":
        """Hold one state and one `now`, so that several reads agree."""
        return Snapshot(self._store.snapshot("latest" if as_of is None else as_of))

    def dump(self, file: Path | Sink, **options: Unpack[DumpOptions]) -> Carried:
        """Write the whole history as JSON Lines, to a new file at a path or to a file that is open in binary mode."""
        return read(Carried, parse(self._store.dump(file, options)))

    def backup(self, path: Path, backend: Backend | None = None, **options: Unpack[CopyOptions]) -> Carried:
        """Copy the store to a new file while others read and write. The copy has `backend`, or the store's own."""
        return read(Carried, parse(self._store.backup(path, backend, options)))

    def index(self, **options: Unpack[CallOptions]) -> Indexed:
        """Store the model's embedding of each text that has none yet, so that no search need compute it."""
        return read(Indexed, parse(self._store.index(options)))

    def verify(self, **options: Unpack[CallOptions]) -> Verified:
        """Check every checksum, the indexes and the beliefs. Raises a `corrupt` error at the first fault."""
        return read(Verified, parse(self._store.verify(options)))

    def erase(
        self,
        pattern: str | None = None,
        params: Params = None,
        *,
        value: object = None,
        patterns: Iterable[str] = (),
        values: Iterable[object] = (),
        **options: Unpack[EraseOptions],
    ) -> Erasure:
        """Show the statements in all of history that match `pattern` or have `value`, and those that cite their ids.

        `patterns` and `values` give many at once. With `yes=True` the statements are removed for good, and wiped from
        the file, and the values also go from metadata, request ids and the shell's history.
        """
        if isinstance(patterns, str) or isinstance(values, str | bytes):
            raise TypeError("`patterns` and `values` take a list: for one, use `pattern` or `value`")
        all_patterns = [*([] if pattern is None else [pattern]), *patterns]
        all_values = [*([] if value is None else [value]), *values]
        return read(Erasure, parse(self._store.erase(all_patterns, params, all_values, options)))

    def close(self) -> None:
        """Let go of the store. Running calls, watches, snapshots and prepared goals keep it until they end."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        store = self._handle
        return f"<whilom.Database, {'closed' if store is None else store.backend() or 'in memory'}>"


def _transpose(data: Mapping[Any, Any], names: Sequence[str]) -> Iterable[tuple[object, ...]]:
    for name in names:
        if not isinstance(data.get(name), Iterable) or isinstance(data[name], str | bytes):
            raise input_error(f"{name!r} is no column of values in this dict; to load one row, put it in a list")
        if isinstance(data[name], Mapping | set | frozenset):
            raise input_error(f"{name!r} is a {type(data[name]).__name__}, which lines up no rows; give a list")
    columns = [list(data[name]) for name in names]
    if len(set(map(len, columns))) > 1:
        raise input_error("the columns differ in length; give each a value for every row")
    return zip(*columns, strict=True)


class Prepared:
    """A goal that reads the latest state at each call, and follows changes to the rules."""

    def __init__(self, goal: _native.Goal) -> None:
        self._goal = goal

    def query(self, params: Params = None, **options: Unpack[ReadOptions]) -> Answer:
        """Answer the goal with these values for its parameters."""
        return self._goal.query(params, options)


class Snapshot:
    """One state of a store. Until it is closed, the file cannot reuse freed space, and an erasure must wait."""

    def __init__(self, state: _native.State) -> None:
        self._handle: _native.State | None = state

    @property
    def _state(self) -> _native.State:
        if (state := self._handle) is None:
            raise input_error("this snapshot is closed; take another")
        return state

    @property
    def tx(self) -> int:
        """The transaction that it reads."""
        return self._state.tx()

    def query(self, text: str, params: Params = None, **options: Unpack[ReadOptions]) -> Answer:
        """Answer one goal, as `Database.query` does."""
        return self._state.query(text, params, options)

    def close(self) -> None:
        """Let go of the state."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
