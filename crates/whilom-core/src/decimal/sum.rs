//! Sums that lose nothing, whatever the order of their terms.

use bigdecimal::BigDecimal;

use super::arithmetic::{quotient, rounded};
use super::{Decimal, millionths, scaled};
use crate::Value;

/// A running sum of numbers. A term that is taken out again leaves no trace, and only a result is ever rounded.
#[derive(Clone, Debug, Default)]
pub struct ExactSum {
    /// Most of the terms, as `coefficient × 10^exponent`.
    coefficient: i128,
    exponent: i32,
    /// The terms that did not fit there.
    rest: Option<BigDecimal>,
    /// How many terms are no counts. A sum of counts is never rounded.
    measures: i64,
}

impl ExactSum {
    /// Adds a number so many times.
    #[inline]
    pub fn add(&mut self, number: &Value, times: i64) {
        let (coefficient, exponent) = match *number {
            Value::Int(int) => (int.into(), 0),
            Value::Float(float) if let Some(count) = millionths(float) => (count.into(), -6),
            _ => number.as_decimal().map_or((0, 0), |number| (number.coefficient, number.exponent())),
        };
        self.measures += if number.is_count() { 0 } else { times };
        self.add_term(coefficient, exponent, times);
    }

    /// Adds all the terms of another sum.
    pub fn absorb(&mut self, other: &Self) {
        self.measures += other.measures;
        self.add_term(other.coefficient, other.exponent, 1);
        if let Some(rest) = &other.rest {
            *self.rest.get_or_insert_default() += rest;
        }
    }

    #[inline]
    fn add_term(&mut self, coefficient: i128, exponent: i32, times: i64) {
        let least = exponent.min(self.exponent);
        let terms = scaled(self.coefficient, self.exponent - least).zip(scaled(coefficient, exponent - least));
        match terms.and_then(|(so_far, term)| so_far.checked_add(term.checked_mul(times.into())?)) {
            Some(total) => (self.coefficient, self.exponent) = (total, least),
            None => *self.rest.get_or_insert_default() += wide(coefficient, exponent) * times,
        }
    }

    /// The sum, unless it is too large for a number, or is whole and has too many digits.
    #[inline]
    pub fn total(&self) -> Option<Value> {
        if let (Ok(int), 0, None) = (i64::try_from(self.coefficient), self.exponent, &self.rest) {
            return Some(Value::Int(int));
        }
        let nearest = || Some(rounded(&self.wide()).filter(|sum| sum.is_exact || self.measures > 0)?.number);
        self.narrow().or_else(nearest).map(Value::from)
    }

    /// The sum, if a number holds it with nothing rounded away.
    pub fn exact(&self) -> Option<Value> {
        self.narrow().map(Value::from)
    }

    /// The sum over `count`, which is not 0, as `/` gives it.
    pub fn mean(&self, count: i64) -> Option<Value> {
        let mean = self.narrow().map_or_else(|| quotient(&self.wide(), &count.into()), |sum| sum.divide(count.into()));
        mean.map(Value::from)
    }

    fn narrow(&self) -> Option<Decimal> {
        Decimal::new(self.coefficient, self.exponent).filter(|_| self.rest.is_none())
    }

    fn wide(&self) -> BigDecimal {
        self.rest.iter().fold(wide(self.coefficient, self.exponent), |sum, rest| sum + rest)
    }
}

fn wide(coefficient: i128, exponent: i32) -> BigDecimal {
    BigDecimal::new(coefficient.into(), -i64::from(exponent))
}
