//! The parameters that a text reads, kept apart so that one checked goal serves many bindings.

use whilom_core::{Error, ErrorCode, Name, Place, Result, Type};

use crate::Relation;
use crate::diagnostics::Diagnostics;
use crate::ground::missing_parameter;

/// Each use of a parameter that the caller must bind.
#[derive(Clone, Debug, Default)]
pub struct Parameters(Vec<(Name, Place, Expectation)>);

/// What one use asks of a parameter's type.
#[derive(Clone, Debug)]
pub(crate) enum Expectation {
    Any,
    Exactly(Type),
    Column(Relation, usize),
}

impl Parameters {
    pub(crate) fn push(&mut self, name: &Name, place: Place, expectation: Expectation) {
        // The script binds those itself.
        if !name.starts_with('#') {
            self.0.push((name.clone(), place, expectation));
        }
    }

    /// Their names, without the `$`, sorted and each once.
    pub fn names(&self) -> Vec<Name> {
        let mut names: Vec<_> = self.0.iter().map(|(name, ..)| name.clone()).collect();
        names.sort();
        names.dedup();
        names
    }

    /// Checks that each is bound (or `input`), to a value of the type that its columns fix (or `type`).
    pub fn check(&self, type_of: impl Fn(&str) -> Option<Type>) -> Result<()> {
        let mut diagnostics = Diagnostics::default();
        for (name, place, expectation) in &self.0 {
            let outcome = match (type_of(name), expectation) {
                (None, Expectation::Any) => Err(missing_parameter(name)),
                (Some(found), Expectation::Exactly(expected)) if found != *expected => {
                    let message = format!("`${name}` is a {found}: bind it to a {expected}");
                    Err(Error::new(ErrorCode::Type, message))
                }
                (Some(found), Expectation::Column(relation, position)) => {
                    relation.check_type(*position, found).map_err(|mut error| {
                        error.message.insert_str(0, &format!("`${name}` has the wrong type: "));
                        error
                    })
                }
                _ => Ok(()),
            };
            diagnostics.take(outcome, place);
        }
        diagnostics.outcome()
    }
}
