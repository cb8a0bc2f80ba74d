//! The aggregates that a goal can take over.

use spargebra::algebra::{AggregateExpression, AggregateFunction, Expression};
use spargebra::term::Variable;
use whilom::{Result, Type};

use super::Goal;
use super::program::{Body, listed, variables};

impl Goal<'_> {
    /// Groups the rows if it can, and says whether it did.
    pub(super) fn group(&mut self, keys: &[Variable], aggregates: &[(Variable, AggregateExpression)]) -> Result<bool> {
        let key = |key: &Variable| Some((key.clone(), self.column(key)?));
        let Some(mut columns) = keys.iter().map(key).collect::<Option<Vec<_>>>() else { return Ok(false) };
        let Some(functions) = aggregates.iter().map(|(_, own)| self.aggregate(own)).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        // With no keys there is a row even if nothing matches, and only a count or a sum has a value in it.
        let has_zero = |(function, _): &(String, Type)| function.starts_with("count") || function.starts_with("sum");
        if keys.is_empty() && (functions.is_empty() || !functions.iter().all(has_zero)) {
            return Ok(false);
        }
        let mut members = std::mem::take(&mut self.body);
        let mut slots = variables(columns.iter().map(|(_, slot)| *slot));
        self.body.kinds.extend(members.kinds.iter().filter(|(slot, _)| slots.contains(slot)));
        if members.has_repeats {
            let all = variables(self.columns.iter().map(|(_, slot)| *slot).chain(members.hidden.iter().copied()));
            members = Body { literals: vec![self.program.relation(&all, &[members])?], ..Body::default() };
        }
        let head = slots.iter().map(ToString::to_string).chain(functions.iter().map(|(function, _)| function.clone()));
        let name = self.program.name()?;
        self.program.rule(&format!("{name}({})", listed(head)), members);
        for ((variable, _), (_, kind)) in aggregates.iter().zip(&functions) {
            let slot = *slots.push_mut(self.program.variable());
            columns.push((variable.clone(), slot));
            self.body.kinds.push((slot, *kind));
        }
        let groups = format!("{name}({})", listed(&slots));
        self.body.literals.push(if keys.is_empty() {
            let zeros = listed(slots.iter().map(|slot| format!("{slot} = 0")));
            format!("({groups} ; not {name}({}), {zeros})", listed(slots.iter().map(|_| "_")))
        } else {
            groups
        });
        self.columns = columns;
        Ok(true)
    }

    /// An aggregate as a head has it, and the type of its result.
    fn aggregate(&self, aggregate: &AggregateExpression) -> Option<(String, Type)> {
        let (function, variable, is_distinct) = match aggregate {
            AggregateExpression::CountSolutions { distinct: false } => return Some(("count()".into(), Type::Number)),
            AggregateExpression::FunctionCall { name, expr: Expression::Variable(own), distinct } => {
                (name, own, distinct)
            }
            _ => return None,
        };
        let slot = self.column(variable)?;
        Some(match (function, self.ordered_kind(slot), is_distinct) {
            (AggregateFunction::Count, _, false) => ("count()".into(), Type::Number),
            (AggregateFunction::Count, _, true) => (format!("count({slot})"), Type::Number),
            (AggregateFunction::Sum, Some(Type::Number), false) => (format!("sum({slot})"), Type::Number),
            (AggregateFunction::Min, Some(kind), _) => (format!("min({slot})"), kind),
            (AggregateFunction::Max, Some(kind), _) => (format!("max({slot})"), kind),
            _ => return None,
        })
    }
}
