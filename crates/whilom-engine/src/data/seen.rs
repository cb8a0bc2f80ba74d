//! What has been derived so far, to answer "is it new?".

use std::sync::Arc;

use whilom_core::{Charge, Code, Guard, Interval, Result, Rows};

use super::by_key::SetsByKey;
use super::code_set::Set;
use super::gains::Gains;
use super::packed::Packed;
use super::timed_set::Target;
use super::tuples::{Chunk, Tuples};
use super::{BATCH, Columns, gather};

/// Tuples in shards, so that each thread of a large round can own one and take no lock.
pub(crate) struct Seen<'a> {
    pub rules: Admission,
    pub shards: Vec<Shard<'a>>,
}

/// How a [`Seen`] files and admits tuples.
#[derive(Clone, Copy)]
pub(crate) struct Admission {
    pub arity: usize,
    pub timed: bool,
    /// The column that tuples keep in sets. A join that ends in it adds a set at a time.
    pub set_column: Option<usize>,
    /// Whether to report a tuple's maximal interval where it has gained, and not just the gain.
    pub whole: bool,
    /// The round of the recursion, from 1; 0 before it starts.
    pub round: u32,
    /// In how many rounds a tuple may grow, where the recursion moves in time.
    pub max_growth: Option<u32>,
}

pub(crate) struct Shard<'a> {
    sets: SetsByKey,
    timed: Gains,
    charge: Charge<'a>,
}

/// Which of `shards` owns a code.
#[inline]
pub(crate) fn shard_of(code: Code, shards: usize) -> usize {
    ((u64::from(code.wrapping_mul(0x9e37_79b9)) * shards as u64) >> 32) as usize
}

impl<'a> Seen<'a> {
    pub fn new(rules: Admission, guard: &'a Guard) -> Self {
        Self { rules, shards: vec![Shard::new(guard)] }
    }

    /// Deals what it holds among `count` shards, unless it has done so. Small recursions never pay for that.
    pub fn split(&mut self, count: usize, guard: &'a Guard) -> Result<()> {
        if self.shards.len() < count {
            let shards = (0..count).map(|_| Shard::new(guard)).collect();
            let old = std::mem::replace(self, Self { rules: Admission { round: 0, ..self.rules }, shards });
            let rules = old.rules;
            self.admit_all(&old.into_tuples().unpacked())?;
            self.rules = rules;
        }
        Ok(())
    }

    /// Admits rows, and returns those that are new.
    pub fn admit_all(&mut self, chunks: &[Arc<Rows>]) -> Result<Vec<Rows>> {
        let (rules, mut fresh) = (self.rules, Rows::new(self.rules.arity, false));
        for rows in chunks {
            for range in (0..rows.len).step_by(BATCH).map(|start| start..rows.len.min(start + BATCH)) {
                let tuple: Columns = rows.columns.iter().map(|column| &column[range.clone()]).collect();
                let spans = rows.spans.as_ref().map(|spans| &spans[range.clone()]);
                rules.admit(&mut self.shards, &tuple, spans, range.len(), &mut fresh)?;
            }
        }
        if rules.timed {
            self.shards.iter_mut().map(|shard| shard.take_gains(&rules)).collect()
        } else {
            Ok(vec![fresh])
        }
    }

    /// All that it holds.
    pub fn into_tuples(self) -> Tuples {
        let mut all = Tuples::default();
        for Shard { sets: by_key, timed, .. } in self.shards {
            match self.rules.set_column {
                set_column if timed.held.len() > 0 => {
                    *all.distinct.get_or_insert(0) += timed.held.len();
                    all.push(Chunk::Flat(timed.held.into_rows(set_column)));
                }
                _ if by_key.sets.iter().all(|set| set.view().len() == 0) => {}
                Some(set_column) => all.push_sets(Packed::of_sets(by_key, set_column)),
                None => all.push(Chunk::Flat(Rows::unit())),
            }
        }
        all
    }
}

impl Admission {
    pub fn timeless(arity: usize, set_column: Option<usize>) -> Self {
        Self { arity, timed: false, set_column, whole: false, round: 0, max_growth: None }
    }

    /// The column that decides a tuple's shard.
    pub fn shard_column(&self) -> Option<usize> {
        (0..self.arity).find(|&column| Some(column) != self.set_column).or(self.set_column.filter(|_| self.timed))
    }

    /// Appends to `fresh` whatever is new in timeless rows; what is new in timed ones waits for
    /// [`Shard::take_gains`]. `shards` is all of them, or the one that owns these rows.
    pub fn admit(
        &self,
        shards: &mut [Shard],
        tuple: &[&[Code]],
        spans: Option<&[Interval]>,
        len: usize,
        fresh: &mut Rows,
    ) -> Result<()> {
        let [shard] = shards else {
            return self.deal(shards, tuple, |shard, tuple, rows| {
                let spans = spans.map(|spans| Vec::from_iter(gather(spans, rows)));
                self.admit(shard, tuple, spans.as_deref(), rows.len(), fresh)
            });
        };
        let zeros = vec![0; if self.set_column.is_none() { len } else { 0 }];
        let (keys, codes) = (self.keys(tuple), self.set_column.map_or(&zeros[..], |column| tuple[column]));
        if self.timed {
            for (row, (group, &code)) in shard.timed.held.groups(&keys, len).into_iter().zip(codes).enumerate() {
                shard.timed.target(group).offer(code, spans.map_or(Interval::ALWAYS, |spans| spans[row]));
            }
            shard.timed.admit_offered(self);
            return shard.settle();
        }
        let new_rows = admit_timeless(&mut shard.sets, &keys, codes);
        fresh.columns.iter_mut().zip(tuple).for_each(|(own, column)| own.extend(gather(column, &new_rows)));
        fresh.len += new_rows.len();
        shard.settle()
    }

