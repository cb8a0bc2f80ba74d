//! Applies the writes of a typed transaction, in order.

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{Error, ErrorCode, Result, SourceText, Time, Value};
use whilom_lang::syntax::Statement;
use whilom_lang::{Ends, Relation, parse_definition};

use super::Writing;
use crate::options::limits::{checked_time, checked_value};
use crate::write::transaction::Step;
use crate::{Fact, Term, Transaction};

impl Writing<'_> {
    pub fn apply_steps(&mut self, transaction: &Transaction) -> Result<()> {
        let mut ids = Vec::with_capacity(transaction.steps.len());
        let mut checked = HashSet::default();
        for step in &transaction.steps {
            self.call.guard.check(1)?;
            let id = self.apply_step(step, &ids, &mut checked).map_err(|mut error| {
                error.message.insert_str(0, &format!("write {}: ", ids.len() + 1));
                error
            })?;
            ids.push(id);
        }
        Ok(())
    }

    /// Returns the id of an asserted statement; `ids` holds those of the earlier steps.
    fn apply_step<'s>(
        &mut self,
        step: &'s Step,
        ids: &[Option<u64>],
        checked: &mut HashSet<(bool, &'s str, usize)>,
    ) -> Result<Option<u64>> {
        if let Step::Assert(fact) | Step::Retract(fact) = step {
            let retracts = matches!(step, Step::Retract(_));
            if checked.insert((retracts, &fact.relation, fact.terms.len())) {
                self.check_target(retracts, &fact.relation, fact.terms.len())?;
            }
        }
        let script = match step {
            Step::Assert(fact) => return self.assert_fact(fact, ids).map(Some),
            Step::Retract(fact) => return self.retract_fact(fact, ids).map(|()| None),
            Step::RetractStatement { id, from, to } => {
                return self.retract_statement(*id, ends(*from, *to)?).map(|()| None);
            }
            Step::Declare { relation, columns, key, nullable } => self.check_built(Statement::Declaration(
                Relation::declared(relation, columns, key.as_deref(), nullable)?,
            ))?,
            Step::DropProgram(name) => self.check_built(Statement::DropProgram(name))?,
            Step::Define { name, text } => {
                let source = SourceText { name: format!("program {name}"), text: text.clone() };
                self.check(parse_definition(name, Arc::new(source)))?
            }
        };
        checked.clear();
        self.apply_script(&script).map(|()| None).map_err(|mut error| {
            error.place = error.place.take().filter(|place| !place.source.name.is_empty());
            error
        })
    }

    fn assert_fact(&mut self, fact: &Fact, ids: &[Option<u64>]) -> Result<u64> {
        let needs_value = || Error::new(ErrorCode::Unsafe, "an asserted fact needs a value for `Term::Any`");
        let values: Vec<_> =
            fact.terms.iter().map(|term| value(term, ids)?.ok_or_else(needs_value)).collect::<Result<_>>()?;
        self.assert(&fact.relation, &values, ends(fact.from, fact.to)?, || None)
    }

    fn retract_fact(&mut self, fact: &Fact, ids: &[Option<u64>]) -> Result<()> {
        let term = |term| Ok(value(term, ids)?.map_or(whilom_store::Term::Any, whilom_store::Term::Value));
        let pattern: Vec<_> = fact.terms.iter().map(term).collect::<Result<_>>()?;
        self.retract(&fact.relation, &pattern, ends(fact.from, fact.to)?)
    }
}

fn value(term: &Term, ids: &[Option<u64>]) -> Result<Option<Value>> {
    match term {
        Term::Any => Ok(None),
        Term::Value(value) => checked_value(value).map(Some),
        Term::Asserted(step) => match ids.get(*step) {
            Some(Some(id)) => Ok(Some(Value::Statement(*id))),
            _ => Err(Error::new(ErrorCode::Input, "a term names no earlier `assert` of this transaction")),
        },
    }
}

fn ends(from: Option<Time>, to: Option<Time>) -> Result<Ends> {
    Ends::new(from.map(checked_time).transpose()?, to.map(checked_time).transpose()?)
}
