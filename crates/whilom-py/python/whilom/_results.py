"""What the verbs return, with the names and the shapes of their JSON."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from . import _native
from ._native import Answer
from ._values import Instant, Span, Statement, Validity, Value

T = TypeVar("T")


@dataclass(frozen=True)
class Warning:
    """Something that is allowed and is probably a mistake."""

    message: str
    source: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return self.message if self.line is None else f"{self.source}:{self.line}:{self.column}: {self.message}"


@dataclass(frozen=True)
class Violation:
    """A binding that breaks a constraint, with the instants at which it does."""

    constraint: str
    severity: Literal["error", "warn"]
    columns: list[str]
    values: tuple[Value, ...]
    valid: Validity


@dataclass(frozen=True)
class Ended:
    """A keyed fact that was given no end, and stops where another of its key starts."""

    fact: str
    at: Instant


@dataclass(frozen=True)
class Replaced:
    """A statement that gave way to another value of its key."""

    statement: int
    fact: str
    lost: Validity


@dataclass(frozen=True)
class Amended:
    """A statement that later news of the same fact closed or extended."""

    statement: int
    fact: str
    valid: Validity


@dataclass(frozen=True)
class United:
    """A statement that became one with another, which its citations now name."""

    statement: int
    into: int


@dataclass(frozen=True)
class Rewrite:
    """What one `alter`, `drop relation`, `replace` or `merge` did."""

    write: str
    rewritten: int
    retracted: int
    united: list[United]


@dataclass(frozen=True)
class ProgramChange:
    """How a stored program differs from its last version."""

    name: str
    dropped: bool
    rules_added: list[str]
    rules_removed: list[str]
    constraints_added: list[str]
    constraints_removed: list[str]


@dataclass(frozen=True)
class Column:
    """A relation's column. One with no type takes any."""

    name: str | None
    type: str | None
    nullable: bool = False
    """Whether its type was declared with a `?`."""


@dataclass(frozen=True)
class NewRelation:
    """A relation that took its columns' names from the data."""

    name: str
    columns: list[Column]


@dataclass(frozen=True, repr=False)
class Report:
    """What a call wrote and found."""

    tx: int | None = None
    """The transaction; `None` for a dry run, and for a script with no write."""
    time: Instant | None = None
    asserted: int = 0
    retracted: int = 0
    rewritten: int = 0
    """How many statements kept their ids and got other values, other columns or another relation's name."""
    warnings: list[Warning] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    """One for each `?-` goal, in order."""
    statements: dict[str, Statement] = field(default_factory=dict)
    """The statements that the script named with `as`."""
    relations: list[NewRelation] = field(default_factory=list)
    ended: list[Ended] = field(default_factory=list)
    replaced: list[Replaced] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)
    programs: list[ProgramChange] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
    """New violations that refused nothing."""
    beliefs: dict[str, int] = field(default_factory=dict)
    """How many tuples of the materialized relations `gained` and `lost` validity."""
    closed: int = 0
    """How many statements with no end were given one."""
    extended: int = 0
    """How many statements gained validity."""
    amended: list[Amended] = field(default_factory=list)
    repeats: int = 0
    """How many rows of a file or a load repeat an earlier one."""
    no_length: int = 0
    """How many rows of a file or a load were left out because they end when they start."""
    transactions: int = 0
    """After a replay of system time, how many transactions it made. `tx` is the last, and the counts are their sums."""

    def __repr__(self) -> str:
        counts = ("asserted", "retracted")
        shown = ((name, value) for name, value in vars(self).items() if name in counts or value not in ([], {}, 0))
        return f"Report({', '.join(f'{name}={value!r}' for name, value in shown)})"


@dataclass(frozen=True)
class Check:
    """The violations that hold in one state of the store."""

    tx: int
    violations: list[Violation]
    failed: bool = False
    """Whether an `error` constraint is violated, listed or not."""
    truncated: bool = False
    warnings: list[Warning] = field(default_factory=list)
    """One for each `warn` constraint that could not be evaluated."""


@dataclass(frozen=True)
class LogEntry:
    """One committed transaction."""

    tx: int
    time: Instant
    asserted: int
    retracted: int
    meta: dict[str, str]
    request_id: str | None = None
    erasure: bool = False
    clock: Instant | None = None
    rewritten: int = 0


@dataclass(frozen=True)
class Carried:
    """How much history a dump or a backup holds."""

    tx: int
    bytes: int


