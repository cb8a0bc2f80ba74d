//! Two ways to keep a change to a recursion from costing the whole of it.

use super::delta::Delta;
use super::{Rewrite, Sign, Sought};
use crate::demand::factor::{carried_columns, is_finite_and_safe, others, take_linear_atom};
use crate::relation::{Definition, Relation, add};
use crate::rule::{Atom, RelationId, RelationRef, Rule, pick};

/// The most deltas that one relation is unfolded into; each reader is copied for each.
const MOST_UNFOLDED: usize = 16;
/// The most recursive atoms in a rule that is rederived; it is copied for each subset of them.
const MOST_RECURSIVE_ATOMS: usize = 4;

impl Rewrite<'_> {
    /// Whether the stratum is recursive, and its state before is stored.
    pub(super) fn can_rederive(&self, stratum: &[RelationId]) -> bool {
        let is_member =
            |atom: &&Atom| matches!(atom.relation, RelationRef::Plan(id) if stratum.binary_search(&id).is_ok());
        let rules = stratum.iter().flat_map(|&id| self.relations[id].rules());
        let most = rules.map(|rule| rule.atoms().filter(is_member).count()).max().unwrap_or(0);
        (1..=MOST_RECURSIVE_ATOMS).contains(&most) && stratum.iter().all(|&id| self.believed_name(id).is_some())
    }

    /// DRed (delete and rederive). The delta of what was lost takes out every tuple that may have lost its support. The
    /// delta of what was gained gets further rules, which put back those that still have some. The relation after the
    /// change is then its stored copy, less the first delta, plus the second. Where the first delta is exact, there is
    /// nothing to put back.
    ///
    /// The second deltas are the relations from `first_gained` on.
    pub(super) fn rederive(&mut self, stratum: &[RelationId], first_gained: RelationId) {
        let mut parts = Vec::new();
        for (&id, gained) in stratum.iter().zip(first_gained..) {
            let (arity, place) = (self.relations[id].arity, self.place);
            let (mut kept, mut rules) = (self.before[id], self.relations[gained].rules().to_vec());
            self.deltas[id][Sign::Gained as usize][0].is_exact = true;
            if let Some(delta) = self.deltas_of(id, Sign::Lost).first().cloned()
                && let Some(lost) = delta.rule.atoms().find_map(|atom| atom.relation.id())
            {
                let remaining = Relation::of_rules(arity, vec![self.without(kept, lost)]);
                kept = add(&mut self.relations, remaining);
                if !delta.is_exact {
                    for mut rule in self.relations[id].rules().to_vec() {
                        let delta = if rule.shift.is_some() { self.affected_ever(&delta.rule) } else { delta.clone() };
                        delta.inline(&rule.head.clone(), &mut rule);
                        rules.push(rule);
                    }
                    self.deltas[id] = [(gained, lost), (lost, gained)].map(|(own, other)| vec![self.net(own, other)]);
                }
            }
            self.relations[gained].definition = Definition::Rules(rules);
            self.relations[id].definition =
                Definition::Rules([kept, gained].map(|part| Rule::copy(part, arity, place)).into());
            parts.push((RelationRef::Plan(id), [kept, gained]));
        }
        for &(_, [kept, gained]) in &parts {
            self.relations[gained].definition =
                Definition::Rules(over_parts(self.relations[gained].rules().to_vec(), &parts));
            self.leave_out(gained, kept);
        }
    }

    /// One of DRed's deltas less the other, which leaves out the tuples that were put back.
    fn net(&mut self, own: RelationId, other: RelationId) -> Delta {
        let arity = self.relations[own].arity;
        let net = Relation { is_change: true, ..Relation::of_rules(arity, vec![self.without(own, other)]) };
        Delta { is_exact: true, ..Delta::of_relation(add(&mut self.relations, net), arity, self.place) }
    }

    /// Unfolds a linear recursion into its readers. A new tuple comes from one changed step and then any number of
    /// unchanged ones, and these become atoms of each reader's own body. So under `:- reports(P, P)`, the engine can
    /// follow a new edge upward without listing the people below it. Returns whether the stratum has that form.
    pub(super) fn unfold(&mut self, stratum: &[RelationId], sign: Sign) -> bool {
        let (&[id], Sought::Gained) = (stratum, self.sought) else { return false };
        if self.can_rederive(stratum) {
            return false;
        }
        let rules = self.relations[id].rules().to_vec();
        let Some((moving, steps)) = self.steps_of(id, &rules) else { return false };
        let starts: Vec<Rule> = rules.iter().flat_map(|rule| self.differentiate(rule, sign)).collect();
        if 2 * starts.len() > MOST_UNFOLDED {
            return false;
        }
        let steps = Vec::from_iter(steps.iter().map(|step| self.rule_in_state(step, sign)));
        let paths = RelationRef::Plan(self.add_paths(steps, moving.len()));
        for start in starts {
            let mut onward = start.clone();
            let ends = onward.fresh_terms(moving.len());
            onward.join_hidden(paths, [pick(&start.head, &moving), ends.clone()].concat());
            moving.iter().zip(ends).for_each(|(&column, end)| onward.head[column] = end);
            self.deltas[id][sign as usize].extend([start, onward].map(|rule| Delta {
                rule,
                is_sound: true,
                is_exact: false,
            }));
        }
        true
    }

    /// The columns that the recursion changes, and for each recursive rule a step from their old values to their
    /// new ones.
    fn steps_of(&self, id: RelationId, rules: &[Rule]) -> Option<(Vec<usize>, Vec<Rule>)> {
        let (mut found, mut steps) = (None, Vec::new());
        for rule in rules {
            let mut step = rule.clone();
            let Some(atom) = take_linear_atom(&mut step, |atom| atom.relation.id() == Some(id))? else { continue };
            let is_carried =
                |&column: &usize| carried_columns(&step, &[rule.head[column]], &atom) == Some(vec![column]);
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
            let origin = longer.fresh_terms(width);
            longer.join_hidden(RelationRef::Plan(self.relations.len()), [&origin[..], &longer.head[..width]].concat());
            longer.head[..width].copy_from_slice(&origin);
            steps.push(longer);
        }
        add(&mut self.relations, Relation::of_rules(2 * width, steps))
    }
}

/// Copies each rule that reads a union once for each of its two sides. If the rules read the union itself, it would be
/// in the recursion, and so be derived in full.
fn over_parts(mut pending: Vec<Rule>, unions: &[(RelationRef, [RelationId; 2])]) -> Vec<Rule> {
    let mut rules = Vec::new();
    while let Some(rule) = pending.pop() {
        let parts_at = |at: usize| {
            let relation = rule.body[at].condition.atom()?.relation;
            unions.iter().find(|(union, _)| *union == relation).map(|&(_, parts)| (at, parts))
        };
        let Some((at, parts)) = (0..rule.body.len()).find_map(parts_at) else {
            rules.push(rule);
            continue;
        };
        for part in parts {
            let mut copy = rule.clone();
            copy.body[at].condition.atom_mut().into_iter().for_each(|atom| atom.relation = RelationRef::Plan(part));
            pending.push(copy);
        }
    }
    rules
}
