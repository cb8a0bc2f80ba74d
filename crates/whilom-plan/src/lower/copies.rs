//! Lowers an atom whose copies are counted to a read with one more column, which numbers them.
//!
//! Most relations have no copies, and their atoms stay as they are.

use foldhash::HashMap;
use whilom_core::{Name, Place, Value};
use whilom_lang::checked;

use super::{Lowering, Rulebook};
use crate::relation::{Definition, Relation, Stored, Tag, add};
use crate::rule::{Atom, Condition, RelationId, RelationRef, Rule, Term, Var, first_vars};

/// The counted relations that have copies.
#[derive(Default)]
pub(super) struct Copies(HashMap<Name, Copied>);

struct Copied {
    /// Whether rules may conclude tuples that no statement has.
    is_derived: bool,
    /// The relation with the further column, once it is made.
    numbered: Option<RelationId>,
}

impl Copies {
    pub fn note(&mut self, relation: &Name, rulebook: &dyn Rulebook) {
        if !self.0.contains_key(relation) && rulebook.has_copies(relation) {
            let is_derived = rulebook.is_believed(relation) || !rulebook.rules(relation).is_empty();
            self.0.insert(relation.clone(), Copied { is_derived, numbered: None });
        }
    }

    /// The rule with a variable for each copy number, if it needs any.
    pub fn count_in(&self, rule: &checked::Rule) -> Option<checked::Rule> {
        if self.0.is_empty() { None } else { rule.counting_copies(&|relation| self.0.contains_key(relation)) }
    }
}

impl Lowering {
    /// Makes a read of `relation` bind `copy` too.
    pub(super) fn with_copy(&mut self, relation: &Name, mut read: Atom, copy: Var, place: &Place) -> Atom {
        let Copied { is_derived, numbered } = self.copies.0[relation];
        let numbered = numbered.unwrap_or_else(|| self.numbered(relation, read.terms.len(), is_derived, place));
        self.copies.0.insert(relation.clone(), Copied { is_derived, numbered: Some(numbered) });
        read.terms.push(Term::Var(copy));
        Atom::new(RelationRef::Plan(numbered), read.terms)
    }

    /// The statements with their numbers. A tuple that only rules conclude counts once, as copy 0.
    fn numbered(&mut self, relation: &Name, arity: usize, is_derived: bool, place: &Place) -> RelationId {
        let stored = Stored { tag: Some(Tag::Copy), ..Stored::current(relation.clone(), arity + 1) };
        let stated = add(&mut self.relations, Relation::new(arity + 1, Definition::Stored(stored)));
        if !is_derived {
            return stated;
        }
        let mut concluded = Rule::copy(self.ids[relation], arity, place);
        let any_copy = [first_vars(arity), vec![Term::Any]].concat();
        concluded.require_hidden(Condition::Subtract(Atom::new(RelationRef::Plan(stated), any_copy)));
        concluded.head.extend(self.constant(Value::Int(0)).term());
        add(&mut self.relations, Relation::of_rules(arity + 1, vec![Rule::copy(stated, arity + 1, place), concluded]))
    }
}
