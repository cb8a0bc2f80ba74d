"""A folder's program, read just well enough to say it in other dialects. Each rule must be on one line."""

import re
from dataclasses import dataclass
from pathlib import Path

ATOM = re.compile(r"(\w+)\(([^)]*)\)")
WORD = re.compile(r'"(\w+)"')
# As in tables/mod.rs.
FIRST_TEXT = 2**31
NUMBER = re.compile(r"0|[1-9]\d{0,8}")


@dataclass
class Program:
    """Every relation's name has the prefix `r_`, so that it is no engine's keyword."""

    name: str
    folder: Path
    rules: list[str]
    goal: str

    @staticmethod
    def read(name: str, folder: Path) -> "Program":
        file = next(file for file in (folder / "by-hand.dl", folder / "program.dl") if file.exists())
        text = ATOM.sub(r"r_\g<0>", re.sub(r"%.*", "", file.read_text()))
        rules, _, goal = text.partition("?- ")
        return Program(name, folder, [rule for rule in rules.splitlines() if rule], goal.partition("(")[0])

    @property
    def text(self) -> str:
        return "\n".join(self.rules)

    @property
    def arities(self) -> dict[str, int]:
        return {name: arguments.count(",") + 1 for name, arguments in ATOM.findall(self.text)}

    @property
    def inputs(self) -> dict[str, Path]:
        files = {name: self.folder / f"{name.removeprefix('r_')}.csv" for name in self.arities}
        return {name: file for name, file in files.items() if file.exists()}

    @property
    def words(self) -> list[str]:
        return sorted(set(WORD.findall(self.text)))

    @property
    def computes(self) -> bool:
        """Whether it has arithmetic, an aggregate or an inequality."""
        return bool(re.search(r" (=|[<>]=?) ", self.text))

    @property
    def negates_rules(self) -> bool:
        """Whether a relation under `not` has rules, so that the program has strata."""
        return not set(re.findall(r"not (\w+)\(", self.text)) <= set(self.inputs)

    @property
    def is_temporal(self) -> bool:
        return any("valid_" in head(file)[0] for file in self.inputs.values())

    @property
    def is_numeric(self) -> bool:
        cells = (cell for file in self.inputs.values() for cell in head(file)[1].split(","))
        return not self.words and all(map(NUMBER.fullmatch, cells))

    def numbered(self, text: str, first: int = FIRST_TEXT) -> str:
        """`text` with the code of each string in its place."""
        return WORD.sub(lambda word: str(first + self.words.index(word[1])), text)


def head(file: Path) -> tuple[str, str]:
    with open(file) as text:
        return text.readline().strip(), text.readline().strip()
