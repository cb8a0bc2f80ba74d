//! Delta rules: each rule once for each atom that may have changed, starting from that atom's seeds.

use whilom_core::{Comparison, Place, Shift};

use super::{Rewrite, Sign};
use crate::rule::terms_of;
use crate::{Condition, Definition, Expr, Relation, RelationId, Role, Rule, Target, Term, Timing};

/// A body, and a head in which `Any` stands for a column that it says nothing of.
#[derive(Clone)]
pub(super) struct Seed {
    pub rule: Rule,
    /// Whether all that it yields holds in the state that goes with its sign, so that it can stand for the relation.
    /// If not, it only narrows where to look.
    pub holds: bool,
}

impl Seed {
    pub fn of_relation(id: RelationId, arity: usize, place: &Place) -> Self {
        let mut rule = Rule { head: terms_of(&Vec::from_iter(0..arity)), ..Rule::empty(arity, place) };
        rule.join_hidden(Target::Relation(id), rule.head.clone());
        Self { rule, holds: true }
    }

    /// Adds its body to `rule`, under new variables, with its head equal to `terms`.
    pub fn inline(&self, terms: &[Term], rule: &mut Rule) {
        let own = self.rule.renamed(rule.variables);
        rule.variables = own.variables;
        rule.body.extend(own.body);
        for (&term, own) in terms.iter().zip(own.head).filter(|(term, own)| ![**term, *own].contains(&Term::Any)) {
            rule.require_hidden(Condition::Compare(Comparison::Equal, Expr::Term(term), Expr::Term(own)));
        }
    }
}

