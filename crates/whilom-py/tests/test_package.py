import doctest
import inspect
import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import whilom
from whilom import aio

ROOT = Path(__file__).parents[3]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_command_is_installed() -> None:
    command = Path(sysconfig.get_path("scripts"), "whilom")
    assert json.loads(run(command, "run", "-e", "?- X = 1.", "--format", "json").stdout)["rows"][0]["values"] == [1]
    assert whilom.__version__ in run(command, "--version").stdout
    statuses = [run(command, "run", *rest).returncode for rest in (["-e", "("], [], ["-e", "p. constraint c :- p."])]
    assert statuses == [1, 2, 3]


def test_the_libraries_licences_are_installed() -> None:
    notices = Path(whilom.__file__).with_name("THIRD-PARTY-LICENSES.txt").read_text(encoding="utf-8")
    holders = {name for line in notices.splitlines() if line.startswith("## ") for name in line[3:].split(", ")}
    assert {"arrow-array", "libmimalloc-sys", "pyo3", "redb"} <= holders and "proptest" not in holders


def test_no_table_library_is_needed() -> None:
    script = """import sys
sys.modules.update(dict.fromkeys(["numpy", "pandas", "polars", "pyarrow"]))
import whilom
db = whilom.memory()
db.load("p", [(1,)])
print(db.load("q", db.query("p(X)")).asserted)"""
    assert run(sys.executable, "-c", script).stdout == "1\n"


def test_everything_public_has_a_docstring() -> None:
    public = [
        item for name in whilom.__all__ if inspect.isclass(item := getattr(whilom, name)) or inspect.isfunction(item)
    ]
    members = [member for kind in public for name, member in vars(kind).items() if not name.startswith("_")]
    routines = [member for member in members if inspect.isroutine(member) or isinstance(member, property)]
    assert len(routines) > 25 and [item for item in public + routines if not item.__doc__] == []


def test_the_manual(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    pages = [doctest.testfile(str(ROOT / f"docs/{page}.md"), False, encoding="utf-8") for page in ("python", "meaning")]
    for result in (*pages, doctest.testmod(whilom), doctest.testmod(aio)):
        assert result.attempted and not result.failed


def test_the_agents_memory(tmp_path: Path) -> None:
    result = run(sys.executable, ROOT / "examples/agent_memory.py", tmp_path / "memory")
    assert result.stderr == ""
    for words in (
        "one_employer",
        "It believed: ['bob']",
        "It believes: []",
        "came from the team list",
        "does not hold",
    ):
        assert words in result.stdout
