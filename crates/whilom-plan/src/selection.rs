//! Aggregates inside a recursion.
//!
//! The rules of such a relation only make *offers*. The engine holds those back, and lets into the recursion what a
//! [`Selection`] makes of them: each group's best value so far, or its total once nothing more can come.

use whilom_core::{Name, Place};
use whilom_lang::checked::Aggregation;

use crate::rule::{RelationId, RelationRef, Term};

/// What a relation keeps of its offers. Each offer is its keys, further columns, and a value; a `null` is skipped.
///
/// - Without a [`Node`], it keeps the least or the greatest value. The one further column is the offer's
///   [cause](whilom_lang::aggregates::Recursion::offers). While the recursion runs, a tuple has its own number there.
/// - With one, the further columns tell offers apart, and it keeps their aggregate.
///
/// A finished tuple has 0 in the further columns.
#[derive(Clone, Debug)]
pub struct Selection {
    /// The user's relation.
    pub name: Name,
    /// Which aggregate.
    pub function: Aggregation,
    /// How many columns are keys.
    pub keys: usize,
    /// Whether its recursion [appends](whilom_lang::aggregates::Recursion::appends) to values.
    pub appends: bool,
    /// The aggregate's text.
    pub place: Place,
}

/// The name of the relation that has the selection of a recursive `min` or `max`. A trace of it shows each value that was
/// ever a group's best.
pub fn offers_of(relation: &str) -> Name {
    format!("{relation}#offers").into()
}

/// Where the tuples of a relation stand in a recursive total, which is worked out along a graph of groups.
#[derive(Clone, Debug)]
pub struct Node {
    /// The group of a tuple, in which a variable stands for that column. If the recursion has several relations of the
    /// user's, it starts with the name of one, and is filled up with `null`.
    pub terms: Vec<Term>,
    /// The relation of all groups that may have members.
    pub groups: RelationId,
    /// The relation of each group and one that it depends on.
    pub edges: RelationRef,
}

impl Node {
    /// The group of a tuple.
    pub(crate) fn of(&self, tuple: &[Term]) -> Vec<Term> {
        self.terms.iter().map(|&term| term.var().map_or(term, |column| tuple[column])).collect()
    }
}
