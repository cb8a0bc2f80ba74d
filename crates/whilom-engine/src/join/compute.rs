//! The kernel that works on values and not codes: comparisons, arithmetic, ranges and the times of heads.

use std::borrow::Cow;

use smallvec::SmallVec;
use whilom_core::{Code, Dictionary, Error, ErrorCode, Interval, Result, Rows, Time, Value};

use super::{BATCH, Matches, Pipeline, column, positions};
use crate::failure::Failure;
use crate::order::{Calculation, Operand, Use};

/// What a computation makes of one row.
enum Verdict {
    Keep(bool),
    Add(Value),
    /// A row for each integer from the first to the second.
    Count(i64, i64),
    Clip(Interval),
}

impl Pipeline<'_, '_> {
    pub(super) fn compute(
        &mut self,
        at: usize,
        batch: &Rows,
        purpose: Use,
        calculations: &[Calculation],
    ) -> Result<()> {
        if let (Use::Compare(how), &[Calculation::Operand(left), Calculation::Operand(right)]) = (purpose, calculations)
        {
            let (left, right) = (column(batch, left), column(batch, right));
            let values = self.shared.context.values();
            let integer = |code: &Code| match values.entry(*code) {
                None => Some(i64::from(*code)),
                Some(Value::Int(int)) => Some(*int),
                Some(_) => None,
            };
            let orders = left.iter().zip(&*right).map_while(|(left, right)| Some(integer(left)?.cmp(&integer(right)?)));
            let orders = Vec::from_iter(orders);
            drop(values);
            // Integers, the common case, need no values made and cannot fail.
            if orders.len() == batch.len {
                let verdicts = [0, 1, 2].map(|left| how.holds(&Value::Int(left), &Value::Int(1)).unwrap_or(false));
                let holds = |row: usize| verdicts[(orders[row] as isize + 1) as usize];
                return self.keep(at, batch, positions(batch.len, holds));
            }
        }
        let (context, rule, step) = (self.shared.context, self.shared.rule, &self.shared.stage.steps[at]);
        let clips = matches!(purpose, Use::From | Use::To | Use::At);
        let mut matches = Matches::new(usize::from(matches!(purpose, Use::Assign | Use::Count)), clips, batch.len);
        let (mut added, mut ranges, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        let (values, mut text, mut text_bytes) = (context.values(), context.guard.no_charge(), 0);
        for row in 0..batch.len {
            match judge(purpose, calculations, batch, row, &values) {
                Ok(Verdict::Keep(false)) => {}
                Ok(Verdict::Keep(true)) => matches.parents.push(row as u32),
                Ok(Verdict::Add(value)) => {
                    text_bytes += value.as_str().map_or(0, str::len);
                    if text_bytes > 1 << 20 {
                        text.set(text_bytes).and_then(|()| context.guard.check(0))?;
                    }
                    matches.parents.push(row as u32);
                    added.push(value);
                }
                Ok(Verdict::Count(low, high)) => ranges.push((row, low, high)),
                Ok(Verdict::Clip(span)) if span.overlaps(self.span(batch, row)) => {
                    matches.push(row, span.intersect(self.span(batch, row)))
                }
                Ok(Verdict::Clip(_)) => {}
                Err(error) if error.code == ErrorCode::Limit => return Err(error.at(&rule.place)),
                Err(error) => {
                    let value =
                        |operand: &Option<Operand>| operand.map(|operand| values.value(operand.code(batch, row)));
                    failed.push(Failure {
                        values: step.variables.iter().map(value).collect(),
                        span: Interval::ALWAYS,
                        error,
                    });
                }
            }
        }
        drop((values, text));
        let literal = &rule.body[step.literals[0]];
        context.failures.note(literal.site, [&literal.place, &rule.place], failed, context.guard)?;
        for (row, low, high) in ranges {
            for int in low..=high {
                matches.parents.push(row as u32);
                added.push(Value::Int(int));
                if added.len() == BATCH {
                    matches.added[0] = self.codes_of(&mut added)?;
                    self.emit(at, batch, &mut matches)?;
                }
            }
        }
        if let Some(column) = matches.added.first_mut() {
            *column = self.codes_of(&mut added)?;
        }
        self.emit(at, batch, &mut matches)
    }

    /// Takes the dictionary's lock only if some value needs it.
    fn codes_of(&self, values: &mut Vec<Value>) -> Result<Vec<Code>> {
        let small = |value: &Value| if let Value::Int(int) = value { Dictionary::small(*int) } else { None };
        let codes = values
            .iter()
            .map(small)
            .collect::<Option<_>>()
            .map_or_else(|| self.shared.context.intern_all(values.drain(..)), Ok);
        values.clear();
        codes
    }
}

#[inline]
fn judge(purpose: Use, calculations: &[Calculation], rows: &Rows, row: usize, values: &Dictionary) -> Result<Verdict> {
    let value = |at: usize| calculate(&calculations[at], rows, row, values);
    let integer = |at: usize| match *value(at)? {
        Value::Int(int) => Ok(int),
        ref other => Err(wrong_type("the ends of `between` must be integers", other)),
    };
    let time = || match *value(0)? {
        Value::Time(time) => Ok(time),
        ref other => Err(wrong_type("`at`, `from` and `to` take a time", other)),
    };
    Ok(match purpose {
        Use::Compare(how) => Verdict::Keep(how.holds(&*value(0)?, &*value(1)?)?),
        Use::Test(test) => Verdict::Keep(test.holds(&arguments(calculations, rows, row, values)?)?),
        Use::Assign => Verdict::Add(value(0)?.into_owned()),
        Use::Count => Verdict::Count(integer(0)?, integer(1)?),
        Use::Between => {
            let range = integer(0)?..=integer(1)?;
            Verdict::Keep(matches!(*value(2)?, Value::Int(int) if range.contains(&int)))
        }
        Use::Time => Verdict::Keep(time()?.is_finite()),
        Use::From => Verdict::Clip(Interval::new(time()?, Time::INF)),
        Use::To => Verdict::Clip(Interval::new(Time::NEG_INF, time()?)),
        Use::At => Verdict::Clip(Interval::instant(time()?)),
    })
}

#[inline]
fn calculate<'v>(calculation: &Calculation, rows: &Rows, row: usize, values: &'v Dictionary) -> Result<Cow<'v, Value>> {
    let code = match calculation {
        Calculation::Operand(operand) => operand.code(rows, row),
        Calculation::Apply(function, inner) => {
            return function.apply(&arguments(inner, rows, row, values)?).map(Cow::Owned);
        }
    };
    Ok(values.entry(code).map_or(Cow::Owned(code.into()), Cow::Borrowed))
}

fn arguments(
    calculations: &[Calculation],
    rows: &Rows,
    row: usize,
    values: &Dictionary,
) -> Result<SmallVec<[Value; 4]>> {
    let mut arguments = SmallVec::new();
    for calculation in calculations {
        arguments.push(calculate(calculation, rows, row, values)?.into_owned());
    }
    Ok(arguments)
}

#[cold]
fn wrong_type(rule: &str, value: &Value) -> Error {
    Error::new(ErrorCode::Type, format!("{rule}, not the {} {value}", value.kind()))
}
