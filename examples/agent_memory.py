"""An agent's memory: it learns with sources, is refused a contradiction, corrects the past, and explains itself.

Run it with `python examples/agent_memory.py [STORE]`. Without a path, the memory has no file.
"""

import sys
from datetime import date

import whilom

RULES = """
relation works_at(person: string, company: string).
relation source(claim: statement, origin: string).

colleague(A, B) :- works_at(A, C), works_at(B, C), A != B.

constraint one_employer: works_at(P, A), works_at(P, B) => A = B.
constraint has_source: ever works_at(_, _) as Claim => source(Claim, _).
"""

LEARN = "works_at($person, $company) from $start as Claim. source(Claim, $origin)."


def learn(memory: whilom.Database, person: str, company: str, start: date, origin: str) -> whilom.Report:
    """Store a claim and its source in one transaction. Values are parameters, so no text can change the script."""
    claim = {"person": person, "company": company, "start": start, "origin": origin}
    return memory.execute(LEARN, claim, meta={"reason": f"read {origin}"})


def correct(memory: whilom.Database, person: str, company: str, start: date, origin: str) -> whilom.Report:
    """End whatever was believed from `start` on, and learn what held instead."""
    claim = {"person": person, "company": company, "start": start, "origin": origin}
    script = "retract works_at($person, _) from $start. " + LEARN
    return memory.execute(script, claim, meta={"reason": f"corrected by {origin}"})


def main(memory: whilom.Database) -> None:
    memory.define("people", RULES)

    print("# It learns two facts, each with its source")
    learn(memory, "alice", "acme", date(2020, 1, 1), "her profile page")
    before = learn(memory, "bob", "acme", date(2021, 3, 1), "the team list").tx
    print(memory.query("works_at(Who, Where) as _Claim, source(_Claim, Source)", ever=True))

    print("\n# It is refused a contradiction")
    try:
        learn(memory, "alice", "globex", date(2022, 6, 1), "her message")
    except whilom.ConstraintViolation as refusal:
        print(refusal.message)

    print("\n# It corrects the past: she had left in 2022")
    correct(memory, "alice", "globex", date(2022, 6, 1), "her message")
    print(memory.history("works_at(alice, Where)"))

    day = date(2023, 1, 1)
    print(f"\n# Who were her colleagues on {day}?")
    for label, tx in [("It believed", before), ("It believes", None)]:
        print(f"{label}:", [row["Who"] for row in memory.query("colleague(alice, Who)", at=day, as_of=tx)])

    print("\n# Why did it believe that?")
    proof = memory.why("colleague(alice, bob)", at=day, as_of=before)
    print(proof)
    for claim in (whilom.Statement(step.statement) for step in proof.steps if step.statement is not None):
        for (origin,) in memory.query("source($claim, Origin)", {"claim": claim}):
            print(f"{claim} came from {origin}")

    print("\n# Why does it no longer?")
    print(memory.why("colleague(alice, bob)", at=day))


if __name__ == "__main__":
    with whilom.create(sys.argv[1]) if len(sys.argv) > 1 else whilom.memory() as store:
        main(store)
