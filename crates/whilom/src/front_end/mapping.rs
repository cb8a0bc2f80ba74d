//! How relations look as a graph, which is the same in every language.

use whilom_core::{Name, Result};
use whilom_plan::Rulebook;

use crate::Column;
use crate::call::state::State;

/// A stored or derived relation, as a front end sees it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Relation {
    /// Its name.
    pub name: Name,
    /// Its columns. One has a `kind` only if all its values have it, and is `nullable` if it may hold `null`.
    pub columns: Vec<Column>,
    /// Whether it may repeat a row, so that an aggregate counts that row once for each copy.
    pub has_copies: bool,
    /// Whether a rule concludes it.
    pub is_derived: bool,
}

/// What a relation is in a graph. A node is its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// One column: a class, or a label.
    Label,
    /// Two columns: a predicate, a relationship's type, or a property of the first column.
    Pair,
    /// More: the first two columns are a relationship's ends, and the others its properties.
    Wide,
}

impl Relation {
    /// What it is in a graph. One with no columns is nothing there.
    pub fn role(&self) -> Option<Role> {
        match self.columns.len() {
            0 => None,
            1 => Some(Role::Label),
            2 => Some(Role::Pair),
            _ => Some(Role::Wide),
        }
    }

    /// Whether its rows are relationships, from the first column to the second.
    pub fn is_relationship(&self) -> bool {
        matches!(self.role(), Some(Role::Pair | Role::Wide))
    }

    pub(super) fn find(name: &str, state: State) -> Result<Option<Self>> {
        let mut columns = match (state.view.relation(name)?, state.rules.arity(name)) {
            _ if whilom_lang::Relation::system(name).is_some() && !state.rules.defines(name) => return Ok(None),
            (Some(stored), _) => stored.columns.iter().map(Column::from).collect(),
            (None, Some(arity)) => vec![Column::default(); arity],
            (None, None) => return Ok(None),
        };
        let (name, is_derived) = (Name::from(name), state.rules.defines(name));
        let nulls = whilom_plan::null_columns(&name, &state);
        for (position, column) in columns.iter_mut().enumerate() {
            // A rule may conclude a value of any type.
            column.kind = column.kind.filter(|_| !is_derived);
            column.nullable = nulls.contains(&position);
        }
        Ok(Some(Self { has_copies: state.has_copies(&name), name, columns, is_derived }))
    }
}
