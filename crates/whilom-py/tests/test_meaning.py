"""`model=` and `embed=`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy
import pytest
import whilom

TINY = Path(__file__).parents[2] / "whilom-embed/tests/tiny"
NOTES = 'note("She has a beagle"). note("He drives a sedan").'


def found(db: whilom.Database, query: str) -> list[object]:
    answer = db.query("search($q, _S, Score), note(Text) as _S order by Score desc", {"q": query})
    return [row["Text"] for row in answer]


def is_canine(texts: list[str]) -> list[list[float]]:
    return [["dog" in text or "beagle" in text] for text in texts]


def test_a_script_that_runs_alone_takes_a_model() -> None:
    script = f"{NOTES} ?- search(dog, _S, _), note(Text) as _S."
    assert [row["Text"] for row in whilom.run(script, embed=is_canine).answers[0]] == ["She has a beagle"]


def test_a_model_in_a_folder_finds_by_meaning(tmp_path: Path) -> None:
    with whilom.create(tmp_path / "db") as db:
        db.execute(NOTES)
        assert found(db, "car") == []
    with whilom.open(tmp_path / "db", model=TINY) as db:
        assert found(db, "car") == ["He drives a sedan"]
        assert (db.index(), db.verify().embeddings) == (whilom.Indexed(texts=2, added=2), 2)


@pytest.mark.parametrize(("name", "stored"), [("dogs 1", 2), (None, 0)])
@pytest.mark.parametrize("form", [list, numpy.array, lambda rows: [numpy.array(row, "float32") for row in rows]])
def test_a_function_is_a_model(name: str | None, stored: int, form: Any) -> None:
    db = whilom.memory(model=name, embed=lambda texts: form(is_canine(texts)))
    db.execute(NOTES)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: found(db, f"dog {n}"), range(20))) == [["She has a beagle"]] * 20
    assert db.verify().embeddings == stored


def test_the_exception_of_a_function_is_raised_as_it_is() -> None:
    def embed(texts: list[str]) -> list[list[float]]:
        if any("sedan" in text for text in texts):
            raise ConnectionError("the service is down")
        return is_canine(texts)

    db = whilom.memory(model="remote", embed=embed)
    with pytest.raises(ConnectionError, match="down"):
        db.execute(NOTES)
    assert db.execute("note(beagle).").tx == 1
    with pytest.raises(ConnectionError, match="down"):
        found(db, "sedan")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"model": "nowhere"}, "cannot load the model nowhere"),
        ({"embed": "MiniLM"}, "embed must be a function"),
        ({"embed": is_canine, "model": TINY}, "give a string"),
    ],
)
def test_a_model_that_cannot_be_used_creates_no_store(tmp_path: Path, keywords: dict[str, Any], cause: str) -> None:
    with pytest.raises(whilom.Error, match=cause):
        whilom.open(tmp_path / "db", **keywords)
    assert not (tmp_path / "db").exists()


@pytest.mark.parametrize("result", [None, [0.5], ["text"], [[1.0], [1.0]]])
def test_a_function_must_give_vectors(result: Any) -> None:
    with pytest.raises(whilom.Error, match="for each text"):
        whilom.memory(model="odd", embed=lambda _: result).execute("note(dog).")
