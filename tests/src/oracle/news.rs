//! What asserted facts do to the statements that share their key: close them, extend them, replace them or add to them.

use std::collections::BTreeSet;

use super::forms::Forms;
use super::instants::Instants;
use super::store::Statement;
use super::value::{INF, Tuple};

/// A tuple and one interval that a write gives it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    pub from: i64,
    pub to: i64,
    /// Whether the write left out the end.
    pub is_open: bool,
    pub tuple: Tuple,
}

/// How some facts came.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Script { timeless: bool },
    Load { distinct: bool },
    Rule,
}

/// The facts must be refused as `ambiguous`.
pub struct Ambiguous;

/// One write's dealings with the statements of one key. Without a key, the tuple is the key.
pub struct News<'a> {
    /// Those that are live.
    pub statements: Vec<&'a mut Statement>,
    pub tx: u64,
    pub origin: Origin,
    pub forms: &'a mut Forms,
    /// The tuple, validity and copy number of each statement to make.
    pub new: Vec<(Tuple, Instants, u32)>,
}

fn union<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> Instants {
    facts.into_iter().fold(Instants::NEVER, |all, fact| all.or(&Instants::between(fact.from, fact.to)))
}

fn start(valid: &Instants) -> i64 {
    valid.intervals().first().map_or(INF, |span| span.0)
}

fn end(valid: &Instants) -> i64 {
    valid.intervals().last().map_or(i64::MIN, |span| span.1)
}

fn has(valid: &Instants, instant: i64) -> bool {
    valid.intervals().iter().any(|&(from, to)| from <= instant && instant < to)
}

/// Puts each fact with the first group that has one which it `joins`.
fn grouped(facts: &[Fact], joins: impl Fn(&Fact, &Fact) -> bool) -> Vec<Vec<Fact>> {
    let mut groups = Vec::<Vec<Fact>>::new();
    for fact in facts {
        match groups.iter_mut().find(|group| group.iter().any(|old| old.tuple == fact.tuple && joins(old, fact))) {
            Some(group) => group.push(fact.clone()),
            None => groups.push(vec![fact.clone()]),
        }
    }
    groups
}

