//! The model's rules for asserts, one fact or many.

use std::collections::{BTreeMap, BTreeSet};

use whilom_core::{ErrorCode, Interval, Time, Validity, Value};

use super::model::{Model, New};
use crate::{Statement, When};

/// A fact's values and interval, and whether it left out the end.
pub type Fact = (Vec<Value>, Interval, bool);

/// How some facts came.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Script { is_unnamed: bool },
    File { distinct: bool },
    Rule,
}

/// What some facts did to live statements, and what is left to make.
#[derive(Default)]
pub struct Effect {
    pub replaced: BTreeSet<u64>,
    pub closed: BTreeSet<u64>,
    pub gained: BTreeMap<u64, Validity>,
    pub new: Vec<New>,
}

fn hull(valid: &Validity) -> Interval {
    valid.intervals()[0].hull(valid.intervals()[valid.intervals().len() - 1])
}

fn union(facts: &[Fact]) -> Validity {
    facts.iter().map(|fact| fact.1).collect()
}

impl Model {
    /// Takes in facts that do not clash, and whose open ends a key has settled. A refusal changes nothing.
    pub fn assert(&mut self, relation: &str, mut facts: Vec<Fact>, origin: Origin) -> Result<Effect, ErrorCode> {
        let (mut next, mut effect, is_keyed) = (self.clone(), Effect::default(), self.keys[relation].is_some());
        facts.sort_by_key(|fact| fact.1);
        let mut groups = Vec::<Vec<Fact>>::new();
        for fact @ (values, span, _) in &facts {
            let joins = |(other, earlier, is_open): &Fact| {
                other == values
                    && match (origin, is_keyed) {
                        (Origin::Rule, _) => true,
                        (_, true) => span.from < earlier.to || (span.from == earlier.to && *is_open),
                        (_, false) => span.from == earlier.from,
                    }
            };
            match groups.iter_mut().find(|group| group.iter().any(joins)) {
                Some(group) => group.push(fact.clone()),
                None => groups.push(vec![fact.clone()]),
            }
        }
        for group in &groups {
            if is_keyed {
                next.keyed(relation, group, origin, &mut effect)
            } else {
                next.unkeyed(relation, group, origin, &mut effect)
            }?;
        }
        for (id, gained) in &effect.gained {
            next.live.entry(*id).and_modify(|s| (s.valid, s.since) = (s.valid.union(gained), self.tx));
        }
        *self = next;
        Ok(effect)
    }

    fn close(&mut self, id: u64, end: Time, effect: &mut Effect) -> Result<(), ErrorCode> {
        self.subtract(Interval::new(end, Time::INF).into(), |_, s| s.id == id).map(|ids| effect.closed.extend(ids))
    }

    fn keyed(&mut self, relation: &str, facts: &[Fact], origin: Origin, effect: &mut Effect) -> Result<(), ErrorCode> {
        let (values, valid) = (&facts[0].0, union(facts));
        let rows = self.rows(relation).into_iter().filter(|(other, _)| self.same_key(relation, other, values));
        let spans = Vec::from_iter(rows.map(|(_, span)| span));
        for (_, open, _) in facts.iter().filter(|fact| fact.2) {
            let end =
                spans.iter().filter(|span| span.from <= open.from && open.from < span.to).map(|span| span.to).max();
            if end.is_some_and(|end| end < open.to && spans.iter().all(|span| span.from != end)) {
                return Err(ErrorCode::Ambiguous);
            }
        }
        for &span in valid.intervals() {
            let when = if origin == (Origin::Script { is_unnamed: true }) { When::UNNAMED } else { span.into() };
            effect.replaced.extend(self.displace(relation, values, when)?);
        }
        let (same, whole) = (Vec::from_iter(self.of(relation).filter(|s| s.values == *values).cloned()), hull(&valid));
        for s in same.iter().filter(|_| whole.to != Time::INF && !facts.iter().any(|f| f.2 && f.1.to == whole.to)) {
            let is_restated = s.valid.intervals().iter().any(|span| facts.iter().any(|f| f.1.from == span.from));
            let last = s.valid.intervals()[s.valid.intervals().len() - 1];
            if s.added < self.tx && is_restated && last.to == Time::INF && last.from < whole.to {
                self.close(s.id, whole.to, effect)?;
            }
        }
        let rest = same.iter().fold(valid, |rest, s| rest.subtract(&s.valid));
        match same.iter().find(|s| s.valid.intervals().iter().any(|own| own.from <= whole.from && whole.from < own.to))
        {
            Some(_) if rest.is_empty() => {}
            Some(holder) => {
                _ = effect.gained.entry(holder.id).and_modify(|all| *all = all.union(&rest)).or_insert(rest)
            }
            None => effect.new.push((values.clone(), rest, 0)),
        }
        Ok(())
    }

