//! Asks `why` of a case's facts, and holds each answer to a checker that knows only the oracle.

mod check;

use std::collections::BTreeMap;

use fastrand::Rng;
use whilom::why::{Proof, Reason};
use whilom::{Backend, Database, ErrorCode, Interval, Options, Time};

use crate::compare::product::{load, options, row};
use crate::oracle::instants::Instants;
use crate::oracle::parse;
use crate::oracle::store::FIRST_PROVISIONAL_ID;
use crate::oracle::syntax::{Item, Rule};
use crate::oracle::value::{INF, NEG_INF, NOW, Tuple, Value};
use crate::oracle::world::World;
use crate::{Case, Tally};
use check::{Checker, Stated};

/// How many facts of each relation are explained, of those that hold and of those that may not.
const FACTS: usize = 3;

/// Commits the case to a new file, and checks proofs as of some transactions. Panics at the first that is wrong.
pub fn verify_proofs(case: &Case, backend: Backend, seed: u64, tally: &mut Tally) {
    verify_proofs_of(&|_| true, case, backend, seed, tally);
}

/// The same, asking only about the relations that `is_asked` accepts.
pub fn verify_proofs_of(is_asked: &dyn Fn(&str) -> bool, case: &Case, backend: Backend, seed: u64, tally: &mut Tally) {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let database =
        Database::create(folder.path().join("store"), backend).expect("a new store").with_clock(|| Time(NOW));
    let mut trial =
        Trial { case, database, random: Rng::with_seed(seed), script: format!("% WHILOM_SEED={seed}\n"), tally };
    let programs = trial.commit();
    let latest = programs.len() - 1;
    for turn in 0..latest.min(3) {
        let tx = if turn == 0 { latest } else { trial.random.usize(1..=latest) };
        let rules_tx = if turn == 2 { latest } else { tx };
        trial.state(tx as u64, rules_tx as u64, &programs[rules_tx], is_asked);
    }
}

struct Trial<'a> {
    case: &'a Case,
    database: Database,
    random: Rng,
    /// What has been committed.
    script: String,
    tally: &'a mut Tally,
}

fn rules_in<'a>(items: impl IntoIterator<Item = &'a Item>) -> Vec<Rule> {
    let rule = |item: &Item| if let Item::Rule(rule) | Item::Extend(rule) = item { Some(rule.clone()) } else { None };
    items.into_iter().filter_map(rule).collect()
}

fn atom(relation: &str, arguments: impl Iterator<Item = String>) -> String {
    format!("{relation}({})", arguments.collect::<Vec<_>>().join(", "))
}

fn pattern(relation: &str, arity: usize) -> String {
    atom(relation, (0..arity).map(|column| format!("C{column}")))
}

