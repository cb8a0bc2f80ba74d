"""Generated RDF: universities in the shape of the Lehigh University Benchmark, and a graph for property paths.

LUBM's queries expect OWL inference. Neither side is asked for it here: the file has the triples that they need inferred.
"""

import random
from collections.abc import Iterator
from pathlib import Path

UB = "http://swat.cse.lehigh.edu/onto/univ-bench.owl#"
EX = "http://example.org/"
TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
Triple = tuple[str, str, str]

# Each rank, with the fewest and the most of a department's staff that have it, and of each one's publications.
RANKS = {
    "FullProfessor": (7, 10, 15, 20),
    "AssociateProfessor": (10, 14, 10, 18),
    "AssistantProfessor": (8, 11, 5, 10),
    "Lecturer": (5, 7, 0, 5),
}


def university(number: int) -> str:
    return f"<http://www.University{number}.edu>"


def about(subject: str, classes: str, **values: str) -> Iterator[Triple]:
    yield from ((subject, TYPE, f"<{UB}{name}>") for name in classes.split())
    yield from ((subject, f"<{UB}{name}>", value) for name, value in values.items())


def department(rng: random.Random, school: int, number: int) -> Iterator[Triple]:
    host = f"Department{number}.University{school}.edu"
    own = f"<http://www.{host}>"
    courses: dict[str, list[str]] = {"Course": [], "GraduateCourse": []}
    professors = []

    def part(name: str) -> str:
        return f"<http://www.{host}/{name}>"

    def person(name: str, classes: str, degrees: list[str]) -> Iterator[Triple]:
        contact = {"name": f'"{name}"', "emailAddress": f'"{name}@{host}"', "telephone": '"xxx-xxx-xxxx"'}
        yield from about(part(name), f"{classes} Person", memberOf=own, **contact)
        for degree in degrees:
            source = university(rng.randrange(1000))
            yield from about(part(name), "", **{f"{degree}DegreeFrom": source})
            yield from about(source, "University", hasAlumnus=part(name))

    yield from about(own, "Department Organization", name=f'"Department{number}"', subOrganizationOf=university(school))
    for group in range(rng.randint(10, 20)):
        for whole in (own, university(school)):
            yield from about(part(f"ResearchGroup{group}"), "ResearchGroup Organization", subOrganizationOf=whole)
    yield from about(part("FullProfessor0"), "Chair", headOf=own)
    for rank, (fewest, most, *papers) in RANKS.items():
        for name in (f"{rank}{at}" for at in range(rng.randint(fewest, most))):
            professors += [part(name)] * (rank != "Lecturer")
            classes = f"{rank} Faculty" + " Professor" * (rank != "Lecturer")
            yield from person(name, classes, ["undergraduate", "masters", "doctoral"])
            yield from about(part(name), "", worksFor=own)
            for kind in (kind for kind in courses for _ in range(rng.randint(1, 2))):
                title = f"{kind}{len(courses[kind])}"
                courses[kind].append(part(title))
                yield from about(part(title), f"{kind} Course", name=f'"{title}"')
                yield from about(part(name), "", teacherOf=part(title))
            for title in (f"Publication{at}" for at in range(rng.randint(*papers))):
                yield from about(
                    part(f"{name}/{title}"), "Publication", name=f'"{title}"', publicationAuthor=part(name)
                )
    for kind, offered, ratio in [("Undergraduate", "Course", (10, 16)), ("Graduate", "GraduateCourse", (4, 5))]:
        is_graduate = kind == "Graduate"
        for name in (f"{kind}Student{at}" for at in range(len(professors) * rng.randint(*ratio))):
            yield from person(name, f"{kind}Student Student", ["undergraduate"] * is_graduate)
            for course in rng.sample(courses[offered], rng.randint(1, 3) + (not is_graduate)):
                yield from about(part(name), "", takesCourse=course)
            if is_graduate or rng.random() < 0.2:
                yield from about(part(name), "", advisor=rng.choice(professors))


def universities(count: int, rng: random.Random) -> Iterator[Triple]:
    for school in range(count):
        yield from about(university(school), "University Organization", name=f'"University{school}"')
        for number in range(rng.randint(15, 25)):
            yield from department(rng, school, number)


def network(people: int, rng: random.Random) -> Iterator[Triple]:
    """People who know five others each, and as many topics in a tree."""
    for at in range(people):
        yield from ((f"<{EX}p{at}>", f"<{EX}knows>", f"<{EX}p{rng.randrange(people)}>") for _ in range(5))
        yield f"<{EX}p{at}>", f"<{EX}likes>", f"<{EX}t{rng.randrange(people)}>"
        yield f"<{EX}t{at + 1}>", f"<{EX}broader>", f"<{EX}t{at // 4}>"


def write(triples: Iterator[Triple], folder: Path) -> None:
    """As N-Triples, and as Turtle with a prefix for the vocabulary and each subject once."""
    subjects: dict[str, dict[tuple[str, str], None]] = {}
    for subject, predicate, value in triples:
        subjects.setdefault(subject, {})[predicate, value] = None

    def short(term: str) -> str:
        return "a" if term == TYPE else f"ub:{term[len(UB) + 1 : -1]}" if term.startswith(f"<{UB}") else term

    with (folder / "graph.nt").open("w") as lines, (folder / "graph.ttl").open("w") as turtle:
        turtle.write(f"@prefix ub: <{UB}> .\n")
        for subject, pairs in subjects.items():
            lines.writelines(f"{subject} {predicate} {value} .\n" for predicate, value in pairs)
            turtle.write(
                subject + ";\n".join(f" {short(predicate)} {short(value)}" for predicate, value in pairs) + " .\n"
            )
