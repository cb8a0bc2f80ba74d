"""Translates a program to Ascent, one literal at a time and in the order written."""

import json
import re

from peers.program import ATOM, Program

AGGREGATE = re.compile(r"(\w+) = (count|sum|min|max) ?(\w*) : \{ (.*) \}")
VARIABLE = re.compile(r"\b[A-Z]\w*")
MAIN = """#![allow(non_snake_case, unused)]
mod tables;
use ascent::aggregators::{count, max, min, sum};

/// An aggregate of the values that pass a test.
fn only<'a, Values: Iterator<Item = (&'a u32,)>>(
    test: impl Fn(&u32) -> bool,
    combine: impl Fn(u32, u32) -> u32,
) -> impl Fn(Values) -> std::option::IntoIter<u32> {
    move |values| values.map(|value| *value.0).filter(&test).reduce(&combine).into_iter()
}

fn main() {
    let arguments = Vec::from_iter(std::env::args());
    let mut tables = tables::Tables::new(&arguments[2], &$WORDS);
    // The result is never freed, which would take a large share of the time.
    let size = if arguments[1] == "serial" {
        std::mem::ManuallyDrop::new(ascent::ascent_run! { $PROGRAM }).$GOAL.len()
    } else {
        std::mem::ManuallyDrop::new(ascent::ascent_run_par! { $PROGRAM }).$GOAL.len()
    };
    println!("{size}");
}
"""


class Untranslatable(Exception):
    pass


def literals(body: str) -> list[str]:
    """Splits at the commas outside parentheses and braces."""
    return [text.strip() for text in re.findall(r"(?:\{[^}]*\}|\([^)]*\)|[^,])+", body)]


def expression(text: str) -> str:
    """An atom binds a variable to a reference and `let` binds it to a value, and a clone of either is a value."""
    return VARIABLE.sub(r"\g<0>.clone()", text)


def aggregate(result: str, function: str, value: str, body: str) -> str:
    atom, *tests = literals(body)
    if not ATOM.fullmatch(atom) or tests and (function not in ("min", "max") or any(map(ATOM.search, tests))):
        raise Untranslatable(f"Ascent has no aggregate over `{body}`")
    if function == "count":
        return f"agg {result}_ = count() in {atom}, let {result} = {result}_ as u32"
    if tests:
        function = f"(only(|{value}| {' && '.join(map(expression, tests))}, u32::{function}))"
    return f"agg {result} = {function}({value}) in {atom}"


def literal(text: str) -> str:
    if parts := AGGREGATE.fullmatch(text):
        return aggregate(*parts.groups())
    if ATOM.fullmatch(text.removeprefix("not ")):
        return text.replace("not ", "!")
    if parts := re.fullmatch(r"([A-Z]\w*) = ([\w *+-]+)", text):
        return f"let {parts[1]} = {expression(parts[2])}"
    if re.fullmatch(r"\w+ (!=|[<>]=?) \w+", text):
        return f"if {expression(text)}"
    raise Untranslatable(f"`{text}` has no translation to Ascent")


def source(program: Program) -> str:
    """A program that takes `serial` or `parallel` and a folder, and prints the size of the goal's relation."""
    lines = []
    for name, arity in program.arities.items():
        cells = "".join(f"row[{column}], " for column in range(arity))
        rows = f' = tables.read("{name.removeprefix("r_")}", |row| ({cells})).into_iter().collect()'
        lines.append(f"relation {name}({', '.join(['u32'] * arity)}){rows if name in program.inputs else ''};")
    for rule in program.rules:
        head, _, body = re.sub(r"\b\d+\b", r"\g<0>u32", program.numbered(rule)).removesuffix(".").partition(" :- ")
        lines.append(f"{head} <-- {', '.join(map(literal, literals(body)))};")
    main = MAIN.replace("$WORDS", json.dumps(program.words)).replace("$GOAL", program.goal)
    return main.replace("$PROGRAM", "\n".join(lines))
