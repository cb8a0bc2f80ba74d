//! What has been derived so far, to answer "is it new?".

use std::sync::Arc;

use whilom_core::{Charge, Code, Error, ErrorCode, Guard, Interval, Result, Rows};

use super::code_set::Set;
use super::growing::{SetsByKey, TimedTuples};
use super::tuples::{Packed, Tuples};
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
    /// The column that timeless tuples keep in sets. A join that ends in it adds a set at a time.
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
    tuples: TimedTuples,
    /// For each of `tuples`, the last round in which it grew and how many it has grown in.
    growth: Vec<(u32, u32)>,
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
    pub fn admit_all(&mut self, chunks: &[Arc<Rows>]) -> Result<Rows> {
        let (rules, mut fresh) = (self.rules, Rows::new(self.rules.arity, false));
        for rows in chunks {
            for range in (0..rows.len).step_by(BATCH).map(|start| start..rows.len.min(start + BATCH)) {
                let tuple: Columns = rows.columns.iter().map(|column| &column[range.clone()]).collect();
                let spans = rows.spans.as_ref().map(|spans| &spans[range.clone()]);
                rules.admit(&mut self.shards, &tuple, spans, range.len(), &mut fresh)?;
            }
        }
        Ok(fresh)
    }

    /// All that it holds.
    pub fn into_tuples(self) -> Tuples {
        let mut all = Tuples::default();
        for Shard { sets: by_key, tuples, .. } in self.shards {
            let (len, bytes) = (by_key.sets.iter().map(|set| set.view().len()).sum(), by_key.bytes());
            match self.rules.set_column {
                _ if tuples.len() > 0 => all.flat.push(Arc::new(tuples.to_rows(self.rules.arity))),
                _ if len == 0 => {}
                Some(set_column) => {
                    all.push_packed(Packed { keys: by_key.columns, sets: by_key.sets, set_column, len, bytes })
                }
                None => all.flat.push(Arc::new(Rows::unit())),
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
        (0..self.arity).find(|&column| self.timed || Some(column) != self.set_column)
    }

    /// Appends to `fresh` whatever is new in these rows. `shards` is all of them, or the one that owns these rows.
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
        let new_rows = match self.timed {
            true => self.admit_timed(shard, tuple, spans, len, fresh.spans_mut())?,
            false => self.admit_timeless(&mut shard.sets, tuple, len),
        };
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
        spent: &mut dyn FnMut(usize, &Rows) -> Result<()>,
    ) -> Result<()> {
        let ([shard], Some(set_column)) = (&mut *shards, self.set_column) else {
            return self.deal(shards, tuple, |shard, tuple, rows| {
                self.admit_sets(shard, tuple, &Vec::from_iter(gather(sets, rows)), fresh, spent)
            });
        };
        let (mut parents, mut work) = (Vec::new(), 0);
        for (row, (group, &set)) in shard.sets.groups(&self.keys(tuple), sets.len()).into_iter().zip(sets).enumerate() {
            let codes = &mut fresh.columns[set_column];
            shard.sets.sets[group as usize].absorb(set, codes, &mut shard.sets.set_bytes);
            parents.resize(codes.len() - fresh.len, row as u32);
            work += set.len();
            if work > 1 << 18 || row + 1 == sets.len() {
                let keys = fresh.columns.iter_mut().zip(tuple).enumerate().filter(|&(column, _)| column != set_column);
                keys.for_each(|(_, (own, column))| own.extend(gather(column, &parents)));
                fresh.len += parents.drain(..).len();
                shard.settle()?;
                spent(std::mem::take(&mut work), fresh)?;
            }
        }
        Ok(())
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

    /// Returns the rows that are new.
    fn admit_timeless(&self, by_key: &mut SetsByKey, tuple: &[&[Code]], len: usize) -> Vec<u32> {
        let zeros = vec![0; if self.set_column.is_none() { len } else { 0 }];
        let codes = self.set_column.map_or(&zeros[..], |column| tuple[column]);
        // Each group is read before its place is written, so one buffer serves for both.
        let (mut rows, mut count) = (by_key.groups(&self.keys(tuple), len), 0);
        for (row, &code) in codes.iter().enumerate() {
            let is_new = by_key.sets[rows[row] as usize].insert(code, &mut by_key.set_bytes);
            rows[count] = row as u32;
            count += usize::from(is_new);
        }
        rows.truncate(count);
        rows
    }

    /// Returns the row that brought each interval that it appended to `gained`.
    fn admit_timed(
        &self,
        shard: &mut Shard,
        tuple: &[&[Code]],
        spans: Option<&[Interval]>,
        len: usize,
        gained: &mut Vec<Interval>,
    ) -> Result<Vec<u32>> {
        let (numbers, mut rows) = (shard.tuples.numbers(tuple, len), Vec::with_capacity(len));
        shard.tuples.warm(&numbers);
        for (row, number) in numbers.into_iter().enumerate() {
            let count = self.admit_span(shard, number, spans.map_or(Interval::ALWAYS, |spans| spans[row]), gained)?;
            rows.extend(std::iter::repeat_n(row as u32, count));
        }
        Ok(rows)
    }

    /// Returns how many intervals it appended to `gained`.
    #[inline]
    fn admit_span(&self, shard: &mut Shard, number: u32, span: Interval, gained: &mut Vec<Interval>) -> Result<usize> {
        let before = gained.len();
        let Some(maximal) = shard.tuples.insert(number, span, gained) else { return Ok(0) };
        if self.whole {
            gained.truncate(before);
            gained.push(maximal);
        }
        if let Some(max_growth) = self.max_growth.filter(|_| self.round > 0) {
            shard.growth.resize(shard.tuples.len(), (0, 0));
            let (last_round, rounds) = &mut shard.growth[number as usize];
            *rounds += u32::from(std::mem::replace(last_round, self.round) != self.round);
            if *rounds >= max_growth {
                return Err(unbounded(&format!("one tuple has grown in {max_growth} rounds")));
            } else if span.on_timeline() != span {
                return Err(unbounded("an interval has left the years -9999 to 9999"));
            }
        }
        Ok(gained.len() - before)
    }

    fn keys<'t>(&self, tuple: &[&'t [Code]]) -> Columns<'t> {
        (0..self.arity).filter(|&column| Some(column) != self.set_column).map(|column| tuple[column]).collect()
    }
}

impl<'a> Shard<'a> {
    fn new(guard: &'a Guard) -> Self {
        Self {
            sets: SetsByKey::default(),
            tuples: TimedTuples::default(),
            growth: Vec::new(),
            charge: guard.no_charge(),
        }
    }

    fn settle(&mut self) -> Result<()> {
        self.charge.set(self.sets.bytes() + self.tuples.bytes() + 8 * self.growth.capacity())
    }
}

#[cold]
fn unbounded(sign: &str) -> Error {
    let message = format!(
        "this recursion through time does not end: {sign}; bound its head with `from … to`, \
         or say what keeps it true with `since`"
    );
    Error::new(ErrorCode::Unbounded, message)
}
