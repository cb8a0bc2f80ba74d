"""Why a fact holds, or does not."""

from dataclasses import dataclass, field

from . import _native
from ._results import Warning, parse, read
from ._values import Instant, Span, Validity, Value


@dataclass(frozen=True)
class Step:
    """Something that holds throughout `during`, and the positions of the steps that it rests on."""

    step: int
    kind: str
    """`statement`, `rule`, `aggregate`, `member`, or the form of a literal."""
    during: Span
    premises: list[int]
    relation: str | None = None
    values: tuple[Value, ...] = ()
    as_of: int | None = None
    """The transaction in which the fact holds, if an `as of` made that another than the proof's."""
    statement: int | None = None
    tx: int | None = None
    changed_tx: int | None = None
    valid: Validity | None = None
    rule: int | None = None
    """A position in the proof's `rules`."""
    text: str | None = None
    bindings: dict[str, Value] = field(default_factory=dict)
    value: Value | None = None
    members: int | None = None
    omitted: int | None = None


@dataclass(frozen=True)
class Rule:
    """A rule that a proof cites, and the text that holds it."""

    text: str
    source: str


@dataclass(frozen=True)
class Failure:
    """Where one rule fails to conclude a fact."""

    rule: int
    kind: str
    literal: str | None
    bindings: dict[str, Value]
    satisfied: list[str]
    during: Span
    candidates: int


@dataclass(frozen=True)
class OtherTime:
    """A statement that says the fact, but of other instants."""

    statement: int
    tx: int
    changed_tx: int
    valid: Validity


@dataclass(frozen=True, repr=False)
class Proof:
    """A proof down to statements, or where each rule fails. It prints as a tree, and is true if the fact holds."""

    tx: int
    relation: str
    values: tuple[Value, ...]
    holds: bool
    roots: list[int]
    """The positions of the steps that conclude the fact."""
    steps: list[Step]
    rules: list[Rule]
    failures: list[Failure]
    other_times: list[OtherTime]
    _proved: _native.Proved = field(compare=False)
    at: Instant | None = None
    during: Span | None = None
    valid: Validity | None = None
    warnings: list[Warning] = field(default_factory=list)

    def to_json(self) -> str:
        """The line of JSON that the command line prints."""
        return self._proved.json()

    def to_dot(self) -> str:
        """The proof as a graph, for Graphviz."""
        return self._proved.dot()

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return self._proved.tree()


def read_proof(proved: _native.Proved) -> Proof:
    """The proof that the native half holds."""
    return read(Proof, parse(proved.json()), _proved=proved)
