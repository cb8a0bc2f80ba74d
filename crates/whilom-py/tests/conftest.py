from collections.abc import Iterator
from pathlib import Path

import pytest
import whilom


@pytest.fixture(autouse=True)
def history(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Path:
    """Keeps erasures away from the history of whoever runs the tests."""
    monkeypatch.setenv("WHILOM_HISTORY", str(tmp_path / "history"))
    return tmp_path / "history"


@pytest.fixture(params=["redb", "sqlite", "memory"])
def db(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[whilom.Database]:
    """An empty store of each kind."""
    with whilom.memory() if request.param == "memory" else whilom.open(tmp_path / "db", request.param) as store:
        yield store
