"""The keyword arguments of the verbs. One that is `None` keeps its default.

`.ci/generate` makes this from the options in whilom-protocol.
"""

from threading import Event
from typing import NotRequired, TypedDict

from whilom._values import AsOf, Meta, Seconds, When


class CallOptions(TypedDict):
    """
    What any call of a program that embeds whilom may have. A server's clients get only the limits.
    """

    explain: NotRequired[bool | None]
    no_demand: NotRequired[bool | None]
    from_scratch: NotRequired[bool | None]
    keep_constraints: NotRequired[bool | None]
    script_name: NotRequired[str | None]
    timeout: NotRequired[Seconds | None]
    threads: NotRequired[int | None]
    memory: NotRequired[str | int | None]
    max_growth: NotRequired[int | None]
    cancel: NotRequired[Event | None]


class State(CallOptions):
    """
    Which state of the store to read.
    """

    as_of: NotRequired[AsOf | None]
    rules_as_of: NotRequired[AsOf | None]


class ReadOptions(CallOptions):
    """
    Which state to ask a goal of, and what to show of its answer.
    """

    at: NotRequired[When | None]
    from_: NotRequired[When | None]
    to: NotRequired[When | None]
    ever: NotRequired[bool | None]
    offset: NotRequired[int | None]
    limit: NotRequired[int | None]
    count: NotRequired[bool | None]
    as_of: NotRequired[AsOf | None]
    rules_as_of: NotRequired[AsOf | None]
    now: NotRequired[When | None]


class WhyOptions(CallOptions):
    """
    Which state to prove a fact in, and when. `limit` counts an aggregate's bindings.
    """

    at: NotRequired[When | None]
    from_: NotRequired[When | None]
    to: NotRequired[When | None]
    ever: NotRequired[bool | None]
    as_of: NotRequired[AsOf | None]
    rules_as_of: NotRequired[AsOf | None]
    now: NotRequired[When | None]
    limit: NotRequired[int | None]


class AboutOptions(CallOptions):
    """
    Which state to look a value up in, and which of its facts to show. By default, those of all time.
    """

    relation: NotRequired[str | list[str] | None]
    at: NotRequired[When | None]
    from_: NotRequired[When | None]
    to: NotRequired[When | None]
    ever: NotRequired[bool | None]
    as_of: NotRequired[AsOf | None]
    rules_as_of: NotRequired[AsOf | None]
    now: NotRequired[When | None]
    offset: NotRequired[int | None]
    limit: NotRequired[int | None]


class RecallOptions(CallOptions):
    """
    Which state to search, and among which of its statements. By default, the ten best of all time.
    """

    as_of: NotRequired[AsOf | None]
    relation: NotRequired[str | list[str] | None]
    at: NotRequired[When | None]
    from_: NotRequired[When | None]
    to: NotRequired[When | None]
    ever: NotRequired[bool | None]
    now: NotRequired[When | None]
    offset: NotRequired[int | None]
    limit: NotRequired[int | None]


class CheckOptions(CallOptions):
    """
    Which state to check, and which violations to show.
    """

    at: NotRequired[When | None]
    from_: NotRequired[When | None]
    to: NotRequired[When | None]
    ever: NotRequired[bool | None]
    as_of: NotRequired[AsOf | None]
    rules_as_of: NotRequired[AsOf | None]
    offset: NotRequired[int | None]
    limit: NotRequired[int | None]


class LogOptions(CallOptions):
    """
    Which transactions to list. `limit` keeps the newest, and `offset` counts back from the last.
    """

    as_of: NotRequired[AsOf | None]
    rules_as_of: NotRequired[AsOf | None]
    offset: NotRequired[int | None]
    limit: NotRequired[int | None]


class WriteOptions(CallOptions):
    """
    How to commit a write.
    """

    allow_existing: NotRequired[bool | None]
    allow_drop: NotRequired[bool | None]
    dry_run: NotRequired[bool | None]
    if_tx: NotRequired[int | None]
    request_id: NotRequired[str | None]
    meta: NotRequired[Meta | None]
    tx_time: NotRequired[When | None]
    wait: NotRequired[Seconds | None]


