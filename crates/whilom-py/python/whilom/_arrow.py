"""Tables that speak the Arrow C stream interface."""

from dataclasses import dataclass
from typing import Protocol


class ArrowTable(Protocol):
    """A pandas or Polars frame, a pyarrow table or reader, an `Answer`, or anything else that exports a stream."""

    def __arrow_c_stream__(self) -> object: ...


@dataclass(frozen=True)
class Stream:
    """A stream that is exported already, for one reader."""

    capsule: object

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.capsule
