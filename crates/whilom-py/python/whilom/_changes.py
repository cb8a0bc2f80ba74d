"""How a goal's answer changes."""

from dataclasses import dataclass
from typing import Self

from . import _native
from ._native import Answer
from ._results import Warning, read_warnings


@dataclass(frozen=True)
class Diff:
    """The validity that a goal's rows gained and lost between two transactions. It is true if there is any."""

    since: int
    until: int
    added: Answer
    removed: Answer
    warnings: list[Warning]
    erasure: bool = False
    """Whether this is a watch's news of an erasure, which may have taken rows that no diff can list."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.erasure)

    def _repr_html_(self) -> str:
        return f"<h4>Added</h4>{self.added._repr_html_()}<h4>Removed</h4>{self.removed._repr_html_()}"


def read_diff(since: int, until: int, added: Answer, removed: Answer, warnings: str, erasure: bool) -> Diff:
    """The diff that the native half describes."""
    return Diff(since, until, added, removed, read_warnings(warnings), erasure)


class Watch:
    """An iterator that waits for the `Diff` of each commit that changes a goal's answer, whichever process made it.

    It ends when it is closed or cancelled, and after an exception.
    """

    def __init__(self, changes: _native.Changes) -> None:
        self._changes = changes

    @property
    def tx(self) -> int:
        """The last transaction that it has looked at. A watch with this as `since` goes on from here."""
        return self._changes.tx()

    @property
    def closed(self) -> bool:
        """Whether it has been closed or cancelled, after which `poll` finds nothing."""
        return self._changes.is_closed()

    def poll(self) -> Diff | None:
        """The next change, if one has been committed. It does not wait."""
        changed = self._changes.next(False)
        return None if changed is None else read_diff(*changed)

    def close(self) -> None:
        """End the iteration, from any thread."""
        self._changes.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Diff:
        changed = self._changes.next(True)
        if changed is None:
            raise StopIteration
        return read_diff(*changed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
