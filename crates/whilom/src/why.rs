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

use whilom_core::{Error, ErrorCode, Interval, Result, Time, Validity, Value, Warning};
use whilom_engine::Tuning;
use whilom_lang::checked::{Atom, AtomTime, Expr, Formula, Literal, Rule};
use whilom_lang::{Ends, Environment, Goal, parse_query};
use whilom_plan::Rulebook;
use whilom_proof::{Question, Store, prove};
use whilom_store::{Term, Wanted};

use crate::call::state::{NO_TABLES, State};
use crate::call::{Call, past};
use crate::options::QUERY;
use crate::options::limits::MAX_GROWTH;
use crate::{Database, Options, When};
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
        let names_columns = parsed.names_columns();
        let mut script = reading.check(parsed, &stored, options)?;
        let goal = script.goals.pop().ok_or_else(|| Error::new(ErrorCode::Syntax, "`why` needs a fact"))?;
        let mut call = Call::new(options, &guard, reading.now);
        call.check_parameters(&script.parameters)?;
        let (atom, named) = atom_of(&goal, names_columns, &call)?;
        let (asked, at) = named.map_or_else(|| call.window(When::Now), Ok)?;

        let mut state = State { view: reading.view(), rules: &script.rules, tables: &NO_TABLES, guard: &guard };
        let fact = fact_of(&mut call, state, &goal, atom, asked)?;
        let valid = validity(&mut call, state, &goal, &fact, asked)?;
        let question = Question {
            fact,
            place: &goal.rule.place,
            tx: state.view.tx(),
            at,
            asked,
            valid,
            rules: &script.rules,
            environment: Environment { parameter: &|name| call.parameter(name), now: call.now },
            most_members: options.limit.unwrap_or(MOST_MEMBERS),
            max_growth: options.max_growth.unwrap_or(MAX_GROWTH),
            guard: &guard,
            tuning: options.tuning.unwrap_or(&Tuning::USUAL),
        };
        let mut proof = prove(&question, &mut state)?;
        proof.warnings = script.warnings;
        if proof.is_search && !proof.holds() {
            proof.warnings.extend(what_search_gives(state, &question.fact)?.map(|message| Warning::new(message, None)));
        }
        Ok(proof)
    }
}

/// Says how a search differs from a fact of it that does not hold.
fn what_search_gives(state: State, fact: &Fact) -> Result<Option<String>> {
    let [Value::String(query), Value::Statement(id), asked] = &fact.values[..] else { return Ok(None) };
    let (view, _) = past::locate(state.view, &fact.relation)?;
    let found = view.search(query, Wanted::Among(&[*id]), state.guard)?;
    Ok(Some(match found.first().and_then(|found| Value::number(found.score)) {
        Some(score) if score == *asked => format!("#{id} has that score, but is not valid at that time"),
        Some(score) => format!("the search gives #{id} the score {score}"),
        None if view.statement(*id)?.is_some() => format!("#{id} does not match the query"),
        None => format!("there is no statement #{id} as of transaction {}", view.tx()),
    }))
}

impl Store for State<'_> {
    fn has(&self, relation: &str) -> bool {
        self.is_stored(relation)
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        Rulebook::null_columns(self, relation)
    }

    fn has_copies(&self, relation: &str) -> bool {
        Rulebook::has_copies(self, relation)
    }

    fn statements(&self, fact: &Fact) -> Result<Vec<Statement>> {
        let cite = |found: whilom_store::Statement| Statement {
            id: found.id,
            tx: found.added,
            changed_tx: found.since,
            valid: found.valid,
        };
        Ok(statements_of(self, fact)?.into_iter().map(cite).collect())
    }

    fn copies(&self, fact: &Fact, copy: &Value) -> Result<Vec<(u64, Validity)>> {
        let own = statements_of(self, fact)?.into_iter().filter(|found| Value::from(found.copy) == *copy);
        Ok(own.map(|found| (found.id, found.valid)).collect())
    }
}

fn statements_of(state: &State, fact: &Fact) -> Result<Vec<whilom_store::Statement>> {
    let pattern: Vec<_> = fact.values.iter().cloned().map(Term::Value).collect();
    let (view, relation) = past::locate(state.view, &fact.relation)?;
    view.statements(relation, &pattern, state.guard)
}

/// Instants, and the instant if there is just one.
type Asked = (Interval, Option<Time>);

/// The atom of a goal, and the instant that it names with `at`. Only a text that `names_columns` may leave one out.
fn atom_of<'g>(goal: &'g Goal, names_columns: bool, call: &Call) -> Result<(&'g Atom, Option<Asked>)> {
    let refuse = |message: &str| Error::new(ErrorCode::Input, message).at(&goal.rule.place);
    let [Literal { formula: Formula::Atom(atom), shares, .. }] = &goal.rule.body[..] else {
        return Err(refuse(
            "`why` explains one fact, whether it holds or not; to explain a formula, name it first, \
             as in `goal :- FORMULA. ?- goal.`",
        ));
    };
    if goal.order.is_some() {
        return Err(refuse("`why` explains one fact: leave out `order by` and `limit`"));
    }
    if !shares.is_empty() || (!names_columns && atom.arguments.contains(&None)) {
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
    Ok((atom, named))
}

/// The fact that an atom spells. If it leaves out columns, that is the one fact that fits it when it is `asked` about.
fn fact_of(call: &mut Call, state: State, goal: &Goal, atom: &Atom, asked: Interval) -> Result<Fact> {
    let (relation, place) = (atom.relation.clone(), &goal.rule.place);
    if !atom.arguments.contains(&None) {
        let values = atom.arguments.iter().flatten().map(|argument| call.value(argument));
        return Ok(Fact::new(relation, values.collect::<Result<_>>()?));
    }
    let column = |(at, argument): (usize, &Option<Expr>)| argument.clone().unwrap_or(Expr::Var(at));
    let columns = Vec::from_iter(atom.arguments.iter().enumerate().map(column));
    let read = Formula::Atom(Atom::new(relation.clone(), columns.iter().cloned().map(Some).collect()));
    let rows = call.derive(state, &Rule::new(&"?-".into(), columns, vec![Literal::new(read, place)], place), asked)?;
    let message = match rows.len() {
        1 => {
            return Ok(Fact::new(
                relation,
                (0..atom.arguments.len()).map(|at| rows.value(0, at).into_owned()).collect(),
            ));
        }
        0 => {
            "no fact fits this at the time that is asked about: give every column to learn why one does not hold".into()
        }
        count => {
            format!("`why` explains one fact, and {count} fit this: give more columns; `query` lists those that fit")
        }
    };
    Err(Error::new(ErrorCode::Input, message).at(place))
}

/// When the fact holds, as a query would answer, errors included.
fn validity(call: &mut Call, state: State, goal: &Goal, fact: &Fact, asked: Interval) -> Result<Validity> {
    let arguments = fact.values.iter().map(|value| Some(Expr::Const(value.clone()))).collect();
    let mut rule = goal.rule.clone();
    rule.body[0].formula = Formula::Atom(Atom::new(fact.relation.clone(), arguments));
    let answer = call.derive(state, &rule, asked)?;
    Ok(if answer.is_empty() { Validity::default() } else { answer.validity(0) })
}
