//! Sets a part of a rule apart as a relation of its own, so that a comparison with it reads a single atom.
//!
//! In `t(T), start(I, A), end(I, B), A <= T, T < B`, neither `start` nor `end` can be searched for both ends. Their
//! join can.

use whilom_core::Comparison;

use super::{Rewrite, conditions, free_join, has_variable, is_alias, is_comparison, is_link, variables};
use crate::relation::{Definition, Relation, Trace, recursive_input};
use crate::rule::{Atom, Condition, Literal, RelationId, RelationRef, Role, Rule, Timing, Var, terms_of};

/// Some literals of a rule that can run without the others.
struct Part {
    /// For each literal, whether it is one of them.
    has: Vec<bool>,
    /// For each variable, whether they bind it.
    binds: Vec<bool>,
}

impl Part {
    /// The join `seed`, and all the `open` literals that it leads to through variables other than the `separators`.
    fn from(rule: &Rule, seed: usize, open: &[bool], separators: &[Var]) -> Self {
        let mut part = Self { has: vec![false; rule.body.len()], binds: vec![false; rule.variables] };
        let mut next = Some(seed);
        while let Some(at) = next {
            part.has[at] = true;
            rule.body[at].condition.bind(&mut part.binds);
            next = (0..rule.body.len()).find(|&at| {
                let (condition, mut is_reached) = (&rule.body[at].condition, false);
                condition.each_var(|var| is_reached |= part.binds[var] && !separators.contains(&var));
                // A range is better searched than listed.
                let lists = matches!(condition, Condition::Between(.., var) if !part.binds[*var]);
                open[at] && !part.has[at] && is_reached && !lists && condition.is_ready(&part.binds)
            });
        }
        part
    }

    fn inside<'r>(&self, rule: &'r Rule) -> impl Iterator<Item = &'r Condition> {
        conditions(rule).zip(&self.has).filter(|(_, has)| **has).map(|(condition, _)| condition)
    }

    fn outside<'r>(&self, rule: &'r Rule) -> impl Iterator<Item = &'r Condition> {
        conditions(rule).zip(&self.has).filter(|(_, has)| !**has).map(|(condition, _)| condition)
    }

    fn own_variables(&self, condition: &Condition) -> Vec<Var> {
        variables(condition).into_iter().filter(|&var| self.binds[var]).collect()
    }

    fn has_all_joins(&self, rule: &Rule) -> bool {
        !self.outside(rule).any(|condition| matches!(condition, Condition::Join(..)))
    }

    /// Whether it is more than an atom.
    fn is_compound(&self, rule: &Rule) -> bool {
        self.inside(rule).filter(|condition| !is_alias(condition)).count() > 1
    }

    /// Whether the rest of the rule picks few of its rows, by variables that no one of its atoms has.
    fn is_searched_whole(&self, rule: &Rule) -> bool {
        let picks = |condition: &&Condition| {
            let compares = is_link(condition) && !is_comparison(condition, Comparison::NotEqual);
            (compares || condition.plain_join().is_some()) && !self.own_variables(condition).is_empty()
        };
        let links = Vec::from_iter(self.outside(rule).filter(picks));
        let is_one_sided = |link: &Condition| matches!(link, Condition::Compare(how, ..) if *how != Comparison::Equal);
        let vars = Vec::from_iter(links.iter().flat_map(|link| self.own_variables(link)));
        let has_all = |atom: &Atom| vars.iter().all(|&var| has_variable(atom, var));
        !matches!(links[..], [only] if is_one_sided(only))
            && self.inside(rule).filter_map(Condition::atom).count() > 1
            && !self.inside(rule).filter_map(free_join).any(has_all)
    }

    /// Whether the rest of the rule only asks if it has some row that passes comparisons.
    fn is_only_tested(&self, rule: &Rule, head: &[Var]) -> bool {
        let is_joined = |&var: &Var| self.outside(rule).filter_map(free_join).any(|atom| has_variable(atom, var));
        let is_local = |var: &Var| !head.contains(var);
        let mut readers = self.outside(rule).filter(|own| self.own_variables(own).iter().any(is_local)).peekable();
        readers.peek().is_some() && readers.all(is_link) && head.iter().filter(|&&var| self.binds[var]).all(is_joined)
    }

    /// Whether the rest of a formula only compares it with the values from outside, and gives it no key.
    fn is_only_compared(&self, rule: &Rule) -> bool {
        let gives_key = |condition: &Condition| match condition {
            Condition::Compare(Comparison::Equal, left, right) => [left, right]
                .iter()
                .any(|side| side.term().and_then(|term| term.var()).is_some_and(|var| self.binds[var])),
            _ => false,
        };
        self.outside(rule).any(is_link) && !self.outside(rule).any(|own| own.atom().is_some() || gives_key(own))
    }
}

/// Whether all the rule's joins follow from one of them, with no cross product.
pub(super) fn is_connected(rule: &Rule) -> bool {
    let open = vec![true; rule.body.len()];
    seeds(rule).any(|seed| Part::from(rule, seed, &open, &[]).has_all_joins(rule))
}

/// The positions of the joins that can run first.
fn seeds(rule: &Rule) -> impl Iterator<Item = usize> {
    (0..rule.body.len()).filter(|&at| free_join(&rule.body[at].condition).is_some())
}

