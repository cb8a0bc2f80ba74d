"""A bitemporal Datalog engine in one redb or SQLite file.

>>> import whilom
>>> db = whilom.memory()
>>> db.execute("job($p, acme) from 2020-01-01.", {"p": "alice"}).tx
1
>>> [row["C"] for row in db.query("job(alice, C)")]
['acme']
"""

from typing import Unpack

from . import _model, _native
from ._changes import Diff, Watch
from ._database import Backend, Database, Path, Prepared, Snapshot, Source
from ._errors import ConstraintViolation, Error
from ._model import Embed, Model
from ._native import Answer, Row
from ._options import (
    CopyOptions,
    DumpOptions,
    EraseOptions,
    ExecuteOptions,
    ImportOptions,
    LoadOptions,
    ReadOptions,
    RunOptions,
    WriteOptions,
)
from ._proofs import Failure, Proof, Step
from ._recall import About, Hit, Known, Recall
from ._results import (
    Carried,
    Check,
    Erased,
    Erasure,
    Explanation,
    Indexed,
    LogEntry,
    Occurrence,
    Relation,
    Report,
    Schema,
    Verified,
    Violation,
    Warning,
    read_outcome,
)
from ._values import INF, NEG_INF, Duration, Node, Params, Statement, Time, Validity, Value

__all__ = [
    "INF", "NEG_INF", "About", "Answer", "Backend", "Carried", "Check", "ConstraintViolation", "CopyOptions",
    "Database", "Diff", "DumpOptions", "Duration", "EraseOptions", "Erased", "Erasure", "Error", "ExecuteOptions",
    "Explanation", "Failure", "Hit", "ImportOptions", "Indexed", "Known", "LoadOptions", "LogEntry", "Node",
    "Occurrence", "Prepared", "Proof", "ReadOptions", "Recall", "Relation", "Report", "Row", "RunOptions", "Schema",
    "Snapshot", "Statement", "Step", "Time", "Validity", "Value", "Verified", "Violation", "Warning", "Watch",
    "WriteOptions", "create", "fmt", "graph", "memory", "open", "restore", "run",
]  # fmt: skip
__version__ = _native.VERSION


def open(
    path: Path,
    backend: Backend = "redb",
    *,
    create: bool = True,
    model: Model | None = None,
    embed: Embed | None = None,
) -> Database:
    """Open a store of either backend. Where there is none, create one of `backend`, unless `create` is false.

    With `model`, a folder or a name on Hugging Face, searches go by meaning too. Or give `embed`, a function from a
    list of texts to a vector for each; `model` is then the name that its vectors are stored under, if they are to be.
    """
    loaded = _model.load(model, embed)
    return Database(_native.Store.open_or_create(path, backend) if create else _native.Store.open(path), loaded)


def create(
    path: Path, backend: Backend = "redb", *, model: Model | None = None, embed: Embed | None = None
) -> Database:
    """Create a store, and fail if the file exists. `model` and `embed` are as for `open`."""
    loaded = _model.load(model, embed)
    return Database(_native.Store.create(path, backend), loaded)


def restore(
    path: Path | None, dump: Path | Source, backend: Backend = "redb", **options: Unpack[CopyOptions]
) -> Database:
    """Make a new store at `path`, or in memory if that is `None`, from what `Database.dump` wrote."""
    return Database(_native.Store.restore(path, dump, backend, options))


def memory(*, model: Model | None = None, embed: Embed | None = None) -> Database:
    """Make an empty store that has no file. `model` and `embed` are as for `open`."""
    return Database(_native.Store.memory(), _model.load(model, embed))


def run(
    script: str,
    params: Params = None,
    *,
    facts: Path | None = None,
    model: Model | None = None,
    embed: Embed | None = None,
    **options: Unpack[RunOptions],
) -> Report:
    """Run a script in memory, and put the answer to each goal, over the whole timeline, in `answers`.

    Each `NAME.csv`, `.tsv` or `.jsonl` in the folder `facts` is loaded first, as the relation `NAME`. `model` and
    `embed` are as for `open`.
    """
    return read_outcome(*_native.run(script, params, facts, _model.load(model, embed), options))


def fmt(script: str) -> str:
    """A script in the standard layout, with its comments."""
    return _native.format(script)


def graph(script: str) -> str:
    """The dependency graph of a script, as DOT."""
    return _native.graph(script)
