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
        if hasattr(data, "__arrow_c_stream__"):
            for index in (schema.pandas_metadata or {}).get("index_columns", []):
                if isinstance(index, dict) and index["kind"] == "range" and index["name"] is not None:
                    data = _with_range(data, str(index["name"]), range(index["start"], index["stop"], index["step"]))
    return data


def _with_range(data: Any, name: str, index: range) -> object:
    """A table with a column for a range index, which pyarrow keeps only in the schema's metadata."""
    pyarrow = import_module("pyarrow")
    table = pyarrow.RecordBatchReader.from_stream(data).read_all()
    if name in table.column_names:
        if table.num_rows == len(index) and table[name].to_pylist() != list(index):
            raise _named_twice(name)
        return table
    if table.num_rows != len(index):
        raise input_error(
            f"the table has {table.num_rows} rows, and its pandas index {name!r} has {len(index)}; make it with "
            "preserve_index=True to keep the index, or call replace_schema_metadata() to leave it out"
        )
    return table.append_column(name, pyarrow.array(index, pyarrow.int64()))


def _named_twice(name: object) -> Exception:
    return input_error(f"the index and a column are both named {name!r}, and they differ; rename one")


def _with_named_index(frame: Any) -> object:
    """A frame as a table. Its own stream has no column for an index that is a range, or that has a column's name."""
    names = [name for name in frame.index.names if name is not None]
    for name in names:
        if name in frame.columns and frame.index.get_level_values(name).tolist() != frame[name].tolist():
            raise _named_twice(name)
    return import_module("pyarrow").Table.from_pandas(frame, preserve_index=bool(names) or frame.columns.empty)
