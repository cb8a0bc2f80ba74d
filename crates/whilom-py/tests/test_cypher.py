"""Cypher from Python."""

import asyncio
from datetime import date
from pathlib import Path

import pytest
import whilom
import whilom.aio

JOBS = """job(alice, acme) from 2020-01-01 to 2022-06-01. job(alice, globex) from 2022-06-01.
    job(bob, globex) from 2021-01-01."""


def test_a_query_takes_parameters_and_clocks_and_its_rows_repeat(tmp_path: Path) -> None:
    with whilom.open(tmp_path / "db") as db:
        db.execute(JOBS)
        text = "MATCH (p)-[:job]->(c) WHERE p IN $people RETURN c AS company"
        people = {"people": ["alice", "bob"]}
        assert [row["company"] for row in db.cypher(text, people)] == ["globex", "globex"]
        assert [row["company"] for row in db.cypher(text, people, at=date(2020, 6, 1))] == ["acme"]
        assert db.cypher(text, people).to_arrow().to_pydict() == {"company": ["globex", "globex"]}
        with pytest.raises(whilom.Error, match="does not have `CREATE`"):
            db.cypher("CREATE (n)")


def test_a_query_is_a_coroutine_too(tmp_path: Path) -> None:
    async def count() -> list[object]:
        async with await whilom.aio.open(tmp_path / "db") as db:
            await db.execute(JOBS)
            return [row["n"] for row in await db.cypher("MATCH ()-[:job]->() RETURN count(*) AS n")]

    assert asyncio.run(count()) == [2]
