//! Functions that are called by name.

use open_cypher::Span;
use open_cypher::ast::{Expr, ExprKind, FunctionInvocation, MapEntry};
use whilom::{Duration, ErrorCode, Result, Value};
use whilom_core::Function;
use whilom_lang::syntax::TermKind;

use crate::compiler::Compiler;
use crate::operators::*;
use crate::survey::{bare, is_aggregate, name_of};
use crate::tree::{Term, apply, constant};
use crate::typed::{Floats, Kind, Typed};

/// The function that gives a field of a time, as in `born.year`.
pub fn time_field(key: &str) -> Option<Function> {
    match key {
        "year" | "month" | "day" | "hour" | "minute" => Function::from_name(key),
        "dayOfWeek" => Some(Function::Weekday),
        "epochMillis" => Some(Function::EpochMs),
        _ => None,
    }
}

/// Whilom's functions that keep their names, as Cypher has none like them.
const OWN: [Function; 9] = {
    use Function::*;
    [Year, Month, Day, Hour, Minute, Weekday, EpochMs, AddMonths, StartOf]
};

/// The keys of `duration({…})`, with their lengths in milliseconds. Months and years have no one length.
const UNITS: [(&str, i64); 6] = [
    ("weeks", 604_800_000),
    ("days", 86_400_000),
    ("hours", 3_600_000),
    ("minutes", 60_000),
    ("seconds", 1000),
    ("milliseconds", 1),
];

/// The kinds that each argument may have, of which the first so many are needed.
fn signature(name: &str) -> Option<(usize, Vec<Vec<Kind>>)> {
    let (number, string, list) = (vec![Kind::NUMBER], vec![Kind::STRING], vec![Kind::Value.listed()]);
    Some(match name {
        "pi" => (0, vec![]),
        "ceil" | "floor" | "sign" | "sqrt" | "exp" | "log" | "sin" | "cos" => (1, vec![number]),
        "abs" => (1, vec![vec![Kind::NUMBER, Kind::DURATION]]),
        "round" => (1, vec![number; 2]),
        "atan2" => (2, vec![number; 2]),
        "range" => (2, vec![number; 3]),
        "tolower" | "toupper" | "lower" | "upper" | "trim" | "duration" => (1, vec![string]),
        "split" => (2, vec![string; 2]),
        "replace" => (3, vec![string; 3]),
        "substring" => (2, vec![string, number.clone(), number]),
        "left" | "right" => (2, vec![string, number]),
        "str_extract" => (2, vec![string.clone(), string, vec![Kind::NUMBER, Kind::STRING]]),
        "size" | "reverse" => (1, vec![[list, string].concat()]),
        "head" | "last" | "tail" => (1, vec![list]),
        "tofloat" => (1, vec![vec![Kind::NUMBER, Kind::STRING]]),
        "tointeger" | "toboolean" => (1, vec![vec![Kind::NUMBER, Kind::STRING, Kind::BOOL]]),
        "tostring" => {
            (1, vec![vec![Kind::NUMBER, Kind::STRING, Kind::BOOL, Kind::TIME, Kind::Of(whilom::Type::Statement)]])
        }
        "date" | "datetime" => (0, vec![vec![Kind::STRING, Kind::TIME]]),
        "length" => (1, vec![vec![Kind::Path, Kind::Length]]),
        "nodes" | "relationships" => (1, vec![vec![Kind::Path]]),
        "type" | "startnode" | "endnode" => (1, vec![vec![Kind::Relationship]]),
        "id" | "elementid" => (1, vec![vec![Kind::Value, Kind::Relationship]]),
        "labels" => (1, vec![vec![Kind::Value]]),
        _ => {
            let arity = Function::from_name(name).filter(|own| OWN.contains(own))?.arity();
            (*arity.start(), vec![vec![Kind::Value]; *arity.end()])
        }
    })
}

