//! The kernel that works on values and not codes: comparisons, arithmetic, ranges and the times of heads.

use std::borrow::Cow;
use std::cmp::Ordering;

use smallvec::SmallVec;
use whilom_core::{Code, Comparison, Dictionary, Error, ErrorCode, Function, Interval, Result, Rows, Time, Value};

use super::{Matches, Pipeline, column, positions};
use crate::failure::Failure;
use crate::stage::{Calculation, Operand, Purpose};

/// What a computation makes of one row.
enum Verdict {
    Keep(bool),
    Add(Value),
    /// A row for each integer from the first to the second.
    Range(i64, i64),
    Clip(Interval),
}

impl Pipeline<'_, '_> {
    pub(super) fn compute(
        &mut self,
        at: usize,
        batch: &Rows,
        purpose: Purpose,
        calculations: &[Calculation],
    ) -> Result<()> {
        // Integers, the common case, are worked out a column at a time, with no values made.
        let integers = |calculation| integers(calculation, batch, &self.job.context.values());
        match (purpose, calculations) {
            (Purpose::Compare(how), [left, right])
                if let Some(left) = integers(left)
                    && let Some(right) = integers(right) =>
            {
                let verdicts = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| how.accepts(order));
                let holds = |row: usize| verdicts[(left[row].cmp(&right[row]) as isize + 1) as usize];
                return self.keep(at, batch, positions(batch.len, holds));
            }
            (Purpose::Assign, [value]) if let Some(results) = integers(value) => {
                let codes = match results.iter().all(|&int| Dictionary::small(int).is_some()) {
                    true => results.iter().map(|&int| int as Code).collect(),
                    false => self.job.context.intern_all(results.into_iter().map(Value::Int))?,
                };
                let parents = (0..batch.len as u32).collect();
                return self.emit(at, batch, &mut Matches { parents, added: vec![codes], spans: None });
            }
            _ => {}
        }
        let (context, rule, step) = (self.job.context, self.job.rule, &self.job.stage.steps[at]);
        let clips = matches!(purpose, Purpose::From | Purpose::To | Purpose::At);
        let mut matches =
            Matches::new(usize::from(matches!(purpose, Purpose::Assign | Purpose::Range)), clips, batch.len);
        let (mut added, mut ranges, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        let (values, mut text, mut text_bytes) = (context.values(), context.env.guard.no_charge(), 0);
        // One call of a function on text may take as long as a whole batch of any other.
        let is_slow =
            matches!(purpose, Purpose::Test(_)) || calculations.iter().any(|own| matches!(own, Calculation::Apply(..)));
        for row in 0..batch.len {
            if is_slow && row % 16 == 15 {
                context.env.guard.check(0)?;
            }
            match judge(purpose, calculations, batch, row, &values) {
                Ok(Verdict::Keep(false)) => {}
                Ok(Verdict::Keep(true)) => matches.parents.push(row as u32),
                Ok(Verdict::Add(value)) => {
                    text_bytes += value.heap_bytes();
                    if text_bytes > 1 << 20 {
                        text.set(text_bytes).and_then(|()| context.env.guard.check(0))?;
                    }
                    matches.parents.push(row as u32);
                    added.push(value);
                }
                Ok(Verdict::Range(low, high)) => ranges.push((row, low, high)),
                Ok(Verdict::Clip(span)) if span.overlaps(self.span(batch, row)) => {
                    matches.push(row, span.intersect(self.span(batch, row)))
                }
                Ok(Verdict::Clip(_)) => {}
                Err(error) if error.code == ErrorCode::Limit => return Err(error.at(&rule.place)),
                Err(error) => {
                    let value = |operand: &Option<Operand>| {
                        operand.map(|operand| values.value(operand.code(&batch.columns, row)))
                    };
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
        context.failures.note(literal.site, [&literal.place, &rule.place], failed, context.env.guard)?;
        for (row, low, high) in ranges {
            for int in low..=high {
                matches.parents.push(row as u32);
                added.push(Value::Int(int));
                if added.len() == self.batch_rows {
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
            .map_or_else(|| self.job.context.intern_all(values.drain(..)), Ok);
        values.clear();
        codes
    }
}

/// A calculation's value in each row, if it and all that it reads are integers there.
pub(super) fn integers(calculation: &Calculation, rows: &Rows, values: &Dictionary) -> Option<Vec<i64>> {
    fn all(items: impl ExactSizeIterator<Item = Option<i64>>) -> Option<Vec<i64>> {
        let (len, mut integers) = (items.len(), Vec::with_capacity(items.len()));
        integers.extend(items.map_while(|item| item));
        (integers.len() == len).then_some(integers)
    }
    let integer = |value: &Value| if let Value::Int(int) = value { Some(*int) } else { None };
    let (function, left, right) = match calculation {
        Calculation::Operand(operand) => {
            let codes = column(rows, *operand);
            return match codes.iter().fold(0, |all, code| all | code) < Dictionary::FIRST_ENTRY {
                true => Some(codes.iter().map(|&code| code.into()).collect()),
                false => all(codes.iter().map(|&code| values.entry(code).map_or(Some(code.into()), integer))),
            };
        }
        Calculation::Apply(function, arguments) => {
            let [left, right] = &arguments[..] else { return None };
            (function, integers(left, rows, values)?, integers(right, rows, values)?)
        }
    };
    let in_general = |a, b| integer(&function.apply(&[Value::Int(a), Value::Int(b)]).ok()?);
    all(left.into_iter().zip(right).map(|(a, b)| function.on_integers(a, b).or_else(|| in_general(a, b))))
}

#[inline]
fn judge(
    purpose: Purpose,
    calculations: &[Calculation],
    rows: &Rows,
    row: usize,
    values: &Dictionary,
) -> Result<Verdict> {
    let value = |at: usize| calculate(&calculations[at], &rows.columns, row, values);
    let integer = |at: usize| match *value(at)? {
        Value::Int(int) => Ok(Some(int)),
        Value::Null => Ok(None),
        ref other => Err(wrong_type("the ends of `between` must be integers", other)),
    };
    let time = || match *value(0)? {
        Value::Time(time) => Ok(time),
        Value::Null => Err(Error::new(
            ErrorCode::Type,
            "`at`, `from` and `to` take a time, not null: for an open end, write `coalesce(To, inf)` or `coalesce(From, -inf)`",
        )),
        ref other => Err(wrong_type("`at`, `from` and `to` take a time", other)),
    };
    Ok(match purpose {
        // This is how a pattern tests a value, so it should not have to make a list.
        Purpose::Compare(Comparison::Equal) if let Calculation::Apply(Function::List, items) = &calculations[1] => {
            let whole = value(0)?;
            let found = if let Value::List(list) = &*whole { Some(&list[..]) } else { None };
            let mut is_equal = found.is_some_and(|found| found.len() == items.len());
            for (at, item) in items.iter().enumerate() {
                is_equal &= Some(&*calculate(item, &rows.columns, row, values)?) == found.and_then(|own| own.get(at));
            }
            Verdict::Keep(is_equal)
        }
        Purpose::Compare(how) => Verdict::Keep(how.holds(&*value(0)?, &*value(1)?)?),
        Purpose::Test(test) => Verdict::Keep(test.holds(&arguments(calculations, &rows.columns, row, values)?)?),
        Purpose::Assign => Verdict::Add(value(0)?.into_owned()),
        Purpose::Range => {
            integer(0)?.zip(integer(1)?).map_or(Verdict::Keep(false), |(low, high)| Verdict::Range(low, high))
        }
        Purpose::Between => {
            let Some((low, high)) = integer(0)?.zip(integer(1)?) else { return Ok(Verdict::Keep(false)) };
            Verdict::Keep(matches!(*value(2)?, Value::Int(int) if (low..=high).contains(&int)))
        }
        Purpose::Time => Verdict::Keep(!value(0)?.is_null() && time()?.is_finite()),
        Purpose::From => Verdict::Clip(Interval::new(time()?, Time::INF)),
        Purpose::To => Verdict::Clip(Interval::new(Time::NEG_INF, time()?)),
        Purpose::At => Verdict::Clip(Interval::instant(time()?)),
    })
}

#[inline]
pub(super) fn calculate<'v>(
    calculation: &Calculation,
    columns: &[Vec<Code>],
    row: usize,
    values: &'v Dictionary,
) -> Result<Cow<'v, Value>> {
    let code = match calculation {
        Calculation::Operand(operand) => operand.code(columns, row),
        // An item is borrowed from its list, since each copy of a list or a string costs a locked instruction.
        Calculation::Apply(function @ (Function::Item | Function::Member), inner) if let [list, index] = &inner[..] => {
            let [list, index] = [calculate(list, columns, row, values)?, calculate(index, columns, row, values)?];
            if let (Cow::Borrowed(Value::List(items)), &Value::Int(index)) = (&list, &*index)
                && let Some(item) = usize::try_from(index).ok().and_then(|index| items.get(index))
            {
                return Ok(Cow::Borrowed(item));
            }
            return function.apply(&[list.into_owned(), index.into_owned()]).map(Cow::Owned);
        }
        Calculation::Apply(function, inner) => {
            if let Some(int) = small_result(*function, inner, columns, row) {
                return Ok(Cow::Owned(Value::Int(int)));
            }
            return function.apply(&arguments(inner, columns, row, values)?).map(Cow::Owned);
        }
    };
    Ok(values.entry(code).map_or(Cow::Owned(code.into()), Cow::Borrowed))
}

/// The result of arithmetic on two integers that are their own codes, which needs no list of values.
#[inline]
fn small_result(function: Function, operands: &[Calculation], columns: &[Vec<Code>], row: usize) -> Option<i64> {
    let small = |operand: &Calculation| match operand {
        Calculation::Operand(own) => {
            Some(own.code(columns, row)).filter(|&code| code < Dictionary::FIRST_ENTRY).map(i64::from)
        }
        Calculation::Apply(function, inner) => small_result(*function, inner, columns, row),
    };
    let [left, right] = operands else { return None };
    function.on_integers(small(left)?, small(right)?)
}

fn arguments(
    calculations: &[Calculation],
    columns: &[Vec<Code>],
    row: usize,
    values: &Dictionary,
) -> Result<SmallVec<[Value; 4]>> {
    let mut arguments = SmallVec::new();
    for calculation in calculations {
        arguments.push(calculate(calculation, columns, row, values)?.into_owned());
    }
    Ok(arguments)
}

#[cold]
fn wrong_type(rule: &str, value: &Value) -> Error {
    Error::new(ErrorCode::Type, format!("{rule}, not the {} {}", value.kind(), value.brief()))
}
