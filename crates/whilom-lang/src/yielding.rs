//! The built-in literals that give their name up to a relation.
//!
//! Stores had relations named `member`, `every` and `search` before the language had those words. So a text is first read with
//! the built-ins, and read again without any that it used and that turns out to name a relation.

use std::ops::RangeInclusive;

use crate::checked::{Formula, Literal, Rule};
use crate::syntax::{FormulaKind, Term};

pub(crate) struct Yielding {
    pub name: &'static str,
    /// With any other number of arguments, or with a suffix that it does not take, the name is a relation's.
    pub arity: RangeInclusive<usize>,
    /// How it is written.
    pub form: &'static str,
    /// `None` for `search`, which stays an atom, and so may have a time and `as of`.
    pub make: Option<for<'a> fn(Vec<Term<'a>>) -> FormulaKind<'a>>,
    /// Whether a checked formula came from it.
    is: fn(&Formula) -> bool,
}

static ALL: [Yielding; 3] = [
    Yielding {
        name: "member",
        arity: 2..=3,
        form: "member(X, List)",
        make: Some(|terms| FormulaKind::Member(terms)),
        is: |formula| matches!(formula, Formula::Member { .. }),
    },
    Yielding {
        name: "every",
        arity: 4..=5,
        form: "every(Unit, From, To, T)",
        make: Some(|terms| FormulaKind::Every(terms)),
        is: |formula| matches!(formula, Formula::Every { .. }),
    },
    Yielding {
        name: "search",
        arity: 3..=3,
        form: "search(Query, S, Score)",
        make: None,
        is: |formula| matches!(formula, Formula::Atom(atom) if crate::is_search(&atom.relation)),
    },
];

/// The built-in literals whose name a relation may have. Where one has it, the name means that relation.
pub fn yielding_names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|own| own.name)
}

impl Yielding {
    pub fn all() -> &'static [Self] {
        &ALL
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|own| own.name == name)
    }

    pub fn is_used_by(&self, rule: &Rule) -> bool {
        self.is_in(&rule.body)
    }

    fn is_in(&self, body: &[Literal]) -> bool {
        body.iter().any(|Literal { formula, .. }| (self.is)(formula) || formula.bodies().any(|inner| self.is_in(inner)))
    }
}

/// A set of their names, one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct YieldingSet(u8);

impl YieldingSet {
    pub const ALL: Self = Self(u8::MAX);

    /// The names with which to read these rules again: those of the built-ins that none of them uses.
    pub fn unused_by(rules: &[&Rule]) -> Self {
        let unused = ALL.iter().filter(|own| !rules.iter().any(|rule| own.is_used_by(rule)));
        Self(unused.map(|own| bit(own.name)).sum())
    }

    /// Any other name is ignored.
    pub fn insert(&mut self, name: &str) {
        self.0 |= bit(name);
    }

    pub fn contains(self, name: &str) -> bool {
        self.0 & bit(name) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        yielding_names().filter(move |name| self.contains(name))
    }
}

fn bit(name: &str) -> u8 {
    yielding_names().position(|own| own == name).map_or(0, |position| 1 << position)
}
