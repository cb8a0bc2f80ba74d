"""Tables that speak the Arrow C stream interface."""

import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from ._errors import input_error


class ArrowTable(Protocol):
    """A pandas or Polars frame, a pyarrow table or reader, an `Answer`, or anything else that exports a stream."""

    def __arrow_c_stream__(self) -> object: ...


@dataclass(frozen=True)
class Stream:
    """A stream that is exported already, for one reader."""

    capsule: object

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.capsule


def whole(data: Any) -> Any:
    """`data` in a form whose Arrow stream leaves nothing out."""
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        data = _with_named_index(data)
    if (pyarrow := sys.modules.get("pyarrow")) and isinstance(schema := getattr(data, "schema", None), pyarrow.Schema):
        # The native half is told of an extension type only where it is a column's own.
        for field in schema:
            if pyarrow.types.is_dictionary(field.type) and hasattr(field.type.value_type, "extension_name"):
                kind = field.type.value_type.extension_name
                raise input_error(f"the column {field.name!r} has categories of the type {kind}; cast it to strings")
    return data


def _with_named_index(frame: Any) -> object:
    """A frame as a table. Its own stream has no column for an index that is a range, or that has a column's name."""
    names = [name for name in frame.index.names if name is not None]
    for name in names:
        if name in frame.columns and frame.index.get_level_values(name).tolist() != frame[name].tolist():
            raise input_error(f"the index and a column are both named {name!r}, and they differ; rename one")
    return import_module("pyarrow").Table.from_pandas(frame, preserve_index=bool(names) or frame.columns.empty)