impl Trial<'_> {
    /// The stored rules after each transaction, from 0. Scripts that are refused are left out.
    fn commit(&mut self) -> Vec<Vec<Rule>> {
        let (mut programs, mut rules) = (BTreeMap::new(), vec![Vec::new()]);
        for (items, permits) in &self.case.scripts {
            let line = |item: &Item| match item {
                Item::RetractStatement(id, suffix) => format!("retract #{}{suffix}.\n", id % FIRST_PROVISIONAL_ID + 1),
                _ => format!("{item}\n"),
            };
            let text: String = items.iter().map(line).collect();
            let options = Options { allow_drop: permits.allow_drop, ..options(&text).0 };
            let is_written = match permits.load {
                true => load(&self.database, items, permits.distinct, &options).is_ok(),
                false => self.database.execute_with(&text, &options).is_ok_and(|outcome| outcome.report.is_some()),
            };
            if is_written {
                for item in items {
                    match item {
                        Item::Program(name, inner) => drop(programs.insert(name, inner)),
                        Item::DropProgram(name) => drop(programs.remove(name)),
                        _ => {}
                    }
                }
                self.script += &format!("% transaction {}\n{text}", rules.len());
                rules.push(rules_in(programs.values().copied().flatten()));
            }
        }
        rules
    }

    /// The copy number of each statement as of a transaction, which only a dump shows.
    fn copy_numbers(&self, tx: u64) -> BTreeMap<u64, u32> {
        let mut dump = Vec::new();
        self.database.dump(&mut dump, &Options::new().as_of(tx)).expect("a dump");
        let lines = std::str::from_utf8(&dump).expect("text").lines().flat_map(str::parse::<whilom::output::Json>);
        lines
            .filter_map(|line| Some((line["statement"].as_u64()?, line["copy"].as_u64().unwrap_or(0) as u32)))
            .collect()
    }

    /// The statements as of a transaction, by id. Other tests hold plain queries such as these to the oracle.
    fn statements(&self, tx: u64) -> BTreeMap<u64, Stated> {
        let (options, mut statements) = (Options::new().as_of(tx).ever(), BTreeMap::new());
        let copies = self.copy_numbers(tx);
        for relation in
            self.database.schema(&options).expect("a schema").relations.iter().filter(|each| each.statements > 0)
        {
            let goal = format!("{} as S, sys_statement(S, _, Tx)", pattern(&relation.name, relation.columns.len()));
            for found in self.database.query_with(&goal, &options).expect("the statements").rows() {
                let (mut tuple, spans) = row(&found.values(), found.intervals());
                let (Some(tx), Some(Value::Statement(id))) = (tuple.pop(), tuple.pop()) else { panic!("no id") };
                let valid = spans.iter().fold(Instants::NEVER, |all, span| all.or(&Instants::between(span.0, span.1)));
                statements
                    .insert(id, Stated { relation: relation.name.to_string(), tuple, valid, tx, copy: copies[&id] });
            }
        }
        statements
    }

    fn state(&mut self, tx: u64, rules_tx: u64, stored: &[Rule], is_asked: &dyn Fn(&str) -> bool) {
        let schema = self.database.schema(&Options::new().rules_as_of(rules_tx)).expect("a schema");
        let mut arities: BTreeMap<_, _> =
            schema.relations.iter().map(|each| (each.name.to_string(), each.columns.len())).collect();
        let local = rules_in(&self.case.local);
        let extends = |rule: &Rule| rule.heads.iter().any(|head| arities.contains_key(&head.atom.relation));
        let prefix: String =
            local.iter().map(|rule| format!("{}{rule}\n", if extends(rule) { "extend " } else { "" })).collect();
        let rules = [stored, &local].concat();
        // The oracle spells a node by its call, and a proof by its digits.
        if rules.iter().any(|rule| rule.to_string().contains("node(")) {
            return;
        }
        let heads = rules
            .iter()
            .flat_map(|rule| &rule.heads)
            .map(|head| (head.atom.relation.clone(), head.atom.arguments.len()));
        let derived: BTreeMap<_, _> = heads.collect();
        arities.extend(derived.clone());
        let (statements, mut world) =
            (self.statements(tx), World::new(rules.clone(), arities.into_keys().collect(), self.case.bounds));
        statements
            .iter()
            .for_each(|(&id, each)| world.add_statement(&each.relation, &each.tuple, id, &each.valid, each.copy));
        if world.check_rules().is_err() {
            return;
        }
        let mut checker = Checker { world, rules, statements };
        let mut base = options(&prefix).0.as_of(tx).rules_as_of(rules_tx);
        base.tuning = self.case.tuning;
        for (relation, arity) in derived.into_iter().filter(|(relation, _)| is_asked(relation)) {
            let Ok(all) = checker.world.ask(&parse::goal(&pattern(&relation, arity)), &Instants::ALWAYS) else {
                continue;
            };
            let rows: Vec<_> = all.rows.into_iter().collect();
            for (tuple, options) in self.questions(&rows, arity, &base) {
                let text = format!("{prefix}?- {}.", atom(&relation, tuple.iter().map(parse::spelling)));
                let valid = rows.iter().find(|row| row.0 == tuple).map_or(Instants::NEVER, |row| row.1.clone());
                let has_no_spelling = |value: &Value| matches!(value, Value::Node(_) | Value::Duration(INF | NEG_INF));
                if !tuple.iter().any(has_no_spelling) && self.ask(&mut checker, &text, &options, &valid) {
                    self.tally.add("as_of", usize::from(tx < schema.tx));
                    self.tally.add("rules_as_of", usize::from(tx != rules_tx));
                    self.tally.add("extend", usize::from(prefix.contains("extend")));
                }
            }
        }
    }

    /// Tuples that hold, and others with their columns mixed, each at an instant and over an interval.
    fn questions(&mut self, rows: &[(Tuple, Instants)], arity: usize, base: &Options) -> Vec<(Tuple, Options)> {
        let (random, mut questions) = (&mut self.random, Vec::new());
        for _ in 0..FACTS.min(rows.len() + 1) {
            let any = |random: &mut Rng, column: usize| {
                random.choice(rows).map_or(Value::whole(1), |row| row.0[column].clone())
            };
            let mixed = (0..arity).map(|column| any(random, column)).collect();
            questions.push((mixed, base.clone().at(Time(random.i64(-3..25)))));
            let Some((tuple, valid)) = random.choice(rows) else { continue };
            let instant = random.choice(valid.changes()).map_or(5, |change| change - 1) + random.i64(0..4);
            let during = base.clone().during(Time(instant - 2), Time(instant + 4));
            questions.push((tuple.clone(), base.clone().at(Time(instant))));
            questions.push((tuple.clone(), if random.bool() { base.clone().ever() } else { during }));
        }
        questions
    }

    /// Whether there was a proof to check.
    fn ask(&mut self, checker: &mut Checker, text: &str, options: &Options, valid: &Instants) -> bool {
        let context = || {
            format!(
                "{}% {:?}, as of {:?}, rules {:?}\n{text}",
                self.script, options.when, options.as_of, options.rules_as_of
            )
        };
        let proof = match self.database.why_with(text, options) {
            Ok(proof) => proof,
            Err(error) => {
                let query = self.database.query_with(text, options).map(drop).map_err(|error| error.code);
                assert!(query == Err(error.code) && error.code != ErrorCode::Limit, "{error}\n{}", context());
                return false;
            }
        };
        if let Err(fault) = checker.check(&proof, valid) {
            panic!("{fault}\n{}\n{}", context(), whilom::output::to_line(&proof));
        }
        if let Some((how, tampered)) = tampered(&proof, &mut self.random) {
            assert!(checker.check(&tampered, valid).is_err(), "accepted with {how}\n{}", context());
            self.tally.note(format!("rejected {how}"));
        }
        checker.note_forms(&proof, self.tally);
        proof.holds()
    }
}

