#!/usr/bin/env python3
"""Measures how much of the evidence for LoCoMo's questions is among the ten best turns. See docs/recall.md."""

import argparse
import json
import re
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import built, once, table

GOALS = {
    "Each turn alone": "?- search({question}, _S, Score), turn(N, _, _, _) as _S order by Score desc limit 10.",
    "With its neighbours": """
        matched{number}(N, Score) :- search({question}, S, Score), turn(N, _, _, _) as S.
        nearby{number}(M + Offset, max(Score)) :- matched{number}(M, Score), member(Offset, [-2, -1, 1, 2]).
        in_context{number}(N, sum(Score)) :- matched{number}(N, Score).
        in_context{number}(N, sum(0.75 * Score)) :- nearby{number}(N, Score).
        ?- in_context{number}(N, Score), turn(N, _, _, _) order by Score desc limit 10.""",
}
# The score's constants, the stop words and the rule for neighbours were chosen on this many conversations.
TUNED_ON = 3


def turns(sample: dict[str, Any]) -> list[dict[str, str]]:
    sessions = [(int(key[8:]), own) for key, own in sample["conversation"].items() if re.fullmatch(r"session_\d+", key)]
    return [turn for _, session in sorted(sessions) for turn in session]


def questions(sample: dict[str, Any]) -> Iterator[tuple[str, set[str]]]:
    """Those of categories 1 to 4 that name any evidence. A few name several turns in one string."""
    for own in sample["qa"]:
        if own["category"] <= 4 and (evidence := set(re.findall(r"D\d+:\d+", " ".join(own["evidence"])))):
            yield own["question"], evidence


def recalls(whilom: Path, sample: dict[str, Any], folder: Path, model: list[str]) -> dict[str, list[float]]:
    """For each goal, the share of each question's evidence that it finds."""
    store, file, said = folder / "talk.whilom", folder / "turn.jsonl", turns(sample)
    rows = (
        {"n": n, "speaker": t["speaker"], "text": t["text"], "caption": t.get("blip_caption", "")}
        for n, t in enumerate(said)
    )
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    once([whilom, "import", store, file, *model])
    once([whilom, "define", store, "main", "-e", "searchable turn."])
    asked, script, found = list(questions(sample)), folder / "goals.dl", {}
    for name, goal in GOALS.items():
        texts = (json.dumps(question, ensure_ascii=False) for question, _ in asked)
        goals = [goal.format(number=number, question=text) for number, text in enumerate(texts)]
        script.write_text("\n".join(goals))
        output = once([whilom, "exec", store, script, *model, "--format", "json"]).output
        answers = map(json.loads, output.splitlines())
        best = [{said[row["values"][own["columns"].index("N")]]["dia_id"] for row in own["rows"]} for own in answers]
        found[name] = [len(own & evidence) / len(evidence) for own, (_, evidence) in zip(best, asked, strict=True)]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="data/locomo10.json, from github.com/snap-research/LoCoMo")
    parser.add_argument("--whilom", type=Path, help="a built command, in place of the checkout's")
    parser.add_argument("--model", help="search by meaning too, such as with Xenova/all-MiniLM-L6-v2")
    args = parser.parse_args()
    whilom = args.whilom.absolute() if args.whilom else built("release", "bin", "whilom", "--package=whilom-cli")
    found = []
    for sample in json.loads(args.file.read_text()):
        with tempfile.TemporaryDirectory() as folder:
            found.append(recalls(whilom, sample, Path(folder), ["--model", args.model] if args.model else []))
    parts = [found, found[:TUNED_ON], found[TUNED_ON:]]
    rows = [
        [name, *(f"{statistics.mean(x for own in part for x in own[name]):.3f}" for part in parts)] for name in GOALS
    ]
    count = sum(len(own["Each turn alone"]) for own in found)
    table(f"Evidence recall at 10, over {count:,} questions", "Goal | All | The first three | The others", rows)


if __name__ == "__main__":
    main()
