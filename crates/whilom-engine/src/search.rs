//! A search: the comparisons by which a probe can skip rows of a group. Like a stage, it is plain data.

use whilom_core::{Comparison, Function};

use crate::data::kd_tree::{Extreme, Split};
use crate::stage::{Calculation, Operand};

/// What a rule goes on to require of the rows that a probe finds.
///
/// After `a(X)`, the join `b(Y)` with `X < Y, Y < X + 5` has the one axis `Y`, and two tests of it. The comparisons stay
/// in the rule as later steps, and decide every answer and every error. So a search may yield any rows of the group,
/// and leaves out only those of which a test is false, or which another row makes needless.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Search {
    pub order: Order,
    pub tests: Vec<Test>,
}

/// How to sort a group. Searches that agree on this share the work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Order {
    pub axes: Vec<Axis>,
    pub wanted: Wanted,
}

/// An expression of a row of the group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    /// Its columns are the index's values.
    pub value: Calculation,
    pub domain: Domain,
    pub split: Split,
}

/// The values that can be tested with no error. Each is narrower than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Domain {
    /// `=` and `!=` take any.
    Any,
    /// An order takes values of one type.
    OneType,
    /// Allen's relations take times, numbers or durations.
    Ends,
    /// `between` takes integers.
    Integers,
}

/// Which of the rows that pass the tests matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wanted {
    All,
    /// One for each instant, as the rule only asks whether there is any. For `min` and `max`, the most extreme.
    Witness(Option<Extreme>),
    /// Their number and, given a column of the index's values, its sum.
    Total(Option<Operand>),
}

/// A comparison with an axis on its left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Test {
    pub axis: usize,
    pub how: Comparison,
    pub domain: Domain,
    /// The right side. Its columns, like those of the offset, are the probe's input.
    pub bound: Calculation,
    pub offset: Option<Offset>,
}

/// A sum or difference on the left side of a test, as in `T - U < 7`. It keeps or reverses the order of the axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Offset {
    pub function: Function,
    pub other: Calculation,
    /// Whether the axis is the first operand.
    pub is_first: bool,
}

impl Test {
    /// Whether its left side falls as the axis rises.
    pub fn is_reversed(&self) -> bool {
        self.offset.as_ref().is_some_and(|offset| offset.function == Function::Subtract && !offset.is_first)
    }
}

impl Search {
    /// A guess at how many rows it yields of a group of this size.
    pub fn fan_out(&self, rows: f64) -> f64 {
        match &self.tests[..] {
            tests if self.order.wanted != Wanted::All || tests.iter().any(|test| test.how == Comparison::Equal) => 1.0,
            [_] => rows / 2.0,
            _ => rows.sqrt(),
        }
    }
}