impl<'q> Compiler<'q> {
    pub fn function(&mut self, call: &'q FunctionInvocation, span: Span) -> Result<Typed> {
        let (name, written) = (name_of(&call.name), self.text(call.name.span).to_owned());
        match (&*name, &call.arguments[..]) {
            _ if is_aggregate(&name) => {
                let message = format!(
                    "`{written}` is an aggregate, so it may stand only in an item of `WITH` or `RETURN`, and outside any other"
                );
                return Err(self.error(ErrorCode::Syntax, span, message));
            }
            _ if call.quantifier.is_some() && signature(&name).is_some() => {
                return self.refuse(span, "`DISTINCT` in a function that is no aggregate");
            }
            ("exists", [test]) if matches!(bare(test).kind, ExprKind::Pattern(_)) => {
                return Ok(Typed::new(self.truth(test)?, Kind::BOOL));
            }
            ("exists", _) => return self.refuse(span, "`exists` of a value: write `… IS NOT NULL`"),
            ("coalesce", [first, rest @ ..]) => {
                let mut choices = vec![self.expression(first)?];
                let mut term = choices[0].term.clone();
                for operand in rest {
                    let choice = self.after(&mut term, |term| apply(IS_NULL, [term]), operand, Self::expression)?;
                    term = apply(Function::Coalesce, [&term, &choices.push_mut(choice).term]);
                }
                let value = Typed::one_of(term, &choices);
                return Ok(Typed { is_nullable: choices.iter().all(|own| own.is_nullable), ..value });
            }
            ("date", [Expr { kind: ExprKind::Map(entries), .. }]) => return self.date(entries, span),
            ("duration", [Expr { kind: ExprKind::Map(entries), .. }]) => return self.duration(entries),
            ("shortestpath" | "allshortestpaths", _) => {
                return self.refuse(span, "a shortest path as an expression: write `MATCH p = shortestPath(…)`");
            }
            _ => {}
        }
        let Some((needed, kinds)) = signature(&name) else {
            return self.refuse(call.name.span, &format!("the function `{written}`"));
        };
        if !(needed..=kinds.len()).contains(&call.arguments.len()) {
            let counts =
                if needed == kinds.len() { needed.to_string() } else { format!("{needed} to {}", kinds.len()) };
            return Err(self.error(
                ErrorCode::Arity,
                span,
                format!("`{written}` takes {counts} arguments, and has {}", call.arguments.len()),
            ));
        }
        let arguments = self.expressions(&call.arguments)?;
        for ((argument, kinds), own) in arguments.iter().zip(&kinds).zip(&call.arguments) {
            self.expect(argument, kinds, own.span)?;
            if kinds.contains(&Kind::NUMBER)
                && matches!(&*name, "range" | "substring" | "left" | "right" | "toboolean")
                && argument.kind == Kind::NUMBER
            {
                self.expect_integer(argument, own.span)?;
            }
        }
        match arguments.first() {
            Some(first) => self.call(&name, first, &arguments, span),
            None if name == "pi" => Ok(Typed::constant(Value::Float(std::f64::consts::PI))),
            None => {
                let now = Typed::present(TermKind::Now.into(), Kind::TIME);
                self.call(&name, &now, &[], span)
            }
        }
    }

