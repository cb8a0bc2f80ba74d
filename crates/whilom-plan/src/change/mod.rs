//! Change: a plan for how a goal's answer differs between two states, whose work starts from what changed.
//!
//! Each relation that a change can reach gets a twin that reads the state before, and *seeds*: bodies that yield
//! at least what it gained, or lost. A seed's rows are exact only at the goal, where the other state is subtracted.

mod lookups;
mod recursion;
mod seeds;

use whilom_core::Value;
use whilom_lang::checked;

use crate::lower::Lowering;
use crate::rule::terms_of;
use crate::{
    Atom, Condition, Constant, Definition, Plan, Relation, RelationId, Rule, Rulebook, Site, Stored, Target, Term,
    Version,
};
pub use lookups::Lookups;
use seeds::Seed;

/// What the planner asks about a change.
pub trait Change {
    /// Whether [`Version::Gained`] of a stored relation may have rows.
    fn gained(&self, relation: &Stored) -> bool;
    /// Whether [`Version::Lost`] of it may have rows.
    fn lost(&self, relation: &Stored) -> bool;
    /// Whether a relation with rules can be read as [`Version::Believed`].
    fn was_believed(&self, relation: &str) -> bool;
}

/// What to find.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sought {
    /// The instants that the goal's tuples gained, where those are expected to be few, as new violations are.
    Gains,
    /// What they gained and what they lost. One more column at the end is `true` for a gain.
    Both,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Gain,
    Loss,
}

impl Sign {
    const BOTH: [Self; 2] = [Self::Gain, Self::Loss];

    fn opposite(self) -> Self {
        if self == Self::Gain { Self::Loss } else { Self::Gain }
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
        let mut lowering = Lowering::new(rulebook, goal);
        let goal_id = lowering.goal(goal);
        let Self { relations, strata, mut constants, parameters, .. } = lowering.into_plan(goal_id);
        let plain = Some(relations.clone());
        let (before, seeds) = ((0..relations.len()).collect(), relations.iter().map(|_| Default::default()).collect());
        let mut rewrite = Rewrite { before, seeds, relations, change, sought, place: &goal.place };
        strata.iter().for_each(|stratum| rewrite.stratum(stratum));
        let columns = terms_of(&Vec::from_iter(0..rewrite.relations[goal_id].arity));
        let mut rules = Vec::new();
        for sign in Sign::BOTH.into_iter().filter(|&sign| sign == Sign::Gain || sought == Sought::Both) {
            constants.push(Constant::Value(Value::Bool(sign == Sign::Gain)));
            let label = (sought == Sought::Both).then_some(Term::Constant(constants.len() - 1));
            for seed in rewrite.seeds_of(goal_id, sign) {
                let mut rule = Rule::empty(columns.len(), &goal.place);
                rule.head = columns.iter().copied().chain(label).collect();
                seed.inline(&columns, &mut rule);
                let other = Atom::new(Target::Relation(rewrite.in_state(goal_id, sign.opposite())), columns.clone());
                rule.require_hidden(Condition::Subtract(other));
                rules.push(rule);
            }
        }
        let arity = rules.first()?.head.len();
        let difference = rewrite.add(Relation::new(arity, Definition::Rules(rules)));
        let mut plan = Self::assemble(rewrite.relations, difference, constants, parameters);
        plan.plain = plain;
        Some(plan)
    }
}

struct Rewrite<'r> {
    /// Those of the plain plan, then the new ones.
    relations: Vec<Relation>,
    /// For each relation of the plain plan, what to read for the state before the change.
    before: Vec<RelationId>,
    /// For each relation of the plain plan, the seeds of its gains and of its losses.
    seeds: Vec<[Vec<Seed>; 2]>,
    change: &'r dyn Change,
    sought: Sought,
    place: &'r whilom_core::Place,
}

impl Rewrite<'_> {
    fn add(&mut self, relation: Relation) -> RelationId {
        self.relations.push(relation);
        self.relations.len() - 1
    }

    fn seeds_of(&self, id: RelationId, sign: Sign) -> &[Seed] {
        &self.seeds[id][sign as usize]
    }

    /// What is gained holds after the change, and what is lost held before it.
    fn in_state(&self, id: RelationId, sign: Sign) -> RelationId {
        if sign == Sign::Gain { id } else { self.before[id] }
    }

    fn rule_in_state(&self, rule: &Rule, sign: Sign) -> Rule {
        let mut rule = rule.clone();
        for atom in rule.body.iter_mut().filter_map(|literal| literal.condition.atom_mut()) {
            if let Target::Relation(id) = atom.target {
                atom.target = Target::Relation(self.in_state(id, sign));
            }
        }
        if sign == Sign::Loss {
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
        self.add_twins(stratum);
        for sign in [Sign::Loss, Sign::Gain] {
            self.seed_stratum(stratum, sign);
        }
    }

    fn stored(&mut self, id: RelationId, stored: &Stored) {
        let changed = [self.change.gained(stored), self.change.lost(stored)];
        let version = |version| Relation::new(stored.arity, Definition::Stored(Stored { version, ..stored.clone() }));
        if changed.contains(&true) {
            self.before[id] = self.add(version(Version::Before));
        }
        for (sign, delta) in Sign::BOTH.into_iter().zip([Version::Gained, Version::Lost]) {
            if changed[sign as usize] {
                let delta = self.add(version(delta));
                self.seeds[id][sign as usize] = vec![Seed::of_relation(delta, stored.arity, self.place)];
            }
        }
    }

    /// Adds the relations that read the state before.
    fn add_twins(&mut self, stratum: &[RelationId]) {
        stratum.iter().zip(self.relations.len()..).for_each(|(&id, twin)| self.before[id] = twin);
        for &id in stratum {
            let relation = &self.relations[id];
            let definition = match (&relation.definition, self.believed_name(id)) {
                (_, Some(name)) => Definition::Stored(Stored {
                    name,
                    arity: relation.arity,
                    with_ids: false,
                    version: Version::Believed,
                }),
                (Definition::Aggregate { function, input, place, rule, site }, _) => Definition::Aggregate {
                    function: *function,
                    input: self.before[*input],
                    place: place.clone(),
                    rule: rule.clone(),
                    site: site.map(Site::before_change),
                },
                _ => Definition::Rules(
                    relation.rules().iter().map(|rule| self.rule_in_state(rule, Sign::Loss)).collect(),
                ),
            };
            self.add(Relation { needs: relation.needs.clone(), ..Relation::new(relation.arity, definition) });
        }
    }

    fn believed_name(&self, id: RelationId) -> Option<whilom_core::Name> {
        self.relations[id].name.clone().filter(|name| self.change.was_believed(name))
    }
}
