//! Where an aggregate takes a repeated row once for each copy.
//!
//! An aggregate takes each distinct combination of its variables once. So an atom that has one more variable, for the
//! number of the copy, counts each copy. It gets one in the places where a `_` counts.

use whilom_core::Name;

use crate::checked::{Aggregation, Atom, Body, Formula, Rule, Var};

impl Rule {
    /// The rule with a [copy](Atom::copy) for each counted atom of a relation that `has_copies`, if it has such an atom.
    pub fn counting_copies(&self, has_copies: &dyn Fn(&str) -> bool) -> Option<Self> {
        self.reads().iter().any(|read| read.counts_copies && has_copies(&read.atom.relation)).then(|| {
            let mut rule = self.clone();
            number_copies(&mut rule.body, self.counts_bindings(), has_copies, &mut rule.variables);
            rule
        })
    }
}

/// Returns the new variables that `body` shares.
fn number_copies(
    body: &mut Body,
    is_counted: bool,
    has_copies: &dyn Fn(&str) -> bool,
    names: &mut Vec<Name>,
) -> Vec<Var> {
    let mut shared = Vec::new();
    for literal in body {
        let is_counted = is_counted && !literal.is_implied;
        let (mut new, counted) = (Vec::new(), literal.formula.counted_bodies(is_counted));
        for (inner, is_counted) in literal.formula.bodies_mut().zip(counted) {
            new.extend(number_copies(inner, is_counted, has_copies, names));
        }
        match &mut literal.formula {
            Formula::Aggregate { .. } => continue,
            Formula::Atom(atom)
                if atom.copy.is_none() && atom.counts_copies(is_counted) && has_copies(&atom.relation) =>
            {
                new.push(*atom.copy.insert(names.len()));
                names.push("_".into());
            }
            _ => {}
        }
        literal.shares.extend(&new);
        shared.extend(new);
    }
    shared
}

impl Atom {
    /// With `as S`, the ids tell the copies apart already.
    pub(crate) fn counts_copies(&self, is_counted: bool) -> bool {
        self.copy.is_some() || (is_counted && self.statement.is_none())
    }
}

impl Formula {
    /// For each of its bodies, whether an aggregate counts the bindings there, given whether one counts its own.
    pub(crate) fn counted_bodies(&self, is_counted: bool) -> impl Iterator<Item = bool> + use<> {
        let first = match self {
            Self::Aggregate { function, .. } => !matches!(function, Aggregation::Min | Aggregation::Max),
            Self::Not(_) | Self::Any(_) => false,
            _ => is_counted,
        };
        // The only later bodies are further sides of `;`, and the left of `since` or `until`.
        std::iter::once(first).chain(std::iter::repeat(false))
    }
}
