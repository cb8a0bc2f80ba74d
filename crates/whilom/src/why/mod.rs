//! Why a fact holds, down to statements, or why it does not.
//!
//! ```
//! use whilom::why::Reason;
//!
//! let db = whilom::Database::memory();
//! db.execute("job(alice, acme) from 2020-01-01. program hr { employed(P) :- job(P, _). }")?;
//!
//! let proof = db.why("employed(alice)")?;
//! let conclusion = &proof.steps[proof.roots[0]];
//! let Reason::Statement { fact, statement } = &proof.steps[conclusion.premises[0]].reason else { panic!() };
//! assert_eq!((fact.to_string().as_str(), statement.tx), (r#"job("alice", "acme")"#, 1));
//!
//! assert!(!db.why("employed(bob)")?.holds());
//! # Ok::<(), whilom::Error>(())
//! ```

mod absence;
mod ask;
mod clause;
mod descent;
mod draft;
mod explain;
mod instants;
mod rounds;
mod support;

use whilom_core::{Error, ErrorCode, Interval, Result, Time, Validity, Value};
use whilom_lang::checked::{Atom, AtomTime, Expr, Formula, Literal};
use whilom_lang::{Ends, Goal, parse_query};

use crate::call::Call;
use crate::call::state::{NO_TABLES, State};
use crate::options::QUERY;
use crate::{Database, Options, When};
use ask::Asker;
use clause::Component;
use descent::Descent;
use draft::Draft;
pub use whilom_proof::{Bindings, Fact, Failure, Form, MOST_MEMBERS, Obstacle, Proof, Reason, Statement, Step};

impl Database {
    /// Explains why one fact, with any local rules before it, holds now or does not. Never writes.
    pub fn why(&self, text: &str) -> Result<Proof> {
        self.why_with(text, &Options::new())
    }

    /// [`Database::why`], with options. Asked about an interval, it proves all of the fact's validity in it.
    pub fn why_with(&self, text: &str, options: &Options) -> Result<Proof> {
        self.prove(parse_query(options.source(text, QUERY)), options)
    }

    pub(crate) fn prove(&self, parsed: whilom_lang::Parsed, options: &Options) -> Result<Proof> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let stored = self.rules(reading.rules_view())?;
        let mut script = reading.check(parsed, &stored)?;
        let goal = script.goals.pop().ok_or_else(|| Error::new(ErrorCode::Syntax, "`why` needs a fact"))?;
        let mut call = Call::new(options, &guard, reading.now);
        call.check_parameters(&script.parameters)?;
        let (fact, named) = fact_of(&goal, &call)?;
        let (asked, at) = named.map_or_else(|| call.window(When::Now), Ok)?;

        let state = State { view: reading.view(), rules: &script.rules, tables: &NO_TABLES, guard: &guard };
        let valid = validity(&mut call, state, &goal, &fact, asked)?;
        let (mut asker, mut draft) = (Asker::new(call, state, &goal.rule.place), Draft::new(state));
        let claims: Vec<_> = valid.intervals().iter().map(|&span| draft.claim(&fact, span)).collect::<Result<_>>()?;
        let (mut failures, mut other_times) = (Vec::new(), Vec::new());
        if claims.is_empty() {
            failures = absence::failures(&mut asker, &mut draft, &fact, asked)?;
            other_times = draft::statements(state, &fact)?;
        }
        let mut descent = Descent::new(&script.rules);
        while let Some(relations) = descent.next(&draft) {
            for component in Component::split(&mut asker, relations) {
                explain::component(&mut asker, &mut draft, &component)?;
            }
        }
        let (roots, steps, rules) = draft.finish(&claims);
        let (tx, warnings) = (state.view.tx(), script.warnings);
        Ok(Proof { tx, fact, at, asked, valid, roots, steps, rules, failures, other_times, warnings })
    }
}

/// Instants, and the instant if there is just one.
type Asked = (Interval, Option<Time>);

/// The fact that a goal spells, and the instant that it names with `at`.
fn fact_of(goal: &Goal, call: &Call) -> Result<(Fact, Option<Asked>)> {
    let refuse = |message: &str| Error::new(ErrorCode::Input, message).at(&goal.rule.place);
    let [Literal { formula: Formula::Atom(atom), shares, .. }] = &goal.rule.body[..] else {
        return Err(refuse(
            "`why` explains one fact, whether it holds or not; to explain a formula, name it first, \
             as in `goal :- FORMULA. ?- goal.`",
        ));
    };
    if !shares.is_empty() || atom.arguments.iter().any(Option::is_none) {
        return Err(refuse(
            "`why` explains one fact: put a value in place of each variable; `query` lists those that fit",
        ));
    }
    let named = match (&atom.time, &atom.statement) {
        (AtomTime::Same, None) => None,
        (AtomTime::At(_), None) if call.options.when.is_some() => {
            return Err(
                refuse("the fact names its instant with `at`: ").hint("leave out <at>, <from>, <to> and <ever>")
            );
        }
        (AtomTime::At(instant), None) => {
            let ends: Ends = call.ends(&whilom_lang::Timing::At(instant.clone()))?;
            Some((ends.interval(), ends.from))
        }
        _ => {
            return Err(refuse("`why` explains a plain fact: ")
                .hint("leave out `as`, and ask about an interval with <from> and <to>"));
        }
    };
    let values =
        atom.arguments.iter().flatten().map(|argument| call.value(argument)).collect::<Result<Vec<Value>>>()?;
    Ok((Fact { relation: atom.relation.clone(), values }, named))
}

/// When the fact holds, as a query would answer, errors included.
fn validity(call: &mut Call, state: State, goal: &Goal, fact: &Fact, asked: Interval) -> Result<Validity> {
    let arguments = fact.values.iter().map(|value| Some(Expr::Const(value.clone()))).collect();
    let mut rule = goal.rule.clone();
    rule.body[0].formula =
        Formula::Atom(Atom { relation: fact.relation.clone(), arguments, statement: None, time: AtomTime::Same });
    let answer = call.derive(state, &rule, asked)?;
    Ok(if answer.is_empty() { Validity::default() } else { answer.validity(0) })
}

/// The evaluation found something that the search for its proof did not.
fn unproved(what: impl std::fmt::Display) -> Error {
    let message =
        format!("found no proof of {what}; one that needs instants outside the years -9999 to 9999 cannot be shown");
    Error::new(ErrorCode::Limit, message)
}
