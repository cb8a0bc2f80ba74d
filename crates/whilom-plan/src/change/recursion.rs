//! Two ways to keep a change to a recursion from costing the whole of it.

use super::seeds::Seed;
use super::{Rewrite, Sign, Sought};
use crate::factor::{carried_columns, is_finite_and_safe, others};
use crate::rule::{pick, terms_of};
use crate::{Atom, Condition, Definition, Relation, RelationId, Role, Rule, Target, Timing};

/// The most seeds that one relation is unfolded into; each reader is copied for each.
const MOST_UNFOLDED: usize = 16;
/// The most recursive atoms in a rule that is rederived; it is copied for each subset of them.
const MOST_RECURSIVE_ATOMS: usize = 4;

impl Rewrite<'_> {
    /// Whether the stratum is recursive, and its state before is stored.
    pub(super) fn can_rederive(&self, stratum: &[RelationId]) -> bool {
        let is_member =
            |atom: &&Atom| matches!(atom.target, Target::Relation(id) if stratum.binary_search(&id).is_ok());
        let rules = stratum.iter().flat_map(|&id| self.relations[id].rules());
        let most = rules.map(|rule| rule.atoms().filter(is_member).count()).max().unwrap_or(0);
        (1..=MOST_RECURSIVE_ATOMS).contains(&most) && stratum.iter().all(|&id| self.believed_name(id).is_some())
    }

    /// Delete and rederive: after the change, a relation is what it was less its lost seed, together with its
    /// gained seed, which also looks for other support for what may be lost. The gained seeds are the relations
    /// from `first_gain` on.
    pub(super) fn rederive(&mut self, stratum: &[RelationId], first_gain: RelationId) {
        let mut parts = Vec::new();
        for (&id, gain) in stratum.iter().zip(first_gain..) {
            let (arity, place) = (self.relations[id].arity, self.place);
            let copy = |from| Seed::of_relation(from, arity, place).rule;
            let (mut kept, mut rules) = (copy(self.before[id]), self.relations[gain].rules().to_vec());
            if let Some(lost) = self.seeds_of(id, Sign::Loss).first().cloned() {
                lost.rule.atoms().for_each(|atom| kept.require_hidden(Condition::Subtract(atom.clone())));
                for mut rule in self.relations[id].rules().to_vec() {
                    let seed = if rule.shift.is_some() { self.places_ever(&lost.rule) } else { lost.clone() };
                    seed.inline(&rule.head.clone(), &mut rule);
                    rules.push(rule);
                }
            }
            let kept = self.add(Relation::new(arity, Definition::Rules(vec![kept])));
            self.relations[gain].definition = Definition::Rules(rules);
            self.relations[id].definition = Definition::Rules(vec![copy(kept), copy(gain)]);
            parts.push((Target::Relation(id), [kept, gain].map(Target::Relation)));
        }
        for gain in first_gain..first_gain + stratum.len() {
            self.relations[gain].definition =
                Definition::Rules(over_parts(self.relations[gain].rules().to_vec(), &parts));
        }
    }

    /// A linear recursion gains a tuple by one changed step and then any number of plain ones. As seeds, those
    /// become part of each reader's body, so `reports(P, P)` can ask where a new edge leads before it asks who
    /// leads to it. Returns whether the stratum has that form.
    pub(super) fn unfold(&mut self, stratum: &[RelationId], sign: Sign) -> bool {
        let (&[id], Sought::Gains) = (stratum, self.sought) else { return false };
        if self.can_rederive(stratum) {
            return false;
        }
        let rules = self.relations[id].rules().to_vec();
        let Some((moving, steps)) = self.steps_of(id, &rules) else { return false };
        let starts: Vec<Rule> = rules.iter().flat_map(|rule| self.deltas_of(rule, sign)).collect();
        if 2 * starts.len() > MOST_UNFOLDED {
            return false;
        }
        let steps = Vec::from_iter(steps.iter().map(|step| self.rule_in_state(step, sign)));
        let paths = Target::Relation(self.add_paths(steps, moving.len()));
        for start in starts {
            let mut onward = start.clone();
            let ends = terms_of(&Vec::from_iter(moving.iter().map(|_| onward.fresh())));
            onward.join_hidden(paths, [pick(&start.head, &moving), ends.clone()].concat());
            moving.iter().zip(ends).for_each(|(&column, end)| onward.head[column] = end);
            self.seeds[id][sign as usize].extend([start, onward].map(|rule| Seed { rule, holds: true }));
        }
        true
    }

    /// The columns that the recursion changes, and for each recursive rule a step from their old values to their
    /// new ones.
    fn steps_of(&self, id: RelationId, rules: &[Rule]) -> Option<(Vec<usize>, Vec<Rule>)> {
        let (mut found, mut steps) = (None, Vec::new());
        for rule in rules {
            if rule.shift.is_some() || rule.role == Role::Demand {
                return None;
            }
            let mut step = rule.clone();
            let is_own =
                |condition: &Condition| condition.atom().is_some_and(|atom| atom.target == Target::Relation(id));
            let own = Vec::from_iter(
                step.body.extract_if(.., |literal| is_own(&literal.condition)).map(|literal| literal.condition),
            );
            let atom = match &own[..] {
                [] => continue,
                [Condition::Join(atom, Timing::Same)] => atom,
                _ => return None,
            };
            let is_carried = |&column: &usize| carried_columns(&step, &[rule.head[column]], atom) == Some(vec![column]);
            let moving = others(rule.head.len(), &Vec::from_iter((0..rule.head.len()).filter(is_carried)));
            step.head = [pick(&atom.terms, &moving), pick(&rule.head, &moving)].concat();
            if moving.len() == rule.head.len()
                || *found.get_or_insert(moving.clone()) != moving
                || !is_finite_and_safe(&step)
            {
                return None;
            }
            steps.push(step);
        }
        Some((found?, steps))
    }

    /// The relation of one or more `steps`, each from `width` columns to as many.
    fn add_paths(&mut self, mut steps: Vec<Rule>, width: usize) -> RelationId {
        for mut longer in steps.clone() {
            let origin = terms_of(&Vec::from_iter((0..width).map(|_| longer.fresh())));
            longer.join_hidden(Target::Relation(self.relations.len()), [&origin[..], &longer.head[..width]].concat());
            longer.head[..width].copy_from_slice(&origin);
            steps.push(longer);
        }
        self.add(Relation::new(2 * width, Definition::Rules(steps)))
    }
}

/// The rules with each union read part by part. The union itself would be in the recursion, and so derived in full.
fn over_parts(mut pending: Vec<Rule>, unions: &[(Target, [Target; 2])]) -> Vec<Rule> {
    let mut rules = Vec::new();
    while let Some(rule) = pending.pop() {
        let parts_at = |at: usize| {
            let target = rule.body[at].condition.atom()?.target;
            unions.iter().find(|(union, _)| *union == target).map(|&(_, parts)| (at, parts))
        };
        let Some((at, parts)) = (0..rule.body.len()).find_map(parts_at) else {
            rules.push(rule);
            continue;
        };
        for part in parts {
            let mut copy = rule.clone();
            copy.body[at].condition.atom_mut().into_iter().for_each(|atom| atom.target = part);
            pending.push(copy);
        }
    }
    rules
}
