//! Change: a plan for how a goal's answer differs between two states, whose work starts from what changed.
//!
//! Each relation that the change reaches gets a copy that reads the state before, and [`Delta`]s for what it gained and
//! for what it lost. A delta may yield too much. The answer is exact all the same, since the goal subtracts the other
//! state.

mod checks;
mod delta;
mod lookups;
mod proofs;
mod recursion;
mod selections;

use whilom_core::{Interval, Value};
use whilom_lang::checked;

use crate::lower::Rulebook;
use crate::plan::Plan;
use crate::reach::Reach;
use crate::relation::{Constant, Definition, Relation, Stored, Version, add};
use crate::rule::{Atom, Condition, RelationId, RelationRef, Rule, Site, Term, first_vars};
use crate::uses::find_uses;
use delta::Delta;
pub use lookups::Lookups;
pub(crate) use proofs::Guide;
pub use proofs::Steps;

/// What the planner asks about a change.
pub trait Change {
    /// Whether [`Version::Gained`] of a stored relation may have rows.
    fn gained(&self, relation: &Stored) -> bool;
    /// Whether [`Version::Lost`] of it may have rows.
    fn lost(&self, relation: &Stored) -> bool;
    /// Whether a relation with rules can be read as [`Version::Believed`].
    fn was_believed(&self, relation: &str) -> bool;
    /// How to follow the change through a recursion.
    fn method(&self) -> Method;
}

/// How a change is followed through a recursion. Either may cost far more than the other, depending on the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// Finds all that follows from the changed rows, and then which of that has other support.
    Forward,
    /// Looks for other support of each tuple first, and follows only those that have none.
    BackwardForward,
    /// Does not follow it, but compares the whole answers. Where the earlier one was believed, that is one derivation.
    Afresh,
}

/// What to find.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sought {
    /// The instants that the goal's tuples gained, where those are expected to be few, as new violations are.
    Gained,
    /// What they gained and what they lost. One more column at the end is `true` for what was gained.
    Both,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Gained,
    Lost,
}

impl Sign {
    const BOTH: [Self; 2] = [Self::Gained, Self::Lost];

    fn opposite(self) -> Self {
        if self == Self::Gained { Self::Lost } else { Self::Gained }
    }
}

impl Plan {
    /// Plans the difference that `change` makes to a goal's answer, under rules that it leaves as they were.
    /// `None` if it can make none of the kind sought.
    pub fn for_change(
        goal: &checked::Rule,
        rulebook: &dyn Rulebook,
        change: &dyn Change,
        sought: Sought,
    ) -> Option<Self> {
        let Self { relations, goal: goal_id, strata, mut constants, parameters, .. } =
            Self::without_ranges(goal, rulebook);
        let plain = Some(relations.clone());
        let (before, deltas) = ((0..relations.len()).collect(), relations.iter().map(|_| Default::default()).collect());
        let label_at = constants.len();
        constants.extend([true, false].map(|is_gained| Constant::Value(Value::Bool(is_gained))));
        let (checks, place) = (Vec::new(), &goal.place);
        let mut rewrite =
            Rewrite { before, deltas, relations, constants, checks, method_matters: false, change, sought, place };
        strata.iter().for_each(|stratum| rewrite.stratum(stratum));
        let columns = first_vars(rewrite.relations[goal_id].arity);
        if change.method() == Method::Afresh {
            let whole = |sign| vec![Delta::of_relation(rewrite.in_state(goal_id, sign), columns.len(), place)];
            rewrite.deltas[goal_id] = Sign::BOTH.map(whole);
        }
        let mut rules = Vec::new();
        for sign in Sign::BOTH.into_iter().filter(|&sign| sign == Sign::Gained || sought == Sought::Both) {
            let label = (sought == Sought::Both).then_some(Term::Constant(label_at + sign as usize));
            for delta in rewrite.deltas_of(goal_id, sign) {
                let mut rule = Rule::empty(columns.len(), &goal.place);
                rule.head = columns.iter().copied().chain(label).collect();
                delta.inline(&columns, &mut rule);
                if !delta.is_exact {
                    let other = RelationRef::Plan(rewrite.in_state(goal_id, sign.opposite()));
                    rule.require_hidden(Condition::Subtract(Atom::new(other, columns.clone())));
                }
                rules.push(rule);
            }
        }
        let arity = rules.first()?.head.len();
        let difference = add(&mut rewrite.relations, Relation::of_rules(arity, rules));
        find_uses(&mut rewrite.relations, difference);
        let mut plan = Self::assemble(rewrite.relations, difference, rewrite.constants, parameters);
        (plan.plain, plan.method_matters) = (plain, rewrite.method_matters);
        Some(plan.with_joins_rewritten())
    }

