//! Runs the files in `../cases/`.
//!
//! A case is a line `MODE: TEXT`, where `⏎` is a line break, then one indented line for each error or warning that
//! it must give, and no others: `CODE «the text pointed at» part of the message`. The modes `exec`, `query`, `define`
//! and `erase` are against the store of [`Store`]; `run` is against nothing; `alone` takes every relation to exist.

use std::borrow::Cow;

use whilom_core::{Name, Place, Type};
use whilom_lang::*;

use crate::{check_alone, invariants, source};

const PROGRAM: &str = "
    reports(P, B) :- manager(P, B).
    reports(P, C) :- reports(P, B), manager(B, C).
    idle(P) :- job(P, _), not busy(P).
    busy(P) :- manager(_, P).
    tag(X) :- job(X, _).
    constraint no_loop :- reports(P, P).";

struct Store(Vec<Relation>);

impl Store {
    fn new() -> Self {
        let mut relations =
            parse_script(source("relation salary(person: string, amount: number) key(person).")).relations();
        let undeclared =
            |name: &str, kinds: &[Type]| Relation::undeclared(name.into(), kinds.iter().copied().map(Some));
        relations.extend(["job", "manager"].map(|name| undeclared(name, &[Type::String; 2])));
        relations.extend(["age", "paid"].map(|name| undeclared(name, &[Type::String, Type::Number])));
        relations.push(undeclared("tag", &[Type::Number]));
        Self(relations)
    }
}

impl Schema for Store {
    fn relation(&self, name: &str) -> Option<Cow<'_, Relation>> {
        self.0.relation(whilom_lang::split_as_of(name).map_or(name, |(plain, _)| plain))
    }

    fn names(&self) -> Vec<Name> {
        self.0.names()
    }

    fn is_defined_later(&self, name: &str) -> bool {
        name == "tomorrows"
    }
}

/// The errors or warnings of a text, as the case files write them.
pub fn check(mode: &str, text: &str) -> Vec<String> {
    let programs = [("org", PROGRAM), ("top", "chief(B) :- reports(_, B), not manager(B, _).")];
    let rules = RuleSet::load(programs.map(|(name, text)| (name.into(), source(text))), &Vec::new()).unwrap();
    let store = Context { schema: &Store::new(), rules: &rules, against_store: true };
    let nothing = Context { schema: &Vec::new(), rules: &RuleSet::default(), against_store: false };
    let outcome = match mode {
        "alone" => check_alone(parse_script(source(text))),
        "run" => parse_script(source(text)).check(nothing),
        "exec" => parse_script(source(text)).check(store),
        "query" => parse_query(source(text)).check(store),
        "define" => parse_definition("new", source(text)).check(store),
        "erase" => parse_erasure(source(text)).check(store),
        _ => panic!("no mode {mode}"),
    };
    let bound = |name: &str| Type::ALL.into_iter().find(|kind| kind.name() == name);
    let line = |code: &str, place: &Option<Place>, message: &str| {
        format!("{code} «{}» {message}", place.as_ref().map_or("", Place::text).replace('\n', "⏎"))
    };
    match outcome.and_then(|script| script.parameters.check(bound).map(|()| script)) {
        Ok(script) => {
            invariants::assert_script(&script);
            script.warnings.iter().map(|warning| line("warning", &warning.place, &warning.message)).collect()
        }
        Err(error) => {
            assert!(render_error(&error, false).contains(error.code.name()));
            let all = std::iter::once(&error).chain(&error.more);
            all.map(|error| line(error.code.name(), &error.place, &error.message)).collect()
        }
    }
}

fn run_file(file: &str) {
    let mut lines = file.lines().filter(|line| !line.is_empty() && !line.starts_with("##")).peekable();
    let mut failures = Vec::new();
    while let Some(case) = lines.next() {
        let (mode, text) = case.split_once(": ").unwrap();
        let expected: Vec<_> =
            std::iter::from_fn(|| lines.next_if(|line| line.starts_with("  "))).map(str::trim).collect();
        let found = check(mode, &text.replace('⏎', "\n"));
        let agrees = |(expected, found): (&&str, &String)| {
            let (start, part) = expected.split_once('»').unwrap();
            found.strip_prefix(&format!("{start}»")).is_some_and(|message| message.contains(part.trim()))
        };
        if expected.len() != found.len() || !expected.iter().zip(&found).all(agrees) {
            failures.push(format!("{case}\n  {}", found.join("\n  ")));
        }
    }
    assert!(failures.is_empty(), "these gave something else:\n{}", failures.join("\n"));
}

#[test]
fn syntax() {
    run_file(include_str!("../cases/syntax.txt"));
}

#[test]
fn safety() {
    run_file(include_str!("../cases/safety.txt"));
}

#[test]
fn names_types_and_strata() {
    run_file(include_str!("../cases/store.txt"));
}