@dataclass(frozen=True)
class Verified:
    """What a store holds, all of which was found sound."""

    tx: int
    blocks: int
    statements: int
    versions: int
    beliefs: int
    embeddings: int = 0


@dataclass(frozen=True)
class Indexed:
    """How many different texts the statements of all transactions have, and how many of them got an embedding."""

    texts: int
    added: int


@dataclass(frozen=True)
class Erased:
    """A statement that an erasure took."""

    statement: int
    relation: str
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Occurrence:
    """A place in which a value of an erased statement occurs, or did, with the first transaction that put it there."""

    value: Value
    site: Literal["statements", "program", "metadata", "request_id", "declaration", "shell_history"]
    name: str
    count: int
    tx: int


@dataclass(frozen=True)
class Erasure:
    """What an erasure took or, where `tx` is `None`, would take."""

    tx: int | None
    read_tx: int
    erased: int
    statements: list[Erased]
    redacted: list[Occurrence]
    remaining: list[Occurrence]
    warnings: list[Warning]
    truncated: bool = False
    repeated: bool = False


@dataclass(frozen=True)
class Relation:
    """A relation that is declared, stored or derived, with the number of its live statements and of its rules."""

    name: str
    columns: list[Column]
    key: list[str] | None
    declared: bool
    statements: int
    rules: int
    materialized: bool
    beliefs: int | None = None


@dataclass(frozen=True)
class Program:
    """A stored program."""

    name: str
    text: str


@dataclass(frozen=True)
class Constraint:
    """A stored constraint."""

    name: str
    severity: Literal["error", "warn"]
    program: str
    text: str


@dataclass(frozen=True)
class Schema:
    """The relations, programs and constraints of one state of the store."""

    tx: int
    relations: list[Relation]
    programs: list[Program]
    constraints: list[Constraint]


@dataclass(frozen=True)
class StepProfile:
    """The rows that one step of a rule gave, and the time that it took."""

    action: str
    text: str
    rows: int
    ms: float


@dataclass(frozen=True)
class RuleProfile:
    """What one rule did."""

    rule: str
    how: str
    runs: int
    steps: list[StepProfile]


@dataclass(frozen=True)
class Explanation:
    """How a goal was answered."""

    goal: str
    ms: float
    rules: list[RuleProfile]


def parse(text: str) -> Any:
    """Parses JSON. A number that a float would round becomes a `Decimal`."""
    return json.loads(text, parse_float=_native.from_json)


def read(kind: type[T], document: Any, **others: object) -> T:
    """The result that a JSON object describes, with `others` for the fields that JSON does not carry."""
    readers = _readers(kind)  # type: ignore[arg-type]  # Classes are hashable.
    given = {name: readers[name](inner) for name, inner in document.items() if name in readers}
    return kind(**given | others)


@cache
def _readers(kind: type) -> dict[str, Callable[[Any], object]]:
    return {own.name: _reader(own.type) for own in fields(kind)}


def _reader(hint: Any) -> Callable[[Any], object]:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _LEAVES:
        return _LEAVES[hint]
    if origin in (list, tuple):
        item = _reader(arguments[0])
        return lambda items: origin(map(item, items))
    if origin is dict:
        item = _reader(arguments[1])
        return lambda items: {key: item(inner) for key, inner in items.items()}
    if len(arguments) == 2 and arguments[1] is type(None):
        item = _reader(arguments[0])
        return lambda inner: None if inner is None else item(inner)
    if hasattr(hint, "__dataclass_fields__"):
        return lambda inner: read(hint, inner)
    return lambda inner: inner


def _value(document: object) -> object:
    if isinstance(document, list):
        return list(map(_value, document))
    return _native.from_json(json.dumps(document)) if isinstance(document, dict) else document


def _instant(text: str | None) -> object:
    return text and _native.from_json(f'{{"time": "{text}"}}')


_LEAVES: dict[object, Callable[[Any], object]] = {
    Value: _value,
    Statement: _value,
    Instant: _instant,
    Instant | None: _instant,
    Span: lambda ends: tuple(map(_instant, ends)),
}


def read_warnings(text: str) -> list[Warning]:
    """The warnings in a JSON text."""
    return [read(Warning, warning) for warning in parse(text)]


def read_explanation(text: str) -> Explanation:
    """The explanation in a JSON text."""
    return read(Explanation, parse(text))


def read_outcome(report: str | None, warnings: str, answers: list[Answer]) -> Report:
    """The report of a script."""
    return read(Report, parse(report or "{}"), warnings=read_warnings(warnings), answers=answers)