    /// As [`Admission::admit`], for timeless rows that each bring a whole set for the set column.
    /// `spent` hears of the work done, with the rows so far.
    pub fn admit_sets(
        &self,
        shards: &mut [Shard],
        tuple: &[&[Code]],
        sets: &[Set],
        fresh: &mut Rows,
        spent: &mut dyn FnMut(usize, &mut Rows) -> Result<()>,
    ) -> Result<()> {
        let ([shard], Some(set_column)) = (&mut *shards, self.set_column) else {
            return self.deal(shards, tuple, |shard, tuple, rows| {
                self.admit_sets(shard, tuple, &Vec::from_iter(gather(sets, rows)), fresh, spent)
            });
        };
        let (mut parents, mut work) = (Vec::new(), 0);
        for (row, (group, &set)) in
            shard.sets.set_groups(&self.keys(tuple), sets.len()).into_iter().zip(sets).enumerate()
        {
            let codes = &mut fresh.columns[set_column];
            shard.sets.sets[group as usize].absorb(set, codes, &mut shard.sets.set_bytes);
            parents.resize(codes.len() - fresh.len, row as u32);
            work += set.len();
            if work > 1 << 18 || parents.len() > BATCH || row + 1 == sets.len() {
                let keys = fresh.columns.iter_mut().zip(tuple).enumerate().filter(|&(column, _)| column != set_column);
                keys.for_each(|(_, (own, column))| own.extend(gather(column, &parents)));
                fresh.len += parents.drain(..).len();
                shard.settle()?;
                spent(std::mem::take(&mut work), fresh)?;
            }
        }
        Ok(())
    }

    /// As [`Admission::admit`], for timed rows that each bring many codes for the set column. `supply` hands the codes
    /// of one row to its target.
    pub fn admit_timed_sets(
        &self,
        shards: &mut [Shard],
        tuple: &[&[Code]],
        rows: &[u32],
        supply: &mut dyn FnMut(usize, &mut Target) -> Result<()>,
    ) -> Result<()> {
        let [shard] = shards else {
            return self.deal(shards, tuple, |shard, tuple, own| {
                self.admit_timed_sets(shard, tuple, &Vec::from_iter(gather(rows, own)), supply)
            });
        };
        for (group, &row) in shard.timed.held.groups(&self.keys(tuple), rows.len()).into_iter().zip(rows) {
            supply(row as usize, &mut shard.timed.target(group))?;
            if shard.timed.has_many_offers() {
                shard.timed.admit_offered(self);
                shard.settle()?;
            }
        }
        shard.timed.admit_offered(self);
        shard.settle()
    }

    /// Calls `admit` with each shard that owns some of the rows, their columns, and which rows they are.
    fn deal(
        &self,
        shards: &mut [Shard],
        tuple: &[&[Code]],
        mut admit: impl FnMut(&mut [Shard], &[&[Code]], &[u32]) -> Result<()>,
    ) -> Result<()> {
        let mut hands = vec![Vec::new(); shards.len()];
        let keys = self.shard_column().map_or(&[][..], |column| tuple[column]);
        keys.iter().zip(0..).for_each(|(&code, row)| hands[shard_of(code, shards.len())].push(row));
        for (shard, rows) in shards.chunks_mut(1).zip(hands).filter(|(_, rows)| !rows.is_empty()) {
            let columns = Vec::from_iter(tuple.iter().map(|column| Vec::from_iter(gather(column, &rows))));
            admit(shard, &columns.iter().map(|column| &column[..]).collect::<Columns>(), &rows)?;
        }
        Ok(())
    }

    fn keys<'t>(&self, tuple: &[&'t [Code]]) -> Columns<'t> {
        (0..self.arity).filter(|&column| Some(column) != self.set_column).map(|column| tuple[column]).collect()
    }
}

impl<'a> Shard<'a> {
    fn new(guard: &'a Guard) -> Self {
        Self { sets: SetsByKey::default(), timed: Gains::default(), charge: guard.no_charge() }
    }

    /// What timed tuples have gained since the last call.
    pub fn take_gains(&mut self, rules: &Admission) -> Result<Rows> {
        self.timed.take(rules)
    }

    fn settle(&mut self) -> Result<()> {
        self.charge.set(self.sets.bytes() + self.timed.bytes())
    }
}

/// Returns the rows that are new.
fn admit_timeless(by_key: &mut SetsByKey, keys: &[&[Code]], codes: &[Code]) -> Vec<u32> {
    // Each group is read before its place is written, so one buffer serves for both.
    let (mut rows, mut count) = (by_key.set_groups(keys, codes.len()), 0);
    for (row, &code) in codes.iter().enumerate() {
        let is_new = by_key.sets[rows[row] as usize].insert(code, &mut by_key.set_bytes);
        rows[count] = row as u32;
        count += usize::from(is_new);
    }
    rows.truncate(count);
    rows
}
