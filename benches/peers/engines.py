"""The command with which each peer runs a program as a whole process, from the same files as whilom."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from harness import CORES, Bench, Command, apart, is_importable, skipped

from peers import ascent, rust
from peers.program import NUMBER, Program
from peers.temporal_sql import QUERIES

# The command for each program that a peer can run, by the program's name.
Commands = dict[str, Command]
DATAFROG = ("closure", "dataflow", "same-generation", "triangles")
NEMO = "import nmo_python as n, sys; e = n.NemoEngine(n.load_file(sys.argv[1])); e.reason(); print(next(e.result('size'))[0])"
# The codes of strings in the files that `numbered` writes. Soufflé's numbers have a sign.
FIRST_TEXT = 10**9


def with_ascent(bench: Bench, programs: list[Program], mode: str) -> Commands:
    sources = {}
    for program in programs:
        try:
            sources[program.name] = ascent.source(program)
        except ascent.Untranslatable as reason:
            skipped(f"Ascent on {program.name}", str(reason))
    # Workloads that share their rules share a binary, which has the name of the first.
    names = {source: f"ascent-{name}" for name, source in sorted(sources.items(), reverse=True)}
    built = rust.build(bench, "ascent", {name: source for source, name in names.items()}) if names else {}
    return {p.name: [built[names[sources[p.name]]], mode, p.folder] for p in programs if p.name in sources}


def with_datafrog(bench: Bench, programs: list[Program]) -> Commands:
    known = [(program, rules) for program in programs for rules in DATAFROG if program.name.startswith(rules)]
    binary = rust.build(bench, "datafrog")["datafrog"] if known else None
    return {program.name: [binary, rules, program.folder] for program, rules in known}


def numbered(bench: Bench, program: Program) -> dict[str, Path]:
    """The input files with no headers, and with numbers for strings, which spares a peer some work."""
    files = {name: bench.scratch / f"{program.name}.{name}.facts" for name in program.inputs}

    def write() -> None:
        codes = {word: str(FIRST_TEXT + code) for code, word in enumerate(program.words)}

        def code(cell: str) -> str:
            return cell if NUMBER.fullmatch(cell) else codes.setdefault(cell, str(FIRST_TEXT + len(codes)))

        for name, file in program.inputs.items():
            lines = file.read_text().splitlines()[1:]
            rows = lines if program.is_numeric else (",".join(map(code, line.split(","))) for line in lines)
            files[name].write_text("\n".join([*rows, ""]))

    if not all(map(Path.exists, files.values())) and not apart(write):
        sys.exit(f"could not number the files of {program.name}")
    return files


def is_on_path(command: str) -> bool:
    if not (found := shutil.which(command)):
        skipped(f"`{command}`", "it is not on `PATH`")
    return bool(found)


def with_souffle(bench: Bench, programs: list[Program]) -> Commands:
    def command(program: Program) -> Command:
        has_symbols = not program.is_numeric and not program.computes
        kind, rules = (
            ("symbol", program.text) if has_symbols else ("number", program.numbered(program.text, FIRST_TEXT))
        )
        files, options = (program.inputs, ", headers=true") if has_symbols else (numbered(bench, program), "")
        lines = [f".decl {name}({', '.join(f'c{i}: {kind}' for i in range(n))})" for name, n in program.arities.items()]
        lines += [f'.input {name}(filename="{file.name}", delimiter=","{options})' for name, file in files.items()]
        binary = bench.cache / "peers" / "souffle" / program.name
        source = binary.with_suffix(".dl")
        rust.write_changed([(source, "\n".join([*lines, rules.replace("not ", "!"), f".printsize {program.goal}\n"]))])
        if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
            subprocess.run(["souffle", "-w", "-j", str(CORES), "-o", binary, source], check=True)
        return [binary, "-j", CORES, "-F", program.folder if has_symbols else bench.scratch]

    return {program.name: command(program) for program in programs} if is_on_path("souffle") else {}


def with_datatoad(bench: Bench, programs: list[Program]) -> Commands:
    def command(program: Program) -> Command:
        loads = [f".flow {name} {file}" for name, file in numbered(bench, program).items()]
        rules = re.sub(r"(\w+) != (\w+)", r":noteq(\1, \2)", program.numbered(" ".join(program.rules), FIRST_TEXT))
        rules = re.sub(r"\b_\b", lambda blank: f"Any{blank.start()}", rules.replace("not ", "!"))
        script = bench.scratch / f"{program.name}.dt"
        script.write_text("\n".join([*loads, rules, ".list", ".quit\n"]))
        return ["datatoad", "-w", CORES, script]

    # Given all rules at once, datatoad keeps rows that a later conclusion should have ruled out.
    known = (program for program in programs if not program.computes and not program.negates_rules)
    return {program.name: command(program) for program in known} if is_on_path("datatoad") else {}


def with_nemo(bench: Bench, programs: list[Program]) -> Commands:
    def command(program: Program) -> Command:
        lines = [
            f'@import {name} :- csv{{resource="{file}", format=({", ".join(["int"] * program.arities[name])})}} .'
            for name, file in numbered(bench, program).items()
        ]
        lines.append(ascent.VARIABLE.sub(r"?\g<0>", program.numbered(program.text, FIRST_TEXT)).replace("not ", "~"))
        columns = ", ".join(f"?C{column}" for column in range(program.arities[program.goal]))
        script = bench.scratch / f"{program.name}.rls"
        script.write_text(
            "\n".join([*lines, f"size(#count({columns})) :- {program.goal}({columns}) .", "@output size ."])
        )
        return [sys.executable, "-c", NEMO, script]

    return {p.name: command(p) for p in programs if not p.computes} if is_importable("nmo_python") else {}


def with_duckdb(programs: list[Program]) -> Commands:
    known = [program for program in programs if program.name in QUERIES]
    if not known or not is_importable("duckdb"):
        return {}
    return {program.name: [sys.executable, "-m", "peers.duckdb", program.name, program.folder] for program in known}


TIMELESS: dict[str, Callable[[Bench, list[Program]], Commands]] = {
    "ascent": lambda bench, programs: with_ascent(bench, programs, "serial"),
    "ascent-par": lambda bench, programs: with_ascent(bench, programs, "parallel"),
    "datafrog": with_datafrog,
    "datatoad": with_datatoad,
    "souffle": with_souffle,
    "nemo": with_nemo,
}


def commands(bench: Bench, programs: list[Program]) -> dict[str, Commands]:
    """Builds what needs building, for each chosen peer that can run one of the programs."""
    timeless = [program for program in programs if not program.is_temporal]
    peers = {name: make(bench, timeless) for name, make in TIMELESS.items() if name in bench.peers and timeless}
    if "duckdb" in bench.peers:
        peers["duckdb"] = with_duckdb(programs)
    return {name: commands for name, commands in peers.items() if commands}


def size(output: str, program: Program) -> int:
    """The number of tuples that an engine printed: as JSON, at the end of a line, or for each of datatoad's workers."""
    for pattern in (r'"tuples": ?(\d+)', rf"(\d+) {program.goal} +\[forms", r"(?:^|\t)(\d+)$"):
        if found := re.findall(pattern, output, re.MULTILINE):
            return sum(map(int, found))
    sys.exit(f"no size in: {output[-300:]}")