impl News<'_> {
    fn note(&mut self, event: &str) {
        let origin = match self.origin {
            Origin::Script { .. } => "fact",
            Origin::Load { .. } => "row",
            Origin::Rule => "derived row",
        };
        self.forms.insert(format!("{origin} {event}"));
    }

    fn set(&mut self, at: usize, valid: Instants) {
        if self.statements[at].valid != valid {
            (self.statements[at].valid, self.statements[at].since) = (valid, self.tx);
        }
    }

    /// The facts are sorted, do not clash, and end at their key's next start if they are open.
    pub fn keyed(&mut self, facts: &[Fact]) -> Result<(), Ambiguous> {
        let (is_derived, mut gains) = (self.origin == Origin::Rule, Vec::new());
        for group in grouped(facts, |old, new| is_derived || new.from < old.to || (new.from == old.to && old.is_open)) {
            let (tuple, valid) = (&group[0].tuple, union(&group));
            let spans = Vec::from_iter(self.statements.iter().flat_map(|each| each.valid.intervals()));
            for fact in group.iter().filter(|fact| fact.is_open) {
                let known = spans.iter().filter(|span| span.0 <= fact.from && fact.from < span.1).map(|span| span.1);
                if known.max().is_some_and(|end| end < fact.to && spans.iter().all(|span| span.0 != end)) {
                    self.note("would revive its key");
                    return Err(Ambiguous);
                }
            }
            let has_end = end(&valid) != INF && !group.iter().any(|fact| fact.is_open && fact.to == end(&valid));
            let (mut rest, mut holders) = (valid.clone(), Vec::new());
            for at in 0..self.statements.len() {
                let old = self.statements[at].clone();
                let spans = old.valid.intervals();
                if old.tuple == *tuple {
                    let is_restated = spans.iter().any(|span| group.iter().any(|fact| fact.from == span.0));
                    let runs_on = spans.last().is_some_and(|last| last.1 == INF && last.0 < end(&valid));
                    if has_end && is_restated && runs_on && old.added < self.tx {
                        self.set(at, old.valid.without(&Instants::between(end(&valid), INF)));
                        self.note("closes a keyed statement");
                    }
                    rest = rest.without(&old.valid);
                    holders.extend(has(&old.valid, start(&valid)).then_some(at));
                } else if !old.valid.and(&valid).is_empty() {
                    if self.origin == (Origin::Script { timeless: true }) && !old.valid.is_always() {
                        return Err(Ambiguous);
                    }
                    self.set(at, old.valid.without(&valid));
                    self.forms.insert("keyed assert replaces".into());
                }
            }
            match holders.into_iter().min_by_key(|&at| self.statements[at].id) {
                Some(at) => gains.push((at, rest)),
                None => self.new.push((tuple.clone(), rest, 0)),
            }
        }
        for (at, gained) in gains {
            self.note(if gained.is_empty() { "holds already" } else { "extends a statement" });
            self.set(at, self.statements[at].valid.or(&gained));
        }
        Ok(())
    }

    /// The facts are sorted, and have one tuple.
    pub fn unkeyed(&mut self, facts: &[Fact]) -> Result<(), Ambiguous> {
        let is_derived = self.origin == Origin::Rule;
        for group in grouped(facts, |old, new| is_derived || old.from == new.from) {
            let mut said =
                if is_derived { vec![union(&group)] } else { group.iter().map(|fact| union([fact])).collect() };
            if self.origin == (Origin::Load { distinct: true }) {
                said.dedup();
            }
            let is_alike = |&at: &usize| start(&self.statements[at].valid) == group[0].from;
            let mut alike = Vec::from_iter((0..self.statements.len()).filter(is_alike));
            alike.sort_by_key(|&at| (self.statements[at].valid.intervals(), self.statements[at].copy));
            let open = self.numbers(|valid| start(valid) == group[0].from && end(valid) == INF);
            let endless = said.iter().filter(|valid| end(valid) == INF).count();
            let ends_otherwise = |&at: &usize| {
                self.statements[at].added < self.tx
                    && said.iter().all(|own| end(own) != end(&self.statements[at].valid))
            };
            let is_open = group.iter().all(|fact| fact.is_open || fact.to != INF);
            if open.len() < endless && is_open && alike.iter().any(ends_otherwise) {
                self.note("would revive its tuple");
                return Err(Ambiguous);
            }
            let ended = BTreeSet::from_iter(open.into_iter().skip(endless));
            alike.retain(|&at| end(&self.statements[at].valid) == INF && ended.contains(&self.statements[at].copy));
            self.close(&alike, &said);
            for valid in self.unmet(&said) {
                let mut taken = self.numbers(|own| *own == valid);
                taken.extend(self.new.iter().filter(|new| new.1 == valid).map(|new| new.2));
                let copy = (0..).find(|copy| !taken.contains(copy)).unwrap_or_default();
                if copy > 0 {
                    self.note("is a copy");
                }
                self.new.push((group[0].tuple.clone(), valid, copy));
            }
        }
        Ok(())
    }

    /// Gives statements with no end the ends that are `said`.
    fn close(&mut self, endless: &[usize], said: &[Instants]) {
        let Some(latest) = said.iter().rfind(|valid| end(valid) != INF) else { return };
        let mut unmet = Vec::from_iter(self.unmet(said).into_iter().filter(|valid| end(valid) != INF));
        let is_retry = |each: &&&mut Statement| !matches!(self.origin, Origin::Load { .. }) && each.valid == *latest;
        let together = Vec::from_iter(self.statements.iter().filter(is_retry).map(|each| each.since));
        for &at in endless {
            let (old, news) = (&self.statements[at], unmet.last().unwrap_or(latest).clone());
            let only_goes_on = old.valid.without(&news) == Instants::between(end(&news), INF);
            if old.added < self.tx && !together.contains(&old.since) && only_goes_on {
                self.set(at, news);
                self.note("closes a statement");
                unmet.pop();
            }
        }
    }

    fn numbers(&self, is_chosen: impl Fn(&Instants) -> bool) -> BTreeSet<u32> {
        self.statements.iter().filter(|each| is_chosen(&each.valid)).map(|each| each.copy).collect()
    }

    /// What is `said` more often than there are copies of it.
    fn unmet(&self, said: &[Instants]) -> Vec<Instants> {
        let is_unmet = |&(at, valid): &(usize, &Instants)| {
            said[..at].iter().filter(|other| *other == valid).count() >= self.numbers(|own| own == valid).len()
        };
        said.iter().enumerate().filter(is_unmet).map(|(_, valid)| valid.clone()).collect()
    }
}
