"""What every section shares: its settings, inputs on disk, timed processes and Markdown tables."""

import functools
import importlib.util
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import workloads

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CORES = len(os.sched_getaffinity(0))
Command = Sequence[object]


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str

    def document(self) -> dict[str, Any]:
        """The last line of output, as JSON."""
        return dict(json.loads(self.output.splitlines()[-1]))

    def __str__(self) -> str:
        return f"{duration(self.seconds)} ({self.megabytes:,.0f} MB)"


@dataclass
class Bench:
    """The options of `run.py`. Inputs and built peers stay in `cache`, and stores in `scratch` last for one section."""

    programs: dict[str, Path]
    profile: str
    cache: Path
    scratch: Path
    seed: int
    runs: int
    limit: float
    real: list[Path]
    peers: list[str]
    match: list[str]

    @property
    def whilom(self) -> Path:
        return self.program("whilom")

    def program(self, name: str) -> Path:
        """The command `whilom`, or the timing program `store`, `cypher`, `sparql` or `upkeep`."""
        kind, package = ("bin", "whilom-cli") if name == "whilom" else ("bench", "whilom-benches")
        return self.programs.get(name) or built(self.profile, kind, name, f"--package={package}")

    def wants(self, label: str) -> bool:
        return not self.match or any(part in label for part in self.match)

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.wants(name)]

    def folder(self, name: str, fill: Callable[[Path], object]) -> Path:
        """A folder of inputs, which is filled only the first time."""
        folder = self.cache / f"{name}-{self.seed}"
        if not folder.exists():
            draft = Path(tempfile.mkdtemp(dir=self.cache))
            if not apart(lambda: fill(draft)):
                sys.exit(f"could not write {folder}")
            draft.rename(folder)
        return folder

    def workload(self, name: str, scale: float = 1.0) -> Path:
        return self.folder(f"{name}-{scale}", lambda folder: workloads.write(name, folder, self.seed, scale))

    def best(self, command: Command) -> Timing:
        return min((once(command) for _ in range(self.runs)), key=lambda timing: timing.seconds)

    def count(self, folder: Path) -> Timing:
        """Runs a folder's program on its files, loading included."""
        return self.best([self.whilom, *counting(folder)])

    def store(self, folder: Path, backend: str, program: str | None = None) -> Path:
        """A new store with a folder's files, and its rules unless `program` gives others."""
        store = self.fresh(f"{folder.name}.{backend}")
        once([self.whilom, "init", store, "--backend", backend])
        once([self.whilom, "import", store, *sorted(folder.glob("*.csv"))])
        once([self.whilom, "define", store, "main", "-e", rules_and_goal(folder)[0] if program is None else program])
        return store

    def fresh(self, name: str) -> Path:
        """A path for a store, with nothing left at it or beside it."""
        for file in self.scratch.glob(f"{name}*"):
            file.unlink()
        return self.scratch / name


@functools.cache
def built(profile: str, kind: str, name: str, *options: str) -> Path:
    """One of the checkout's programs, where `kind` is `bin`, `bench` or `example`."""
    build = ["cargo", "build", f"--profile={profile}", f"--manifest-path={ROOT / 'Cargo.toml'}", f"--{kind}={name}"]
    output = subprocess.check_output([*build, *options, "--quiet", "--message-format=json-render-diagnostics"])
    messages = map(json.loads, output.splitlines())
    return next(Path(m["executable"]) for m in messages if m.get("executable") and m["target"]["name"] == name)


def counting(folder: Path, program: str = "program.dl") -> Command:
    return ["run", folder / program, "--facts", folder, "--count", "--format", "json"]


def rules_and_goal(folder: Path) -> tuple[str, str]:
    rules, _, goal = (folder / "program.dl").read_text().partition("?-")
    return rules, goal.strip()


def apart(call: Callable[[], object]) -> bool:
    """Whether `call` succeeds, in a process of its own.

    A child's peak memory starts from its parent's, so the process that times others must never hold much data.
    """
    child = multiprocessing.get_context("fork").Process(target=call)
    child.start()
    child.join()
    return child.exitcode == 0


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


class Failed(Exception):
    """A process gave no result. The message is short enough for a cell of a table."""


def timed(command: Command, limit: float, keep_output: bool = True) -> Timing:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            words, cwd=HERE, stdin=subprocess.DEVNULL, stdout=out if keep_output else subprocess.DEVNULL, stderr=errors
        )
        watchdog = threading.Timer(limit, child.kill)
        watchdog.start()
        _, status, usage = os.wait4(child.pid, 0)
        elapsed = time.perf_counter() - start
        watchdog.cancel()
        out.seek(0)
        errors.seek(0)
        if status and elapsed >= limit:
            raise Failed(f"over {limit:g} s")
        if status:
            print(f"failed: {' '.join(words)[:300]}\n{errors.read()[-600:]}", file=sys.stderr)
            raise Failed("failed")
        return Timing(elapsed, usage.ru_maxrss / 1024, out.read())


def attempt(command: Command, limit: float, keep_output: bool = True) -> Timing | Failed:
    try:
        return timed(command, limit, keep_output)
    except Failed as failure:
        return failure


def once(command: Command, keep_output: bool = True) -> Timing:
    return timed(command, 3600, keep_output)


def ratio(timing: Timing | Failed, other: Timing | Failed) -> str:
    return f"{timing.seconds / other.seconds:.2f}×" if isinstance(timing, Timing) and isinstance(other, Timing) else ""


def skipped(what: str, why: str) -> None:
    print(f"\nSkipped {what}: {why}.", flush=True)


def is_importable(*modules: str) -> bool:
    """Says which are not."""
    missing = [module for module in modules if not importlib.util.find_spec(module)]
    for module in missing:
        skipped(f"what needs `{module}`", "this Python cannot import it")
    return not missing


def copy_store(store: Path, name: str) -> Path:
    return Path(shutil.copy(store, store.with_name(f"{store.name}.{name}")))


def agree(what: str, *answers: object) -> None:
    if any(answer != answers[0] for answer in answers):
        sys.exit(f"{what}: the answers differ: {answers}")


def duration(seconds: float) -> str:
    # The bounds are where three digits would round up to 1000.
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def table(title: str, headings: str, rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {headings} |\n|{' --- |' * (headings.count('|') + 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