impl Rewrite<'_> {
    pub(super) fn seed_stratum(&mut self, stratum: &[RelationId], sign: Sign) {
        let (first, relation) = (stratum[0], &self.relations[stratum[0]]);
        if let Definition::Aggregate { input, .. } = relation.definition {
            let (keys, mut seeds) = (relation.arity - 1, self.seeds[input].concat());
            seeds.iter_mut().for_each(|seed| seed.rule.head = [&seed.rule.head[..keys], &[Term::Any]].concat());
            self.seeds[first][sign as usize] = seeds.iter().map(|seed| self.places_of(&seed.rule)).collect();
        } else if !relation.needs.is_empty() {
            let rules = self.delta_rules(first, sign);
            self.seeds[first][sign as usize] = rules.iter().map(|rule| self.places_of(rule)).collect();
        } else if !self.unfold(stratum, sign) {
            self.derive_seeds(stratum, sign);
        }
    }

    /// Gives each relation of the stratum one seed: a relation made of its delta rules.
    fn derive_seeds(&mut self, stratum: &[RelationId], sign: Sign) {
        let rules = stratum.iter().flat_map(|&id| self.relations[id].rules());
        let has_seeds =
            rules.flat_map(|rule| &rule.body).any(|literal| self.seeds_for(&literal.condition, sign).next().is_some());
        let rederives = sign == Sign::Gain && self.can_rederive(stratum);
        if !has_seeds && !rederives {
            return;
        }
        let first = self.relations.len();
        for &id in stratum {
            let arity = self.relations[id].arity;
            let delta = self.add(Relation { is_change: true, ..Relation::new(arity, Definition::Rules(Vec::new())) });
            self.seeds[id][sign as usize] = vec![Seed::of_relation(delta, arity, self.place)];
        }
        for (&id, delta) in stratum.iter().zip(first..) {
            self.relations[delta].definition = Definition::Rules(self.delta_rules(id, sign));
        }
        if rederives {
            self.rederive(stratum, first);
        }
    }

    /// The seeds whose rows may make a condition newly true, or newly false.
    fn seeds_for(&self, condition: &Condition, sign: Sign) -> impl Iterator<Item = &Seed> {
        let id = condition.atom().and_then(|atom| if let Target::Relation(id) = atom.target { Some(id) } else { None });
        let matters = move |&own: &Sign| match condition {
            Condition::Subtract(_) => own != sign,
            // An episode that grows or shrinks has other ends, so one binding goes and another comes.
            Condition::Join(_, Timing::Episode { bridge: None, .. }) => true,
            _ => own == sign,
        };
        id.into_iter()
            .flat_map(move |id| Sign::BOTH.into_iter().filter(matters).flat_map(move |own| self.seeds_of(id, own)))
    }

    fn delta_rules(&mut self, id: RelationId, sign: Sign) -> Vec<Rule> {
        let rules = self.relations[id].rules().to_vec();
        rules.iter().flat_map(|rule| self.deltas_of(rule, sign)).collect()
    }

    pub(super) fn deltas_of(&mut self, original: &Rule, sign: Sign) -> Vec<Rule> {
        let mut rules = Vec::new();
        for (at, literal) in original.body.iter().enumerate() {
            let Some(atom) = literal.condition.atom() else { continue };
            let is_pointwise = !matches!(original.shift, Some(Shift::Within(..)))
                && matches!(literal.condition, Condition::Join(_, Timing::Same) | Condition::Subtract(_));
            for mut seed in Vec::from_iter(self.seeds_for(&literal.condition, sign).cloned()) {
                let mut rule = self.rule_in_state(original, sign);
                if !is_pointwise {
                    seed = self.places_ever(&seed.rule);
                } else if seed.holds && matches!(literal.condition, Condition::Join(..)) {
                    rule.body.remove(at);
                }
                seed.rule
                    .body
                    .iter_mut()
                    .filter(|own| own.place.range.is_empty())
                    .for_each(|own| own.place = literal.place.clone());
                seed.inline(&atom.terms, &mut rule);
                rules.push(rule);
            }
        }
        rules
    }

    /// [`Rewrite::places_of`] for a reader that a change can affect at other instants than its own.
    pub(super) fn places_ever(&mut self, original: &Rule) -> Seed {
        self.places_of(&Rule { shift: Some(Shift::EVER), ..original.clone() })
    }

    /// A seed for where to look: the values, at any instant, of those columns of a rule's head that its plain joins
    /// can find from a change.
    pub(super) fn places_of(&mut self, original: &Rule) -> Seed {
        // The shift keeps a change outside the instants asked for within reach.
        let shift = original.shift.map(|_| Shift::EVER);
        let mut rule = Rule { body: Vec::new(), shift, role: Role::Demand, ..original.clone() };
        let (mut bound, mut pending) = (vec![false; rule.variables], original.body.clone());
        let can_run = |condition: &Condition, bound: &[bool]| match condition {
            Condition::Join(atom, Timing::Same | Timing::Episode { .. }) => {
                let Target::Relation(id) = atom.target else { return false };
                let is_tied = atom.terms.iter().any(|term| term.var().is_some() && term.is_bound(bound));
                self.relations[id].is_change || (is_tied && atom.needs.is_empty())
            }
            Condition::Compare(..) => !condition.can_fail() && condition.is_ready(bound),
            _ => false,
        };
        let is_known = |bound: &[bool]| original.head.iter().all(|term| *term == Term::Any || term.is_bound(bound));
        while let Some(at) = pending.iter().position(|literal| can_run(&literal.condition, &bound))
            && (rule.atoms().next().is_none() || !is_known(&bound))
        {
            let mut literal = pending.remove(at);
            if let Condition::Join(_, timing) = &mut literal.condition {
                *timing = Timing::Same;
            }
            literal.condition.each_var(|var| bound[var] = true);
            rule.body.push(literal);
        }
        let known = Vec::from_iter((0..original.head.len()).filter(|&column| original.head[column].is_bound(&bound)));
        rule.head = crate::rule::pick(&original.head, &known);
        let id = self.add(Relation { is_change: true, ..Relation::new(known.len(), Definition::Rules(vec![rule])) });
        let mut seed = Seed { holds: false, ..Seed::of_relation(id, known.len(), self.place) };
        let term = |column| known.iter().position(|&own| own == column).map_or(Term::Any, Term::Var);
        seed.rule.head = (0..original.head.len()).map(term).collect();
        seed
    }
}
