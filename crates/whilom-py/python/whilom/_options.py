"""The keyword arguments of the verbs, with the command line's names. One that is `None` keeps its default."""

from collections.abc import Mapping
from datetime import date, timedelta
from threading import Event
from typing import TYPE_CHECKING, Final, Literal, TypeAlias, TypedDict, Union

if TYPE_CHECKING:
    from ._values import Time

Params: TypeAlias = Mapping[str, object] | None
"""The value of each `$name`."""
When: TypeAlias = Union[date, "Time", str]
"""An aware `datetime`, a `date`, or text such as `"2024-01-31"`."""
AsOf: TypeAlias = int | When
"""A transaction's number, a time, or `"latest"`."""


class Limits(TypedDict, total=False):
    """What every call takes."""

    threads: int | None
    timeout: float | timedelta | None
    memory: int | None
    cancel: Event | None
    max_growth: int | None
    no_demand: bool
    from_scratch: bool
    script_name: str | None


class ReadOptions(Limits, total=False):
    """Which state to read, and what to show of it."""

    as_of: AsOf | None
    rules_as_of: AsOf | None
    at: When | None
    from_: When | None
    to: When | None
    ever: bool
    limit: int | None
    count: bool
    explain: bool


class WriteOptions(Limits, total=False):
    """How to commit."""

    dry_run: bool
    if_tx: int | None
    request_id: str | None
    meta: Mapping[str, str] | None
    wait: float | timedelta | None
    allow_existing: bool
    allow_drop: bool
    keep_constraints: bool


class ExecuteOptions(ReadOptions, WriteOptions, total=False):
    """How to commit a script, and what to show of its goals."""


class CopyOptions(Limits, total=False):
    """How to make a backup, or a store from a dump."""

    overwrite: bool


class DumpOptions(CopyOptions, total=False):
    """How to make a dump, and where to stop."""

    as_of: AsOf | None


class EraseOptions(WriteOptions, total=False):
    """How to commit an erasure, and how much of it to list."""

    limit: int | None


class _RowOptions(TypedDict, total=False):
    valid_from: str | None
    valid_to: str | None
    skip_incomplete: bool


class _FileOptions(_RowOptions, total=False):
    file_format: Literal["csv", "tsv", "json"] | None
    no_header: bool
    skip_lines: int | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    time_format: str | None


class LoadOptions(WriteOptions, _RowOptions, total=False):
    """How to read rows, and commit them."""


class ImportOptions(WriteOptions, _FileOptions, total=False):
    """How to read data files, and commit them."""


class RunOptions(ReadOptions, _FileOptions, total=False):
    """How to read a folder of facts, and what to show of a script's goals."""


NAMES: Final = {
    *ExecuteOptions.__annotations__, *ImportOptions.__annotations__, *CopyOptions.__annotations__, "facts", "relation",
    "since", "until",
}  # fmt: skip