/// An episode's ends must stay in the rule that compares them.
fn can_split(rule: &Rule) -> bool {
    let is_episode = |condition: &Condition| matches!(condition, Condition::Join(_, Timing::Episode { .. }));
    rule.role == Role::Conclude && conditions(rule).any(is_link) && !conditions(rule).any(is_episode)
}

impl Rewrite {
    /// Sets parts of a relation's rules apart. A part is joined before any comparison narrows it, which can cost more
    /// than it saves. So the result becomes a [`Relation::bulk`] wherever the engine can try both forms.
    pub(super) fn set_apart(&mut self, id: RelationId) {
        let apart = self.without_cross_products(id);
        if self.plan.relations[id].trace != Trace::Off || self.is_recursive(id) {
            return self.define(id, apart);
        }
        let written = apart.as_ref().map(|_| self.plan.relations[id].rules().to_vec());
        self.define(id, apart.clone());
        let bulk = self.with_searched_parts(id).or(apart);
        self.define(id, written);
        if let Some(rules) = bulk {
            let definition = Definition::Rules(rules);
            let bulk = self.add(Relation { name: None, definition, ..self.plan.relations[id].clone() });
            self.edit()[id].bulk = Some(bulk);
        }
    }

    /// A relation's rules with the parts set apart that would otherwise meet in a cross product, if there are any.
    fn without_cross_products(&mut self, id: RelationId) -> Option<Vec<Rule>> {
        let is_wanted = |rule: &Rule| rule.atoms().count() > 2 && can_split(rule);
        self.map_rules(id, is_wanted, |rewrite, rule| {
            let is_recursive =
                |own: &Condition| own.atom().and_then(|atom| recursive_input(&rewrite.plan.relations, id, atom));
            let mut open = Vec::from_iter(conditions(rule).map(|condition| is_recursive(condition).is_none()));
            let close =
                |open: &mut [bool], part: &Part| open.iter_mut().zip(&part.has).for_each(|(open, has)| *open &= !has);
            if open.contains(&false) {
                // A round has to start from a recursive atom.
                let all = vec![true; open.len()];
                let mut starts = (0..open.len()).filter(|&at| !open[at]).map(|at| Part::from(rule, at, &all, &[]));
                let start = starts.find(|part| !part.has_all_joins(rule))?;
                close(&mut open, &start);
            } else if is_connected(rule) {
                return None;
            }
            let mut parts = Vec::new();
            for seed in seeds(rule) {
                if open[seed] {
                    let part = Part::from(rule, seed, &open, &[]);
                    close(&mut open, &part);
                    parts.extend(Some(part).filter(|part| part.is_searched_whole(rule)));
                }
            }
            rewrite.with_relations_for(rule, &parts)
        })
    }

    /// The same for a part that can be derived once and searched often.
    fn with_searched_parts(&mut self, id: RelationId) -> Option<Vec<Rule>> {
        let has_needs = !self.plan.relations[id].needs.is_empty();
        let is_wanted = |rule: &Rule| {
            let is_local = |own: &Condition| {
                variables(own).iter().any(|&var| rule.head.iter().all(|term| term.var() != Some(var)))
            };
            rule.body.len() > 2
                && can_split(rule)
                && (has_needs || conditions(rule).any(|own| is_link(own) && is_local(own)))
        };
        self.map_rules(id, is_wanted, |rewrite, rule| {
            let head = Vec::from_iter(rule.head.iter().filter_map(|term| term.var()).filter(|_| !has_needs));
            let open = vec![true; rule.body.len()];
            let part = seeds(rule).map(|seed| Part::from(rule, seed, &open, &head)).find(|part| {
                part.is_compound(rule)
                    && if has_needs { part.is_only_compared(rule) } else { part.is_only_tested(rule, &head) }
            })?;
            rewrite.with_relations_for(rule, &[part])
        })
    }

    /// The rule with a join on a new relation in place of each part. A rule that reads a change starts from that, and
    /// stays as it is.
    fn with_relations_for(&mut self, rule: &Rule, parts: &[Part]) -> Option<Vec<Rule>> {
        let is_change = |atom: &Atom| atom.relation.id().is_some_and(|id| self.plan.relations[id].is_change);
        if parts.is_empty() || rule.atoms().any(is_change) {
            return None;
        }
        let literals = |is_kept: &dyn Fn(usize) -> bool| -> Vec<Literal> {
            (0..rule.body.len()).filter(|&at| is_kept(at)).map(|at| rule.body[at].clone()).collect()
        };
        let mut outer = Rule { body: literals(&|at| !parts.iter().any(|part| part.has[at])), ..rule.clone() };
        for part in parts {
            let mut is_used = vec![false; rule.variables];
            part.outside(rule).for_each(|condition| condition.bind(&mut is_used));
            rule.head.iter().filter_map(|term| term.var()).for_each(|var| is_used[var] = true);
            let head = terms_of(&Vec::from_iter((0..rule.variables).filter(|&var| part.binds[var] && is_used[var])));
            let inner = Rule { head: head.clone(), body: literals(&|at| part.has[at]), shift: None, ..rule.clone() };
            let relation = Relation::of_rules(head.len(), vec![inner]).auxiliary(Vec::new());
            let id = self.add_alone(relation);
            outer.join_hidden(RelationRef::Plan(id), head);
        }
        Some(vec![outer])
    }
}
