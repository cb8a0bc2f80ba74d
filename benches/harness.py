"""What every section shares: workloads on disk, timed processes and Markdown tables."""

import functools
import json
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

ROOT = Path(__file__).resolve().parent.parent
Command = Sequence[object]


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str

    def document(self) -> dict[str, Any]:
        """The last line of output, as JSON."""
        return dict(json.loads(self.output.splitlines()[-1]))


@dataclass
class Bench:
    whilom: Path
    suite: Path
    cache: Path
    seed: int
    runs: int

    def folder(self, name: str, fill: Callable[[Path], object]) -> Path:
        """A folder of inputs, which is filled only the first time."""
        folder = self.cache / f"{name}-{self.seed}"
        if not (folder / "program.dl").exists():
            folder.mkdir(parents=True, exist_ok=True)
            fill(folder)
        return folder

    def workload(self, name: str, scale: float = 1.0) -> Path:
        script = self.suite / "workloads" / "generate.py"
        options = [f"--seed={self.seed}", f"--scale={scale}"]
        return self.folder(f"{name}-{scale}", lambda folder: once([sys.executable, script, name, folder, *options]))

    def best(self, command: Command) -> Timing:
        return min((once(command) for _ in range(self.runs)), key=lambda timing: timing.seconds)

    def count(self, folder: Path) -> Timing:
        """Runs a folder's program on its files, loading included."""
        return self.best(self.counting(folder))

    def counting(self, folder: Path) -> Command:
        return [self.whilom, "run", folder / "program.dl", "--facts", folder, "--count", "--format", "json"]

    def store(self, folder: Path, backend: str, program: str | None = None) -> Path:
        """A new store with a folder's files, and its rules unless `program` gives others."""
        store = self.cache / f"{folder.name}.{backend}"
        for file in self.cache.glob(f"{store.name}*"):
            file.unlink()
        once([self.whilom, "init", store, "--backend", backend])
        once([self.whilom, "import", store, *sorted(folder.glob("*.csv"))])
        once([self.whilom, "define", store, "main", "-e", rules_and_goal(folder)[0] if program is None else program])
        return store


@functools.cache
def built(name: str) -> Path:
    """The command `whilom` or the program `store`, from one optimised build of the checkout."""
    build = ["cargo", "build", "--release", "--manifest-path", ROOT / "Cargo.toml", "--bin=whilom", "--bench=store"]
    messages = map(json.loads, once([*build, "--message-format=json"]).output.splitlines())
    return next(Path(m["executable"]) for m in messages if m.get("executable") and m["target"]["name"] == name)


def rules_and_goal(folder: Path) -> tuple[str, str]:
    rules, _, goal = (folder / "program.dl").read_text().partition("?-")
    return rules, goal.strip()


def attempt(command: Command, limit: float, keep_output: bool = True) -> Timing | None:
    """One run, or None if it fails or takes longer than `limit` seconds."""
    with tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        child = subprocess.Popen(
            [str(word) for word in command],
            stdout=out if keep_output else subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        watchdog = threading.Timer(limit, child.kill)
        watchdog.start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        watchdog.cancel()
        out.seek(0)
        return None if status else Timing(seconds, usage.ru_maxrss / 1024, out.read())


def once(command: Command, keep_output: bool = True) -> Timing:
    timing = attempt(command, 3600, keep_output)
    if timing is None:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return timing


def copy_store(store: Path, name: str) -> Path:
    return Path(shutil.copy(store, store.with_name(f"{store.name}.{name}")))


def agree(what: str, *answers: object) -> None:
    if any(answer != answers[0] for answer in answers):
        sys.exit(f"{what}: the answers differ: {answers}")


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def table(title: str, headings: str, rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {headings} |\n|{' --- |' * (headings.count('|') + 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
