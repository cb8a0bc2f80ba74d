//! What a rule is known to require of a column, which lets a read leave rows out.

use std::sync::Arc;

use crate::{Comparison, Value};

/// A test that a rule will make of a column's values.
///
/// A read may leave out a row only if the test is false of it. So it keeps those whose value is of another type, for
/// which the test is an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    /// The column's value, on the left, compares so with this one.
    Compare(Comparison, Value),
    /// It starts with this text.
    Prefix(Arc<str>),
}
