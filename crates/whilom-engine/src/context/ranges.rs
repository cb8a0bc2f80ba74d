//! The bounds within which a stored relation is read, worked out once from the plan's limits and the call's values.

use whilom_core::{Bound, Comparison, Result, Value};
use whilom_plan::{Expr, Limit, RelationId, Stored, Term};

use super::Context;
use crate::source::{Description, Source};

/// What is known of a relation that has a [`whilom_plan::Narrowing`].
pub(crate) struct Range {
    pub bounds: Vec<(usize, Bound)>,
    /// Whether all of it is better read by a seek than by a scan.
    pub is_sought: bool,
}

impl Context<'_> {
    /// Describes a stored relation, with only the rows within its bounds if it has any and they are few.
    pub(super) fn describe(&mut self, id: RelationId, stored: &Stored, source: &mut dyn Source) -> Result<Description> {
        let whole = source.describe(stored)?;
        let is_wanted = whole.indexed && self.settings.demand;
        let Some(narrowing) = self.plan.relations[id].narrowing.as_ref().filter(|_| is_wanted) else {
            return Ok(whole);
        };
        let bounds = narrowing
            .limits
            .iter()
            .flat_map(|(column, limit)| self.bounds(limit).into_iter().flatten().map(move |bound| (*column, bound)));
        let bounds = Vec::from_iter(bounds);
        let rows = if narrowing.has_key { None } else { source.rows_within(stored, &bounds)? };
        self.ranges.insert(id, Range { bounds, is_sought: rows.is_some() });
        Ok(Description { rows: rows.unwrap_or(whole.rows), ..whole })
    }

    /// The relation that serves as well as this one, and that other atoms may share.
    pub fn stand_in(&self, id: RelationId) -> Option<RelationId> {
        let whole = self.plan.relations[id].narrowing.as_ref()?.whole;
        let window = |id: RelationId| self.window(self.plan.relations[id].reach);
        (window(id) == window(whole) && !self.ranges.get(&id).is_some_and(|range| range.is_sought)).then_some(whole)
    }

    /// None where the test would fail whatever the column holds, since the rule must then meet that error.
    fn bounds(&self, limit: &Limit) -> Option<Vec<Bound>> {
        Some(match limit {
            Limit::Compare(how, other) => vec![Bound::Compare(*how, self.fixed(other)?)],
            Limit::Prefix(prefix) => vec![Bound::Prefix(self.fixed(prefix)?.as_str()?.into())],
            Limit::Between(low, high) => {
                let [low, high] = [low, high].map(|end| self.fixed(end).filter(|end| matches!(end, Value::Int(_))));
                vec![Bound::Compare(Comparison::GreaterOrEqual, low?), Bound::Compare(Comparison::LessOrEqual, high?)]
            }
        })
    }

    /// The value of an expression without variables, unless it fails.
    fn fixed(&self, expr: &Expr) -> Option<Value> {
        match expr {
            Expr::Term(Term::Constant(at)) => Some(self.values().value(self.constants[*at])),
            Expr::Term(_) => None,
            Expr::Apply(function, arguments) => {
                function.apply(&arguments.iter().map(|inner| self.fixed(inner)).collect::<Option<Vec<_>>>()?).ok()
            }
        }
    }
}
