//! Finds how much the rules need of each stored column, so that the source reads no value that nobody looks at.
//!
//! In `tagged(I) :- doc(I, T, Body), wanted(T)`, the variable `Body` occurs once, so any value does in its place. In a
//! count of those bindings it matters only which bodies differ. Needs pass from the goal down through derived relations.

use smallvec::{SmallVec, smallvec};
use whilom_core::{ColumnUse, Shift};
use whilom_lang::checked::Aggregation;

use crate::relation::{Definition, Relation, Version};
use crate::rule::{Condition, RelationId, Rule, Term, Timing};

type Uses = SmallVec<[ColumnUse; 16]>;

/// Sets [`Stored::uses`](crate::Stored::uses) wherever less than every value is needed.
pub(crate) fn find_uses(relations: &mut [Relation], goal: RelationId) {
    let own_needs = |relation: &Relation| {
        let mut uses: Uses = smallvec![ColumnUse::Nothing; relation.arity];
        relation.needs.iter().for_each(|&column| uses[column] = ColumnUse::Value);
        if relation.selection.is_some() || relation.node.is_some() {
            uses.fill(ColumnUse::Value);
        }
        uses
    };
    let mut search = Search {
        uses: relations.iter().map(own_needs).collect(),
        waiting: (0..relations.len()).collect(),
        is_waiting: smallvec![true; relations.len()],
    };
    let edges = relations.iter().filter_map(|relation| relation.node.as_ref()?.edges.id());
    edges.chain([goal]).for_each(|id| search.uses[id].fill(ColumnUse::Value));
    while let Some(id) = search.waiting.pop() {
        search.is_waiting[id] = false;
        search.visit(relations, id);
    }
    for (relation, uses) in relations.iter_mut().zip(search.uses) {
        // A search for proofs reads whole beliefs, by rules that are made later.
        if let Definition::Stored(stored) = &mut relation.definition
            && stored.version != Version::Believed
            && uses.iter().any(|&own| own != ColumnUse::Value)
        {
            stored.uses = uses.into_vec();
        }
    }
}

struct Search {
    /// For each relation, what its readers need of each column so far.
    uses: SmallVec<[Uses; 8]>,
    /// The relations whose needs have not been passed on since they last grew.
    waiting: SmallVec<[RelationId; 8]>,
    is_waiting: SmallVec<[bool; 16]>,
}

impl Search {
    fn need(&mut self, id: RelationId, column: usize, wanted: ColumnUse) {
        if self.uses[id][column] < wanted {
            self.uses[id][column] = wanted;
            if !std::mem::replace(&mut self.is_waiting[id], true) {
                self.waiting.push(id);
            }
        }
    }

    fn visit(&mut self, relations: &[Relation], id: RelationId) {
        match &relations[id].definition {
            Definition::Rules(rules) => rules.iter().for_each(|rule| self.rule(id, rule, rules.len() == 1)),
            definition => {
                for input in relations[id].inputs() {
                    let arity = relations[input].arity;
                    let locals = match definition {
                        Definition::Aggregate { function, items, .. } => {
                            relations[id].arity - 1
                                ..arity - items.unwrap_or(usize::from(*function != Aggregation::Count))
                        }
                        _ => 0..0,
                    };
                    for column in 0..arity {
                        let wanted = if locals.contains(&column) { ColumnUse::Identity } else { ColumnUse::Value };
                        self.need(input, column, wanted);
                    }
                }
            }
        }
    }

    /// Passes on what a rule needs. Where its relation has others, only the values say which of their rows are the same.
    fn rule(&mut self, id: RelationId, rule: &Rule, is_only: bool) {
        let mut occurrences: SmallVec<[u8; 16]> = smallvec![0; rule.variables];
        for literal in &rule.body {
            literal.condition.each_var(|var| occurrences[var] = occurrences[var].saturating_add(1));
        }
        // `always_…` asks that one and the same binding lasts.
        let least = if matches!(rule.shift, Some(Shift::Within(..))) { ColumnUse::Value } else { ColumnUse::Nothing };
        let mut vars: Uses =
            occurrences.iter().map(|&count| if count > 1 { ColumnUse::Value } else { least }).collect();
        for (term, &wanted) in rule.head.iter().zip(&self.uses[id]) {
            if let Term::Var(var) = *term {
                vars[var] =
                    vars[var].max(if wanted == ColumnUse::Identity && !is_only { ColumnUse::Value } else { wanted });
            }
        }
        for literal in &rule.body {
            let Some((atom, input)) = literal.condition.atom().and_then(|atom| Some((atom, atom.relation.id()?)))
            else {
                continue;
            };
            let is_plain = matches!(literal.condition, Condition::Join(_, Timing::Same | Timing::At(_)));
            for (column, term) in atom.terms.iter().enumerate() {
                match *term {
                    Term::Any => {}
                    Term::Var(var) if is_plain => self.need(input, column, vars[var]),
                    Term::Var(_) | Term::Constant(_) => self.need(input, column, ColumnUse::Value),
                }
            }
        }
    }
}
