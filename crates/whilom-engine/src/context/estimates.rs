//! Guesses at the size of a relation before it is read.

use whilom_core::{Interval, Result};
use whilom_plan::{Atom, Condition, Definition, RelationId, RelationRef, Rule, Term};

use super::Context;
use crate::source::{Description, Source};

impl Context<'_> {
    /// Whether a relation depends on itself.
    pub fn is_recursive(&self, id: RelationId) -> bool {
        let relation = &self.plan.relations[id];
        relation.inputs().any(|input| self.plan.relations[input].stratum == relation.stratum)
    }

    /// About how many rows the stratum of a relation reads from below. Deriving all of it costs at least that.
    pub fn input_rows(&self, id: RelationId) -> usize {
        let (relations, stratum) = (&self.plan.relations, self.plan.relations[id].stratum);
        let mut inputs = Vec::from_iter(self.plan.strata[stratum].iter().flat_map(|&id| relations[id].inputs()));
        inputs.retain(|&input| relations[input].stratum != stratum);
        inputs.sort_unstable();
        inputs.dedup();
        let rows = |input: RelationId| match self.loaded[input].get() {
            Some(loaded) => loaded.len,
            // A recursion's estimate counts on a growth that may not come.
            None if self.is_recursive(input) => self.estimates[input].rows / self.env.tuning.recursion_growth,
            None => self.estimates[input].rows,
        };
        inputs.into_iter().map(rows).fold(0, usize::saturating_add)
    }

    /// [`Context::domain`], or where that is unknown, as many values as its stratum reads rows.
    pub fn domain_of(&self, id: RelationId, column: usize) -> f64 {
        self.domain(id, column, &mut Vec::new()).min(self.input_rows(id) as f64).max(1.0)
    }

    /// About how many values a column can have, going by the loaded relations that supply them. Infinity if unknown.
    pub fn domain(&self, id: RelationId, column: usize, visited: &mut Vec<(RelationId, usize)>) -> f64 {
        let rules = self.plan.relations[id].rules();
        match self.loaded[id].get() {
            Some(loaded) => return loaded.distinct(column),
            None if visited.contains(&(id, column)) => return 0.0,
            None if rules.is_empty() || visited.len() == self.env.tuning.domain_visits => return f64::INFINITY,
            None => visited.push((id, column)),
        }
        let of_rule = |rule: &Rule| {
            let joined = rule.body.iter().filter_map(|literal| match &literal.condition {
                Condition::Join(Atom { relation: RelationRef::Plan(input), terms, .. }, _) => {
                    Some((*input, terms.iter().position(|&term| term == rule.head[column])?))
                }
                _ => None,
            });
            let most = if let Term::Constant(_) = rule.head[column] { 1.0 } else { f64::INFINITY };
            joined.map(|(input, column)| self.domain(input, column, visited)).fold(most, f64::min)
        };
        rules.iter().map(of_rule).fold(0.0, f64::max)
    }

    /// Gives all relations of a stratum one estimate, from those of the strata below.
    pub(super) fn estimate(&mut self, stratum: &[RelationId], source: &mut dyn Source) -> Result<()> {
        let mut total = Description { rows: 0, timed: false, indexed: true };
        for &id in stratum {
            let own = match &self.plan.relations[id].definition {
                Definition::Stored(stored) => self.describe(id, stored, source)?,
                Definition::Facts(facts) => Description {
                    rows: facts.len(),
                    timed: facts.iter().any(|fact| fact.1 != Interval::ALWAYS),
                    indexed: false,
                },
                Definition::Aggregate { input, .. } => Description { indexed: true, ..self.estimates[*input] },
                Definition::Reduction(_, input) => Description { indexed: false, ..self.estimates[*input] },
                Definition::Rules(rules) => Description {
                    // A sum would grow along a chain of rules until no number of keys seemed many.
                    rows: rules.iter().map(|rule| self.rows_of(rule)).max().unwrap_or(0),
                    timed: rules.iter().any(|rule| rule.is_timed(|input| self.estimate_of(input).timed)),
                    indexed: true,
                },
            };
            total =
                Description { rows: total.rows.max(own.rows), timed: total.timed | own.timed, indexed: own.indexed };
        }
        if self.is_recursive(stratum[0]) {
            total.rows = total.rows.saturating_mul(self.env.tuning.recursion_growth);
        }
        if let whilom_plan::Relation { is_change: true, definition: Definition::Rules(_), .. } =
            self.plan.relations[stratum[0]]
        {
            total.rows = 1;
        }
        // At one instant there is no time to carry.
        total.timed &= !self.window(self.plan.relations[stratum[0]].reach).is_instant();
        stratum.iter().for_each(|&id| self.estimates[id] = total);
        Ok(())
    }

    pub fn estimate_of(&self, relation: RelationRef) -> Description {
        relation.id().map_or_else(Description::default, |id| self.estimates[id])
    }

    /// A rule is taken to be as large as its largest input. If constants select from one, it is that one's square root.
    fn rows_of(&self, rule: &Rule) -> usize {
        let (mut largest, mut picked) = (1, usize::MAX);
        for literal in &rule.body {
            match &literal.condition {
                Condition::Join(atom, _) if atom.terms.iter().any(|term| matches!(term, Term::Constant(_))) => {
                    picked = picked.min(self.estimate_of(atom.relation).rows.isqrt() + 1);
                }
                Condition::Join(atom, _) => largest = largest.max(self.estimate_of(atom.relation).rows),
                Condition::Between(low, high, _) => {
                    let [low, high] = [low, high].map(|end| self.integer(end.term()?));
                    largest = largest.max(low.zip(high).map_or(1000, |(low, high)| (high - low) as usize));
                }
                _ => {}
            }
        }
        if picked < usize::MAX { picked } else { largest }
    }
}
