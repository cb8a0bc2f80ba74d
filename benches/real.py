"""Finds the real programs' data, which is not in the repository. docs/benchmarks.md says where it is from."""

import gzip
import shutil
from pathlib import Path

from harness import Bench, skipped
from workloads import PROGRAMS


def sources(bench: Bench) -> dict[str, Path]:
    """Each folder of data that has a program: ours of its name, or else its own program.dl."""
    if not bench.real:
        skipped("real data", "`--real` names no folder")
    folders = (folder for parent in bench.real for folder in sorted(parent.iterdir()) if folder.is_dir())
    return {folder.name: folder for folder in folders if programs(folder)}


def programs(source: Path) -> dict[str, Path]:
    """A folder's program, and the rewording that peers run if they cannot run it as written."""
    ours = PROGRAMS / "real" / f"{source.name}.dl"
    own = (ours, ours.with_stem(f"{source.name}-by-hand"))
    files = own if ours.exists() else (source / "program.dl", source / "by-hand.dl")
    return {name: file for name, file in zip(("program.dl", "by-hand.dl"), files) if file.exists()}


def unpacked(bench: Bench, source: Path) -> Path:
    """A copy with plain CSV files, so that no engine is timed unpacking them."""
    folder = bench.scratch / source.name
    folder.mkdir(exist_ok=True)
    for file in source.glob("*.csv"):
        shutil.copyfile(file, folder / file.name)
    for file in source.glob("*.csv.gz"):
        with gzip.open(file) as packed, open(folder / file.stem, "wb") as target:
            shutil.copyfileobj(packed, target)
    for name, file in programs(source).items():
        shutil.copyfile(file, folder / name)
    return folder


def folders(bench: Bench) -> dict[str, Path]:
    return {name: unpacked(bench, source) for name, source in sources(bench).items() if bench.wants(name)}