class ExecuteOptions(CallOptions):
    """
    How to commit a script, and what to show of its goals. Only one with no write can read the past.
    """

    allow_existing: NotRequired[bool | None]
    allow_drop: NotRequired[bool | None]
    dry_run: NotRequired[bool | None]
    if_tx: NotRequired[int | None]
    request_id: NotRequired[str | None]
    meta: NotRequired[Meta | None]
    tx_time: NotRequired[When | None]
    wait: NotRequired[Seconds | None]
    at: NotRequired[When | None]
    from_: NotRequired[When | None]
    to: NotRequired[When | None]
    ever: NotRequired[bool | None]
    offset: NotRequired[int | None]
    limit: NotRequired[int | None]
    count: NotRequired[bool | None]
    as_of: NotRequired[AsOf | None]
    rules_as_of: NotRequired[AsOf | None]
    now: NotRequired[When | None]


class EraseOptions(CallOptions):
    """
    How to commit an erasure, and how much of it to list.
    """

    yes: NotRequired[bool | None]
    limit: NotRequired[int | None]
    dry_run: NotRequired[bool | None]
    if_tx: NotRequired[int | None]
    request_id: NotRequired[str | None]
    meta: NotRequired[Meta | None]
    tx_time: NotRequired[When | None]
    wait: NotRequired[Seconds | None]


class LoadOptions(CallOptions):
    """
    How to read rows, and commit them.
    """

    allow_existing: NotRequired[bool | None]
    allow_drop: NotRequired[bool | None]
    dry_run: NotRequired[bool | None]
    if_tx: NotRequired[int | None]
    request_id: NotRequired[str | None]
    meta: NotRequired[Meta | None]
    tx_time: NotRequired[When | None]
    wait: NotRequired[Seconds | None]
    valid_from: NotRequired[str | int | None]
    valid_to: NotRequired[str | int | None]
    inclusive_end: NotRequired[bool | None]
    skip_incomplete: NotRequired[bool | None]
    distinct: NotRequired[bool | None]
    snapshot_at: NotRequired[When | None]
    replace: NotRequired[bool | None]
    merge: NotRequired[bool | None]
    tx_from: NotRequired[str | int | None]
    tx_to: NotRequired[str | int | None]


class ImportOptions(CallOptions):
    """
    How to read data files, and commit them.
    """

    allow_existing: NotRequired[bool | None]
    allow_drop: NotRequired[bool | None]
    dry_run: NotRequired[bool | None]
    if_tx: NotRequired[int | None]
    request_id: NotRequired[str | None]
    meta: NotRequired[Meta | None]
    tx_time: NotRequired[When | None]
    wait: NotRequired[Seconds | None]
    time_format: NotRequired[str | None]
    timezone: NotRequired[str | None]
    null: NotRequired[list[str] | None]
    no_header: NotRequired[bool | None]
    skip_lines: NotRequired[int | None]
    delimiter: NotRequired[str | None]
    decimal: NotRequired[str | None]
    encoding: NotRequired[str | None]
    file_format: NotRequired[str | None]
    sheet: NotRequired[str | None]
    valid_from: NotRequired[str | int | None]
    valid_to: NotRequired[str | int | None]
    inclusive_end: NotRequired[bool | None]
    skip_incomplete: NotRequired[bool | None]
    distinct: NotRequired[bool | None]
    snapshot_at: NotRequired[When | None]
    replace: NotRequired[bool | None]
    merge: NotRequired[bool | None]
    tx_from: NotRequired[str | int | None]
    tx_to: NotRequired[str | int | None]


class RunOptions(CallOptions):
    """
    How to read a script's data files, and what to show of its goals.
    """

    at: NotRequired[When | None]
    from_: NotRequired[When | None]
    to: NotRequired[When | None]
    ever: NotRequired[bool | None]
    offset: NotRequired[int | None]
    limit: NotRequired[int | None]
    count: NotRequired[bool | None]
    time_format: NotRequired[str | None]
    timezone: NotRequired[str | None]
    null: NotRequired[list[str] | None]
    no_header: NotRequired[bool | None]
    skip_lines: NotRequired[int | None]
    delimiter: NotRequired[str | None]
    decimal: NotRequired[str | None]
    encoding: NotRequired[str | None]
    file_format: NotRequired[str | None]
    sheet: NotRequired[str | None]
    valid_from: NotRequired[str | int | None]
    valid_to: NotRequired[str | int | None]
    inclusive_end: NotRequired[bool | None]
    skip_incomplete: NotRequired[bool | None]
    distinct: NotRequired[bool | None]


class CopyOptions(CallOptions):
    """
    How to make a backup, a dump, or a store from a dump.
    """

    overwrite: NotRequired[bool | None]


class DumpOptions(CallOptions):
    """
    How to make a dump, and where to stop.
    """

    as_of: NotRequired[AsOf | None]
    overwrite: NotRequired[bool | None]