    /// The instants at which the answer can differ, if the stored rows differ only within `changed`.
    pub fn affected_by(&self, changed: Interval) -> Interval {
        let relations = self.plain.as_ref().unwrap_or(&self.relations).iter();
        let stored = relations.filter(|relation| matches!(relation.definition, Definition::Stored(_)));
        stored.fold(Reach::NONE, |reach, relation| reach.max(relation.reach)).mirrored().around(changed)
    }
}

struct Rewrite<'r> {
    /// Those of the plain plan, then the new ones.
    relations: Vec<Relation>,
    /// For each relation of the plain plan, what to read for the state before the change.
    before: Vec<RelationId>,
    /// For each relation of the plain plan, its deltas, by [`Sign`].
    deltas: Vec<[Vec<Delta>; 2]>,
    constants: Vec<Constant>,
    /// The relations that have a check in the stratum at hand, each with that.
    checks: Vec<(RelationId, RelationId)>,
    method_matters: bool,
    change: &'r dyn Change,
    sought: Sought,
    place: &'r whilom_core::Place,
}

impl Rewrite<'_> {
    fn deltas_of(&self, id: RelationId, sign: Sign) -> &[Delta] {
        &self.deltas[id][sign as usize]
    }

    /// What is gained holds after the change, and what is lost held before it.
    fn in_state(&self, id: RelationId, sign: Sign) -> RelationId {
        if sign == Sign::Gained { id } else { self.before[id] }
    }

    fn rule_in_state(&self, rule: &Rule, sign: Sign) -> Rule {
        let mut rule = rule.clone();
        for atom in rule.atoms_mut() {
            if let RelationRef::Plan(id) = atom.relation {
                atom.relation = RelationRef::Plan(self.in_state(id, sign));
            }
        }
        if sign == Sign::Lost {
            rule.body.iter_mut().for_each(|literal| literal.site = literal.site.map(Site::before_change));
        }
        rule
    }

    fn stratum(&mut self, stratum: &[RelationId]) {
        if let Definition::Stored(stored) = &self.relations[stratum[0]].definition {
            return self.stored(stratum[0], &stored.clone());
        }
        let has_changed = |input: RelationId| self.before[input] != input;
        if !stratum.iter().flat_map(|&id| self.relations[id].inputs()).any(has_changed) {
            return;
        }
        self.add_old_versions(stratum);
        if self.change.method() == Method::Afresh {
            return;
        }
        if self.follows_selection(stratum) {
            return stratum.iter().for_each(|&id| self.compare_states(id));
        }
        for sign in [Sign::Lost, Sign::Gained] {
            self.add_deltas(stratum, sign);
        }
        self.read_through_checks();
    }

    fn stored(&mut self, id: RelationId, stored: &Stored) {
        let changed = [self.change.gained(stored), self.change.lost(stored)];
        let version = |version| Relation::new(stored.arity, Definition::Stored(Stored { version, ..stored.clone() }));
        if changed.contains(&true) {
            self.before[id] = add(&mut self.relations, version(Version::Before));
        }
        for (sign, delta) in Sign::BOTH.into_iter().zip([Version::Gained, Version::Lost]) {
            if changed[sign as usize] {
                let delta = add(&mut self.relations, version(delta));
                self.deltas[id][sign as usize] = vec![Delta::of_relation(delta, stored.arity, self.place)];
            }
        }
    }

    /// Adds the relations that read the state before.
    fn add_old_versions(&mut self, stratum: &[RelationId]) {
        stratum.iter().zip(self.relations.len()..).for_each(|(&id, old)| self.before[id] = old);
        for &id in stratum {
            let relation = &self.relations[id];
            let definition = match (&relation.definition, self.believed_name(id)) {
                (_, Some(name)) => {
                    Definition::Stored(Stored { version: Version::Believed, ..Stored::current(name, relation.arity) })
                }
                (Definition::Aggregate { function, input, items, place, rule, site, is_grouping }, _) => {
                    Definition::Aggregate {
                        function: *function,
                        input: self.before[*input],
                        items: *items,
                        is_grouping: *is_grouping,
                        place: place.clone(),
                        rule: rule.clone(),
                        site: site.map(Site::before_change),
                    }
                }
                _ => Definition::Rules(
                    relation.rules().iter().map(|rule| self.rule_in_state(rule, Sign::Lost)).collect(),
                ),
            };
            let mut old = Relation { needs: relation.needs.clone(), ..Relation::new(relation.arity, definition) };
            if let Definition::Rules(_) = old.definition {
                (old.selection, old.node) = (relation.selection.clone(), self.node_before(relation));
            }
            self.relations.push(old);
        }
    }

    fn add_deltas(&mut self, stratum: &[RelationId], sign: Sign) {
        let (first, relation) = (stratum[0], &self.relations[stratum[0]]);
        if let Definition::Aggregate { input, .. } = relation.definition {
            let (keys, mut deltas) = (relation.arity - 1, self.deltas[input].concat());
            deltas.iter_mut().for_each(|delta| delta.rule.head = [&delta.rule.head[..keys], &[Term::Any]].concat());
            self.deltas[first][sign as usize] = deltas.iter().map(|delta| self.affected(&delta.rule)).collect();
        } else if !relation.needs.is_empty() {
            let rules = self.delta_rules(first, sign);
            self.deltas[first][sign as usize] = rules.iter().map(|rule| self.affected(rule)).collect();
        } else if !self.unfold(stratum, sign) {
            self.derive_deltas(stratum, sign);
        }
    }

    /// Gives each relation of the stratum one delta: a relation made of its delta rules.
    fn derive_deltas(&mut self, stratum: &[RelationId], sign: Sign) {
        let rules = stratum.iter().flat_map(|&id| self.relations[id].rules());
        let has_deltas =
            rules.flat_map(|rule| &rule.body).any(|literal| self.deltas_for(&literal.condition, sign).next().is_some());
        let rederives = sign == Sign::Gained && self.can_rederive(stratum);
        if !has_deltas && !rederives {
            return;
        }
        let first = self.relations.len();
        for &id in stratum {
            let arity = self.relations[id].arity;
            let delta = add(&mut self.relations, Relation { is_change: true, ..Relation::of_rules(arity, Vec::new()) });
            let is_exact = stratum.len() == 1 && !self.can_check(stratum) && self.keeps_exactness(id, sign);
            self.deltas[id][sign as usize] = vec![Delta { is_exact, ..Delta::of_relation(delta, arity, self.place) }];
        }
        for (&id, delta) in stratum.iter().zip(first..) {
            self.relations[delta].definition = Definition::Rules(self.delta_rules(id, sign));
        }
        if rederives {
            self.checks.clear();
            self.rederive(stratum, first);
        } else if self.can_check(stratum) {
            self.method_matters = true;
            if self.change.method() == Method::BackwardForward {
                self.check_each(stratum, sign, first);
            }
        }
    }

    fn believed_name(&self, id: RelationId) -> Option<whilom_core::Name> {
        self.relations[id].name.clone().filter(|name| self.change.was_believed(name))
    }
}
