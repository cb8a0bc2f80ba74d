"""Facts that are found without naming their relation."""

from dataclasses import dataclass, field

from ._results import Warning
from ._values import Validity, Value


@dataclass(frozen=True)
class Known:
    """A statement or, where `statement` is `None`, a belief, with all the instants at which it holds."""

    statement: int | None
    relation: str
    values: tuple[Value, ...]
    valid: Validity
    holds_now: bool


@dataclass(frozen=True)
class About:
    """The facts that have a value, by relation. If there are none, `nearest` has the stored strings most like it."""

    tx: int
    facts: list[Known]
    total: int
    truncated: bool = False
    more_in: list[str] = field(default_factory=list)
    nearest: list[str] = field(default_factory=list)
    warnings: list[Warning] = field(default_factory=list)


@dataclass(frozen=True)
class Hit:
    """A statement that matches a text, with the first ten statements that cite it and the number of the others."""

    statement: int
    relation: str
    values: tuple[Value, ...]
    valid: Validity
    score: float
    holds_now: bool
    cited_by: list[Known]
    more_citing: int = 0


@dataclass(frozen=True)
class Recall:
    """The statements that match a text, the best first. It is `truncated` if more match."""

    tx: int
    hits: list[Hit]
    truncated: bool = False
    warnings: list[Warning] = field(default_factory=list)