    fn unkeyed(
        &mut self,
        relation: &str,
        facts: &[Fact],
        origin: Origin,
        effect: &mut Effect,
    ) -> Result<(), ErrorCode> {
        let (values, tx) = (&facts[0].0, self.tx);
        let is_alike = |s: &&Statement| s.values == *values && hull(&s.valid).from == facts[0].1.from;
        let mut alike = Vec::from_iter(self.of(relation).filter(is_alike).cloned());
        alike.sort_by_key(|s| (s.valid.clone(), s.copy));
        let mut said =
            if origin == Origin::Rule { vec![union(facts)] } else { facts.iter().map(|f| f.1.into()).collect() };
        if origin == (Origin::File { distinct: true }) {
            said.dedup();
        }
        let numbers = |all: &[Statement], pick: &dyn Fn(&Validity) -> bool| {
            Vec::from_iter(BTreeSet::from_iter(all.iter().filter(|s| pick(&s.valid)).map(|s| s.copy)))
        };
        let is_endless = |valid: &Validity| hull(valid).to == Time::INF;
        let (open, endless) = (numbers(&alike, &is_endless), said.iter().filter(|valid| is_endless(valid)).count());
        let is_contradicted = |s: &Statement| s.added < tx && said.iter().all(|own| hull(own).to != hull(&s.valid).to);
        if open.len() < endless && facts.iter().all(|f| f.2 || f.1.to != Time::INF) && alike.iter().any(is_contradicted)
        {
            return Err(ErrorCode::Ambiguous);
        }
        // Each saying is the first, second… of its validity, and is unmet if fewer copies than that are live.
        let unmet = |alike: &[Statement]| {
            let rank = |at: usize| said[..at].iter().filter(|other| **other == said[at]).count();
            let is_unmet = |&at: &usize| rank(at) >= numbers(alike, &|valid| *valid == said[at]).len();
            Vec::from_iter((0..said.len()).filter(is_unmet).map(|at| said[at].clone()))
        };
        let mut ends = Vec::from_iter(unmet(&alike).into_iter().filter(|valid| !is_endless(valid)));
        let latest = said.iter().rfind(|valid| !is_endless(valid));
        let is_lone = !matches!(origin, Origin::File { .. });
        let beside = Vec::from_iter(alike.iter().filter(|s| is_lone && Some(&s.valid) == latest).map(|s| s.since));
        for s in
            alike.iter_mut().filter(|s| is_endless(&s.valid) && open.iter().skip(endless).any(|copy| *copy == s.copy))
        {
            let Some(news) = ends.last().or(latest).cloned() else { break };
            let after = Interval::new(hull(&news).to, Time::INF);
            if s.added < tx && !beside.contains(&s.since) && s.valid.subtract(&news) == after.into() {
                self.close(s.id, after.from, effect)?;
                effect.gained.extend(Some((s.id, news.subtract(&s.valid))).filter(|(_, gained)| !gained.is_empty()));
                s.valid = news;
                ends.pop();
            }
        }
        for valid in unmet(&alike) {
            let mut taken = numbers(&alike, &|own| *own == valid);
            taken.extend(effect.new.iter().filter(|new| new.0 == *values && new.1 == valid).map(|new| new.2));
            effect.new.extend((0..).find(|copy| !taken.contains(copy)).map(|copy| (values.clone(), valid, copy)));
        }
        Ok(())
    }
}
