//! Reloads and transaction time, by their definitions: how often each tuple of one relation holds at each instant.

use std::collections::{BTreeMap, BTreeSet};

use super::value::{INF, NEG_INF};

/// Rows name only the instants between these two, which stand for all before and all after.
pub const FIRST: i64 = 0;
pub const LAST: i64 = 7;

/// A key, and a value that may be null.
pub type Pair = (i64, Option<i64>);

/// How often each tuple holds at each instant. No count is 0.
pub type Counts = BTreeMap<(Pair, i64), usize>;

/// The error code of a write that must be refused.
pub type Refusal = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub tuple: Pair,
    /// [`NEG_INF`] if it is left out.
    pub from: i64,
    /// `None` if it is left out.
    pub to: Option<i64>,
    /// Its system time, which only a replay reads. An open end is [`INF`].
    pub believed: (i64, i64),
}

#[derive(Clone, Debug)]
pub enum Write {
    Snapshot(i64, Vec<Row>),
    Replace(Vec<Row>),
    Merge(Vec<Row>),
    /// Only into an empty relation.
    Replay(Vec<Row>),
    Retract {
        key: i64,
        from: i64,
        to: i64,
    },
}

#[derive(Clone, Debug)]
pub struct Store {
    pub keyed: bool,
    /// A constraint allows no more statements than this at one instant.
    pub capacity: usize,
    /// The instant of each transaction, and the relation after it.
    pub log: Vec<(i64, Counts)>,
}

impl Store {
    pub fn latest(&self) -> &(i64, Counts) {
        self.log.last().expect("the first transaction declares the relation")
    }

    /// The store after a write, or every reason to refuse it.
    pub fn write(&self, write: &Write, distinct: bool, tx_time: Option<i64>, clock: i64) -> Result<Self, Vec<Refusal>> {
        let states = match write {
            Write::Replay(rows) => self.replay(rows, distinct, clock),
            _ => vec![(tx_time.unwrap_or(clock), self.reload(write, distinct))],
        };
        let (mut after, mut refusals) = (self.clone(), Vec::new());
        for (time, counts) in states {
            refusals.extend((time < self.latest().0 || time > clock).then_some("input"));
            let total = |counts: &Counts, at| counts.iter().filter(|own| own.0.1 == at).map(|own| own.1).sum::<usize>();
            match counts {
                Ok(counts) if (FIRST..=LAST).any(|at| total(&counts, at) > self.capacity) => {
                    refusals.push("constraint")
                }
                Ok(counts) => after.log.push((time, counts)),
                Err(refusal) => refusals.push(refusal),
            }
        }
        if refusals.is_empty() { Ok(after) } else { Err(refusals) }
    }

    fn replay(&self, rows: &[Row], distinct: bool, clock: i64) -> Vec<(i64, Result<Counts, Refusal>)> {
        let periods = rows.iter().map(|row| row.believed).filter(|(from, to)| from < to);
        let mut instants: BTreeSet<_> = periods.flat_map(|(from, to)| [from, to]).filter(|time| *time != INF).collect();
        if instants.is_empty() {
            instants.insert(clock);
        }
        let state = |time: i64| {
            let believed = rows.iter().filter(|row| (row.believed.0..row.believed.1).contains(&time));
            (time, self.timeline(&Vec::from_iter(believed.copied()), distinct))
        };
        instants.into_iter().map(state).collect()
    }

    fn reload(&self, write: &Write, distinct: bool) -> Result<Counts, Refusal> {
        let old = &self.latest().1;
        let without = |goes: &dyn Fn(i64, i64) -> bool| {
            Counts::from_iter(old.clone().into_iter().filter(|(((key, _), at), _)| !goes(*key, *at)))
        };
        let (mut kept, new) = match write {
            Write::Retract { key, from, to } => {
                (without(&|own, at| own == *key && (*from..*to).contains(&at)), Counts::new())
            }
            Write::Replace(rows) | Write::Replay(rows) => (Counts::new(), self.timeline(rows, distinct)?),
            Write::Merge(_) if !self.keyed => return Err("input"),
            Write::Merge(rows) => {
                (without(&|key, _| rows.iter().any(|row| row.tuple.0 == key)), self.timeline(rows, distinct)?)
            }
            Write::Snapshot(time, rows) => {
                let dated = Vec::from_iter(rows.iter().map(|row| Row { from: *time, to: Some(INF), ..*row }));
                let new = self.timeline(&dated, distinct)?;
                let changes = |tuple: Pair| (*time..LAST).any(|at| old.get(&(tuple, at)) != old.get(&(tuple, at + 1)));
                if old.keys().any(|(tuple, _)| changes(*tuple)) {
                    return Err("ambiguous");
                }
                (without(&|_, at| at >= *time), new)
            }
        };
        kept.extend(new);
        Ok(kept)
    }

    /// What some rows say by themselves.
    fn timeline(&self, rows: &[Row], distinct: bool) -> Result<Counts, Refusal> {
        let end = |row: &Row| {
            let later = rows.iter().filter(|other| self.keyed && other.tuple.0 == row.tuple.0 && other.from > row.from);
            row.to.unwrap_or_else(|| later.map(|other| other.from).min().unwrap_or(INF))
        };
        let mut counts = Counts::new();
        for row in rows {
            let equal = rows.iter().filter(|own| (own.tuple, own.from, end(own)) == (row.tuple, row.from, end(row)));
            let copies = if self.keyed || distinct { 1 } else { equal.count() };
            for at in (FIRST..=LAST).filter(|at| (row.from..end(row)).contains(at)) {
                let count = counts.entry((row.tuple, at)).or_default();
                *count = copies.max(*count);
            }
        }
        let clashes = |((key, value), at): &(Pair, i64)| {
            counts.keys().any(|(other, when)| (other.0, when) == (*key, at) && other.1 != *value)
        };
        if self.keyed && counts.keys().any(clashes) { Err("conflict") } else { Ok(counts) }
    }
}

impl Row {
    /// A row with no time of either kind.
    pub fn bare(tuple: Pair) -> Self {
        Self { tuple, from: NEG_INF, to: None, believed: (0, INF) }
    }
}
