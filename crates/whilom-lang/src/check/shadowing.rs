//! Whether a name such as `search` means the built-in or a relation.
//!
//! A relation takes the name only from its own transaction on. So a text that uses the built-in only in states before
//! that gives for ever what it gave then.

use whilom_core::Guard;

use super::{Context, check};
use crate::as_of::{name_as_of, split_as_of};
use crate::checked::Rule;
use crate::yielding::Yielding;
use crate::{Parsed, Script, Write, is_search};

impl Parsed {
    /// The text, read again without each built-in whose name means a relation in it.
    pub(super) fn yielding_names(mut self, context: Context<'_>, guard: &Guard) -> Self {
        let mut doubtful = Vec::new();
        for built_in in self.built_ins.iter().filter_map(Yielding::named) {
            let name = built_in.name;
            if self.concludes(name) || (is_taken(name, None, context) && self.first_as_of().is_none()) {
                self = self.beside_relation(name);
            } else if context.rules.defines(name) || context.schema.relation(name).is_some() {
                doubtful.push(built_in);
            }
        }
        for built_in in doubtful {
            // A text that is wrong with the built-in gave nothing then, so it is about the relation.
            let placed = self.clone().with_columns_of(context.schema, context.rules, guard);
            let script = placed.and_then(|parsed| check(parsed, context));
            let is_free = |state| !is_taken(built_in.name, state, context);
            if !script.is_ok_and(|script| states_using(built_in, &script).into_iter().all(is_free)) {
                self = self.beside_relation(built_in.name);
            }
        }
        self
    }
}

/// Whether a relation has a name as of a transaction, or with `None` in the state that the text is about.
fn is_taken(name: &str, state: Option<u64>, Context { schema, rules, .. }: Context<'_>) -> bool {
    let is_stored = |name: &str| schema.relation(name).is_some() && !schema.is_stored_later(name);
    match state {
        None => rules.defines(name) || is_stored(name),
        Some(tx) => schema.rules_as_of(tx).is_ok_and(|rules| rules.defines(name)) || is_stored(&name_as_of(name, tx)),
    }
}

/// The state of each use that a script makes of a built-in.
fn states_using(built_in: &Yielding, Script { writes, goals, rules, .. }: &Script) -> Vec<Option<u64>> {
    let names = rules.relations();
    let mut all: Vec<&Rule> = names.iter().flat_map(|name| rules.rules(name)).map(|rule| &**rule).collect();
    all.extend(rules.constraints().map(|constraint| &constraint.rule));
    all.extend(goals.iter().map(|goal| &goal.rule));
    for write in writes {
        if let Write::Derive(derivation) = write {
            all.extend(derivation.heads.iter().map(|head| &head.goal));
        }
    }
    // A search has its state in its own name. The others are in that of their rule's head.
    let named_in = |rule: &'_ Rule| match built_in.make {
        None => Vec::from_iter(rule.reads().iter().map(|read| read.atom.relation.clone()).filter(|own| is_search(own))),
        Some(_) => Vec::from_iter(rule.heads.iter().map(|head| head.relation.clone())),
    };
    let names = all.into_iter().filter(|rule| built_in.is_used_by(rule)).flat_map(named_in);
    names.map(|name| split_as_of(&name).map(|(_, tx)| tx)).collect()
}
