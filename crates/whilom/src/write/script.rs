//! Applies the writes of a checked script, in order.

use std::sync::Arc;

use whilom_core::{Error, ErrorCode, Place, Result, Value};
use whilom_lang::checked::Expr;
use whilom_lang::{Assertion, Facts, Match, Pattern, Script, Timing, Write};
use whilom_store::Term;

use super::Writing;

/// How many facts pass between two looks at the call's limits.
const BATCH: usize = 1024;

impl Writing<'_> {
    pub fn apply_script(&mut self, script: &Script) -> Result<()> {
        self.call.check_parameters(&script.parameters)?;
        if !script.goals.is_empty() {
            self.call.window(crate::When::Ever)?;
        }
        self.refuse_weakening(script)?;
        self.rules = script.stored.clone();
        self.report.warnings.extend_from_slice(&script.warnings);
        super::search::follow(&mut self.writer, script)?;
        for write in &script.writes {
            self.call.guard.check(1)?;
            match write {
                Write::Facts(facts) => self.assert_facts(facts),
                Write::Declare(relation, place) => at(place, self.declare(relation)),
                Write::Assert(assertion) => at(&assertion.place, self.assert_computed(assertion)),
                Write::Retract(pattern) => at(&pattern.place, self.retract_pattern(pattern)),
                Write::RetractStatement { id, timing, place } => at(place, self.retract_named(id, timing)),
                Write::Derive(derivation) => self.write_derived(derivation),
                Write::Define(program) => at(&program.body, self.define(program)),
                Write::Drop(name, place) => at(place, self.drop_program(name)),
                Write::Alter(name, change, place) => at(place, self.alter(name, change)),
                Write::Replace { id, relation, arguments, place } => at(place, self.replace(id, relation, arguments)),
                Write::Merge(from, into, place) => at(place, self.merge(from, into, place)),
            }?;
        }
        Ok(())
    }

    fn assert_facts(&mut self, facts: &Facts) -> Result<()> {
        let mut tables: Vec<_> = facts.relations().iter().map(|name| self.tables.remove(name)).collect();
        let mut rows: Vec<_> = tables.iter_mut().map(|table| table.as_mut().map(Arc::make_mut)).collect();
        for (position, fact) in facts.iter().enumerate() {
            if position % BATCH == BATCH - 1 {
                self.call.guard.check(BATCH)?;
            }
            if let Some(rows) = &mut rows[fact.relation_index] {
                rows.push(fact.values.iter().map(|value| self.call.dictionary.intern(value)), fact.ends.interval());
                if self.repeats.is_known(fact.relation, fact.values, fact.ends) {
                    self.repeats.warn(fact.relation, fact.values, || Some(fact.place()), &mut self.report.warnings);
                }
            } else {
                self.assert(fact.relation, fact.values, fact.ends, || Some(fact.place()))
                    .map_err(|error| error.at(&fact.place()))?;
            }
        }
        self.tables.extend(facts.relations().iter().zip(tables).filter_map(|(name, rows)| Some((name.clone(), rows?))));
        Ok(())
    }

    fn assert_computed(&mut self, assertion: &Assertion) -> Result<()> {
        let values: Vec<_> =
            assertion.arguments.iter().map(|argument| self.call.value(argument)).collect::<Result<_>>()?;
        let id = self.assert(&assertion.relation, &values, self.call.ends(&assertion.timing)?, || {
            Some(assertion.place.clone())
        })?;
        if let Some(parameter) = &assertion.binds {
            self.call.bound.insert(parameter.clone(), Value::Statement(id));
            self.report.statements.push((parameter.trim_start_matches('#').into(), id));
        }
        Ok(())
    }

    fn retract_pattern(&mut self, pattern: &Pattern) -> Result<()> {
        let term = |(position, column): (usize, &Match)| match column {
            Match::Value(expression) => self.call.value(expression).map(Term::Value),
            Match::SameAs(first) => Ok(Term::Variable(*first)),
            Match::Any if pattern.columns.iter().any(|other| matches!(other, Match::SameAs(at) if *at == position)) => {
                Ok(Term::Variable(position))
            }
            Match::Any => Ok(Term::Any),
        };
        let terms: Vec<_> = pattern.columns.iter().enumerate().map(term).collect::<Result<_>>()?;
        self.retract(&pattern.relation, &terms, self.call.ends(&pattern.timing)?)
    }

    fn retract_named(&mut self, id: &Expr, timing: &Timing) -> Result<()> {
        match self.call.value(id)? {
            Value::Statement(id) => self.retract_statement(id, self.call.ends(timing)?),
            other => {
                let message =
                    format!("this is a {}: `retract` takes a pattern, or a statement such as #42", other.kind());
                Err(Error::new(ErrorCode::Type, message))
            }
        }
    }
}

fn at(place: &Place, result: Result<()>) -> Result<()> {
    result.map_err(|error| error.at(place))
}