    /// A call whose arguments fit its [`signature`].
    fn call(&mut self, name: &str, first: &Typed, arguments: &[Typed], span: Span) -> Result<Typed> {
        let (terms, own) = (Vec::from_iter(arguments.iter().map(|argument| &argument.term)), &first.term);
        let of = |function, kind| Typed::new(self.attempt(function, terms.iter().copied()), kind);
        let with =
            |function, more: &[Term], kind| Typed::new(self.attempt(function, [own].into_iter().chain(more)), kind);
        let float = |function| of(function, Kind::NUMBER).with_floats(Floats::Always);
        let (zero, one, two) = (constant(0), constant(1), constant(2));
        Ok(match name {
            "ceil" | "floor" | "sqrt" | "exp" | "sin" | "cos" | "atan2" => {
                float(Function::from_name(name).unwrap_or(Function::Ln))
            }
            "log" => float(Function::Ln),
            "round" if terms.len() == 2 => float(Function::Round),
            // Halves go up, and not away from zero.
            "round" => {
                let raised = with(Function::Add, &[constant(Value::Float(0.5))], Kind::NUMBER);
                Typed::new(apply(Function::Floor, [&raised.term]), Kind::NUMBER).with_floats(Floats::Always)
            }
            "abs" => of(Function::Abs, first.kind.clone()).with_floats(first.floats.clone()),
            "sign" => of(SIGN, Kind::NUMBER),
            "range" if terms.len() == 2 => with(RANGE, &[terms[1].clone(), one], Kind::NUMBER.listed()),
            "range" => of(RANGE, Kind::NUMBER.listed()),
            "tolower" | "lower" => of(Function::Lower, Kind::STRING),
            "toupper" | "upper" => of(Function::Upper, Kind::STRING),
            "substring" => of(Function::Substr, Kind::STRING),
            "split" => of(Function::Split, Kind::STRING.listed()),
            "left" => with(Function::Substr, &[zero, terms[1].clone()], Kind::STRING),
            "right" => {
                let start = self.attempt(Function::Substr, [&self.attempt(REVERSE, [own]), &zero, terms[1]]);
                Typed::new(apply(REVERSE, [&start]), Kind::STRING)
            }
            "size" => of(Function::Length, Kind::NUMBER),
            "reverse" => of(REVERSE, first.kind.clone()).with_floats(first.floats.clone()),
            "head" => first.item(self.attempt(INDEX, [own, &zero])),
            "last" => first.item(self.attempt(INDEX, [own, &constant(-1)])),
            "tail" => with(SLICE, &[one, constant(i64::MAX)], first.kind.clone()).with_floats(first.floats.clone()),
            "tofloat" => float(TO_FLOAT),
            "tointeger" => of(TO_INTEGER, Kind::NUMBER),
            "toboolean" => with(TO_BOOLEAN, &[first.floats.witness()], Kind::BOOL),
            "tostring" => {
                let text = with(TO_STRING, &[first.floats.witness()], Kind::STRING);
                self.settle(text)
            }
            "datetime" => with(TO_TIME, &[], Kind::TIME),
            "date" => {
                Typed::new(apply(Function::StartOf, [&self.attempt(TO_TIME, [own]), &constant("day")]), Kind::TIME)
            }
            "length" if first.kind == Kind::Length => Typed { kind: Kind::NUMBER, ..first.clone() },
            "length" => Typed::new(apply(Function::FloorDivide, [&apply(Function::Length, [own]), &two]), Kind::NUMBER),
            "nodes" => with(EVERY_SECOND, &[zero], Kind::Value.listed()),
            "relationships" => with(EVERY_SECOND, &[one], Kind::Relationship.listed()),
            "startnode" => with(INDEX, &[zero], Kind::Value),
            "type" => with(INDEX, &[one], Kind::STRING),
            "endnode" => with(INDEX, &[two], Kind::Value),
            "id" | "elementid" => {
                Typed { kind: if first.kind.is_plain() { first.kind.clone() } else { Kind::Value }, ..first.clone() }
            }
            "labels" => {
                self.check_node(first, span)?;
                Typed::new(self.labels_of(first)?, Kind::STRING.listed())
            }
            _ => match Function::from_name(name) {
                Some(function) => of(function, Kind::of(function.result_type())),
                None => return self.refuse(span, &format!("the function `{name}`")),
            },
        })
    }

    /// `date({year: 2024, month: 3, day: 1})`.
    fn date(&mut self, entries: &'q [MapEntry], span: Span) -> Result<Typed> {
        let find = |key| entries.iter().find(|entry| entry.key.kind.text == key).map(|entry| &entry.value);
        let (Some(year), Some(month), Some(day), 3) = (find("year"), find("month"), find("day"), entries.len()) else {
            return self.refuse(span, "a date of other keys than `year`, `month` and `day`");
        };
        let parts = self.expressions([year, month, day])?;
        Ok(Typed::new(self.attempt(Function::Date, parts.iter().map(|part| &part.term)), Kind::TIME))
    }

    /// `duration({days: 3, hours: 12})`.
    fn duration(&mut self, entries: &'q [MapEntry]) -> Result<Typed> {
        let mut total = constant(Duration(0));
        for entry in entries {
            let Some((_, length)) = UNITS.iter().find(|(unit, _)| *unit == entry.key.kind.text) else {
                return self.refuse(
                    entry.key.span,
                    "this unit in a duration: write weeks down to milliseconds, or `add_months(time, n)`",
                );
            };
            let count = self.expression(&entry.value)?.term;
            total = apply(
                Function::Add,
                [&total, &self.attempt(Function::Multiply, [&constant(Duration(*length)), &count])],
            );
        }
        Ok(Typed::new(total, Kind::DURATION))
    }
}
