from collections.abc import Iterator
from pathlib import Path

import pytest
import whilom


@pytest.fixture(params=["redb", "sqlite", "memory"])
def db(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[whilom.Database]:
    """An empty store of each kind."""
    with whilom.memory() if request.param == "memory" else whilom.open(tmp_path / "db", request.param) as store:
        yield store
