//! Functions that the front end of another language brings with it.

use std::hash::{Hash, Hasher};

use crate::{Result, Value};

/// A function that only a built syntax tree can call, such as Cypher's `=`, which may give `null`.
///
/// Its result must depend on its arguments alone. It is given `null` like any other value, and may return it.
#[derive(Debug)]
pub struct Foreign {
    /// What a plan calls it. No other function may have this name.
    pub name: &'static str,
    /// Its result for any number of arguments.
    pub apply: fn(&[Value]) -> Result<Value>,
}

impl PartialEq for Foreign {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Foreign {}

impl Hash for Foreign {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
