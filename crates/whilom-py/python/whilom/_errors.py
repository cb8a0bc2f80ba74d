"""The exceptions, and how the native half makes them."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._results import Violation


class Error(Exception):
    """Any failure of whilom's. After one, the store is as it was."""

    __module__ = "whilom"

    code: str
    """The kind, the same on every surface: `syntax`, `unknown_relation`, `constraint`, `input` and so on."""
    message: str
    """The cause and the fix. `str(error)` also shows the line that it points at."""
    line: int | None = None
    """Where in the text or data file, counted from 1."""
    column: int | None = None
    more: Sequence["Error"] = ()
    """The other errors of the same pass."""
    violations: Sequence["Violation"] = ()
    """The new violations, if a constraint refused a commit."""


class ConstraintViolation(Error):
    """A constraint refused the commit. `violations` says which, for what values, and when."""

    __module__ = "whilom"


def input_error(message: str) -> Error:
    """The error for an argument that cannot be used."""
    return _read({"code": "input", "message": message}, message)


def exception(document: str, shown: str) -> Error:
    """The exception for an error's JSON, which prints as `shown`."""
    return _read(json.loads(document)["error"], shown)


def _read(fields: dict[str, Any], shown: str) -> Error:
    from ._results import Violation, read  # It imports this module.

    error = (ConstraintViolation if fields["code"] == "constraint" else Error)(shown)
    error.code, error.message = fields["code"], fields["message"]
    error.line, error.column = fields.get("line"), fields.get("column")
    error.more = [_read(other, other["message"]) for other in fields.get("more", ())]
    error.violations = [read(Violation, violation) for violation in fields.get("violations", ())]
    return error
