//! The steps of a conclusion that aggregates in its head, which rests on all the bindings of its group.

use whilom_core::{Interval, Result, Validity, Value};

use super::Explainer;
use crate::draft::{Node, unproved};
use crate::proof::{Fact, Reason};

impl Explainer<'_, '_, '_> {
    /// Makes the conclusion a premise of `parent`, with one step for each column that has an aggregate.
    pub(super) fn add_group(&mut self, parent: Node, fact: Fact, relation: usize, during: Interval) -> Result<()> {
        let members = self.members(&fact, relation, during);
        let held: Validity = members.iter().flatten().map(|&(_, span)| span).collect();
        let Some(&(first, _)) = members.first().and_then(|own| own.first()).filter(|_| held == during.into()) else {
            return Err(unproved(fact));
        };
        let cited = self.clause(relation, first).1;
        let (rule, values) = (self.draft.cite(&cited.rule.place), fact.values.clone());
        let conclusion = self.draft.add_step(parent, during, Reason::Rule { fact, rule, bindings: Vec::new() })?;
        for (column, value) in values.into_iter().enumerate() {
            let Some(text) = cited.head().arguments[column].aggregates().first().map(|own| own.argument.clone()) else {
                continue;
            };
            let contribution = |row| {
                let aggregates = self.clause(relation, row).1.head().arguments[column].aggregates();
                self.binding(relation, row).value(aggregates.first()?.value.as_ref()?)
            };
            let all = members.iter().map(|parts| (parts, contribution(parts[0].0)));
            let mut taken = Vec::from_iter(all.filter(|(_, own)| *own != Some(Value::Null)));
            let (members, shown) = (taken.len(), taken.len().min(self.evaluator.question.most_members));
            let reason = Reason::Aggregate { text, bindings: Vec::new(), value, members, omitted: members - shown };
            let aggregate = self.draft.add_step(conclusion, during, reason)?;
            for (parts, value) in taken.drain(..shown) {
                for &(row, span) in parts {
                    let (binding, (_, clause)) = (self.binding(relation, row), self.clause(relation, row));
                    let rule = Some(self.draft.cite(&clause.rule.place)).filter(|&own| own != rule);
                    let reason = Reason::Member { bindings: binding.named(&clause.vars), value: value.clone(), rule };
                    let step = self.draft.add_step(aggregate, span, reason)?;
                    self.add_instance(step, (relation, row), binding, span)?;
                }
            }
        }
        Ok(())
    }

    /// For each binding that the fact takes at some instant of `during`, its rows among the instances, each with an
    /// interval. In a recursion, one binding may have a row for each of several ranks.
    fn members(&self, fact: &Fact, relation: usize, during: Interval) -> Vec<Vec<(usize, Interval)>> {
        let rows = &self.instances[relation].rows;
        let parts = rows.rows(&fact.values).flat_map(|row| rows.holds(row, during).map(move |span| (row, span)));
        Vec::from_iter(parts).chunk_by(|a, b| rows.differ_only_in_rank(a.0, b.0)).map(<[_]>::to_vec).collect()
    }
}