/// A proof with one fault put into it.
fn tampered(proof: &Proof, random: &mut Rng) -> Option<(&'static str, Proof)> {
    let mut proof = proof.clone();
    if let Some(failure) = proof.failures.iter_mut().find(|failure| !failure.satisfied.is_empty()) {
        failure.obstacle = whilom::why::Obstacle::Literal(failure.satisfied.pop()?);
        return Some(("a literal that holds", proof));
    }
    let at = random.choice(0..proof.steps.len())?;
    let step = &mut proof.steps[at];
    let how = match (random.u8(..4), &mut step.reason) {
        (0, Reason::Statement { statement, .. }) => {
            statement.tx += 1;
            "another transaction"
        }
        (1, Reason::Statement { statement, .. }) if !statement.valid.is_always() => {
            step.during = Interval::ALWAYS;
            "a longer interval"
        }
        (0, Reason::Rule { fact, .. }) => {
            *fact.values.first_mut()? = "tampered".into();
            "another conclusion"
        }
        (_, Reason::Aggregate { members, .. }) if step.during.is_instant() => {
            *members += 1;
            "another count"
        }
        (1, _) => {
            step.premises.push(at);
            "a cycle"
        }
        _ => std::mem::take(&mut step.premises).first().map(|_| "no premises")?,
    };
    Some((how, proof))
}
