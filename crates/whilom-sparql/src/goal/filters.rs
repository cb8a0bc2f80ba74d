//! The filters that a goal can take over.
//!
//! SPARQL compares values of different types by rules of its own, and a failed comparison only drops its row. So a
//! filter moves into a goal only if it compares terms as they are, or values that are known to have one type.

use oxrdf::vocab::xsd;
use spargebra::algebra::{Expression, Function, GraphPattern};
use whilom::{Result, Time, Type, Value};
use whilom_import::rdf::{as_iri, value_of};

use super::program::Slot;
use super::{Goal, is_basic};

impl Goal<'_> {
    /// Adds a filter if it can, and says whether it did.
    pub fn filter(&mut self, condition: &Expression) -> Result<bool> {
        let literal = if self.is_open() { self.condition(condition)? } else { None };
        Ok(literal.map(|literal| self.body.literals.push(literal)).is_some())
    }

    /// The same for `MINUS`, which removes nothing unless the two sides share a variable.
    pub(super) fn subtract(&mut self, pattern: &GraphPattern) -> Result<bool> {
        let mut is_shared = false;
        pattern.on_in_scope_variable(|variable| is_shared |= self.binds(variable));
        let absent = if is_shared { self.absence(pattern, false)? } else { None };
        Ok(absent.map(|literal| self.body.literals.push(literal)).is_some())
    }

    /// A formula that holds where a condition is true, and neither false nor an error.
    fn condition(&mut self, condition: &Expression) -> Result<Option<String>> {
        let Some(room) = self.room.checked_sub(1) else { return Ok(None) };
        self.room = room;
        Ok(match condition {
            Expression::And(left, right) | Expression::Or(left, right) => {
                let joint = if matches!(condition, Expression::And(..)) { "," } else { " ;" };
                let sides = self.condition(left)?.zip(self.condition(right)?);
                sides.map(|(left, right)| format!("({left}{joint} {right})"))
            }
            Expression::Exists(pattern) => self.absence(pattern, true)?.map(|absent| format!("not ({absent})")),
            Expression::Not(inner) => match &**inner {
                Expression::Exists(pattern) => self.absence(pattern, true)?,
                Expression::SameTerm(left, right) => self.same_term(left, "!=", right),
                Expression::Equal(left, right) => self.compare(left, "!=", right),
                _ => None,
            },
            Expression::SameTerm(left, right) => self.same_term(left, "=", right),
            Expression::Equal(left, right) => self.compare(left, "=", right),
            Expression::Less(left, right) => self.compare(left, "<", right),
            Expression::LessOrEqual(left, right) => self.compare(left, "<=", right),
            Expression::Greater(left, right) => self.compare(left, ">", right),
            Expression::GreaterOrEqual(left, right) => self.compare(left, ">=", right),
            Expression::In(item, options) => {
                let values = options.iter().map(|option| constant(option).filter(equals_only_itself));
                match self.operand(item).zip(values.collect::<Option<Vec<_>>>()) {
                    Some((item, values)) => Some(self.program.one_of(item, &values)?),
                    None => None,
                }
            }
            Expression::FunctionCall(function, arguments) => self.string_test(function, arguments),
            _ => None,
        })
    }

    fn operand(&mut self, expression: &Expression) -> Option<Slot> {
        match expression {
            Expression::Variable(variable) => self.bound(variable),
            _ => constant(expression).map(|value| self.program.constant(value)),
        }
    }

    /// One side of a comparison. Beside a column of times, a date is its first instant.
    fn compared(&mut self, side: &Expression, other: &Expression) -> Option<Slot> {
        let other = if let Expression::Variable(variable) = other { self.column(variable) } else { None };
        match start_of_date(side).filter(|_| other.is_some_and(|other| self.body.kind_of(other) == Some(Type::Time))) {
            Some(time) => Some(self.program.constant(time)),
            None => self.operand(side),
        }
    }

    fn same_term(&mut self, left: &Expression, operator: &str, right: &Expression) -> Option<String> {
        Some(format!("{} {operator} {}", self.operand(left)?, self.operand(right)?))
    }

    fn compare(&mut self, left: &Expression, operator: &str, right: &Expression) -> Option<String> {
        let sides @ [left, right] = [self.compared(left, right)?, self.compared(right, left)?];
        let has = |test: fn(&Value) -> bool| sides.iter().any(|&side| self.program.value(side).is_some_and(test));
        let is_exact = match operator {
            "=" => has(equals_only_itself),
            "!=" => has(|value| as_iri(value).is_some()),
            _ => false,
        };
        let comparison = format!("{left} {operator} {right}");
        match self.ordered_kind(left).filter(|&kind| self.ordered_kind(right) == Some(kind)) {
            // To SPARQL, an endless time is no time at all.
            Some(Type::Time) if operator != "=" => {
                self.room = self.room.checked_sub(4)?;
                Some(format!("({comparison}, {left} > -inf, {left} < inf, {right} > -inf, {right} < inf)"))
            }
            kind => (is_exact || kind.is_some()).then_some(comparison),
        }
    }

    fn string_test(&mut self, function: &Function, arguments: &[Expression]) -> Option<String> {
        let test = match function {
            Function::StrStarts => "str_starts",
            Function::StrEnds => "str_ends",
            Function::Contains => "str_contains",
            _ => return None,
        };
        let [text, part] = arguments else { return None };
        let sides @ [text, part] = [self.operand(text)?, self.operand(part)?];
        sides
            .iter()
            .all(|&side| self.ordered_kind(side) == Some(Type::String))
            .then(|| format!("{test}({text}, {part})"))
    }

    /// A formula that holds where a pattern has no solution that agrees with the row.
    fn absence(&mut self, pattern: &GraphPattern, takes_filter: bool) -> Result<Option<String>> {
        let (basic, condition) = match pattern {
            GraphPattern::Filter { inner, expr } if takes_filter => (&**inner, Some(expr)),
            _ => (pattern, None),
        };
        if !is_basic(basic) {
            return Ok(None);
        }
        let (outer, width) = (std::mem::take(&mut self.body), self.columns.len());
        self.add_basic(basic)?;
        self.body.kinds.extend(&outer.kinds);
        let is_whole = condition.map_or(Ok(true), |condition| self.filter(condition))?;
        let inner = std::mem::replace(&mut self.body, outer);
        // The pattern's own variables are local to it, unless a solution further out binds them.
        let is_closed = self.columns.drain(width..).all(|(variable, _)| !self.site.outer.contains(&variable));
        let room = self.room.checked_sub(inner.literals.len()).filter(|_| is_whole && is_closed);
        self.room = room.unwrap_or(self.room);
        Ok(room.map(|_| format!("not ({inner})")))
    }
}

fn constant(expression: &Expression) -> Option<Value> {
    match expression {
        Expression::NamedNode(iri) => value_of(iri.into()).ok(),
        Expression::Literal(literal) => value_of(literal.into()).ok(),
        _ => None,
    }
}

/// The first instant, in UTC, of a constant `xsd:date`. We have no type for dates, so a time is compared with that.
pub(crate) fn start_of_date(expression: &Expression) -> Option<Value> {
    let Expression::Literal(literal) = expression else { return None };
    (literal.datatype() == xsd::DATE)
        .then(|| Time::parse(literal.value()))?
        .filter(|time| time.is_finite())
        .map(Value::Time)
}

/// Whether SPARQL's `=` is true of a value and no other term.
fn equals_only_itself(value: &Value) -> bool {
    as_iri(value).is_some() || value.as_str().is_some()
}
