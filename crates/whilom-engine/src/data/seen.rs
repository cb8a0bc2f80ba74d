//! What has been derived so far, to answer "is it new?".

use whilom_core::{Charge, Code, Error, ErrorCode, Guard, Interval, Result, Rows};

use super::code_set::Set;
use super::growing::{SetsByKey, TimedTuples};
use super::key_table::for_each_run;
use super::{Columns, gather};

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
    pub fn new(rules: Admission, threads: usize, guard: &'a Guard) -> Self {
        let shard = |_| Shard {
            sets: SetsByKey::default(),
            tuples: TimedTuples::default(),
            growth: Vec::new(),
            charge: guard.no_charge(),
        };
        Self { rules, shards: (0..if rules.shard_column().is_some() { threads } else { 1 }).map(shard).collect() }
    }

    /// Every timed tuple, with its maximal intervals.
    pub fn timed_rows(&self) -> impl Iterator<Item = Rows> {
        self.shards.iter().map(|shard| shard.tuples.to_rows(self.rules.arity))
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
        let mut new_rows = Vec::with_capacity(len);
        let owner = self.owners(shards.len(), tuple);
        if self.timed {
            let gained = fresh.spans_mut();
            let numbers = for_each_run(tuple, len, |row| shards[owner(row)].tuples.number(tuple, row));
            for (row, number) in numbers.into_iter().enumerate() {
                let count = self.admit_span(
                    &mut shards[owner(row)],
                    number,
                    spans.map_or(Interval::ALWAYS, |s| s[row]),
                    gained,
                )?;
                new_rows.extend(std::iter::repeat_n(row as u32, count));
            }
        } else {
            let (keys, zeros) = (self.keys(tuple), vec![0; if self.set_column.is_none() { len } else { 0 }]);
            let codes = self.set_column.map_or(&zeros[..], |column| tuple[column]);
            let groups = for_each_run(&keys, len, |row| shards[owner(row)].sets.group(&keys, row));
            new_rows.resize(len, 0);
            let mut count = 0;
            for (row, (group, &code)) in groups.into_iter().zip(codes).enumerate() {
                let by_key = &mut shards[owner(row)].sets;
                new_rows[count] = row as u32;
                count += usize::from(by_key.sets[group as usize].insert(code, &mut by_key.set_bytes));
            }
            new_rows.truncate(count);
        }
        fresh.columns.iter_mut().zip(tuple).for_each(|(own, column)| own.extend(gather(column, &new_rows)));
        fresh.len += new_rows.len();
        shards.iter_mut().try_for_each(Shard::settle)
    }

    /// As [`Admission::admit`], for timeless rows that each bring a whole set for the set column.
    /// `spent` hears of the work done, with the rows so far.
    pub fn admit_sets(
        &self,
        shards: &mut [Shard],
        tuple: &[&[Code]],
        sets: &[Set],
        fresh: &mut Rows,
        mut spent: impl FnMut(usize, &Rows) -> Result<()>,
    ) -> Result<()> {
        let (keys, owner) = (self.keys(tuple), self.owners(shards.len(), tuple));
        let Some(set_column) = self.set_column else { return Ok(()) };
        let groups = for_each_run(&keys, sets.len(), |row| shards[owner(row)].sets.group(&keys, row));
        let mut work = 0;
        for (row, (group, &set)) in groups.into_iter().zip(sets).enumerate() {
            let (shard, codes) = (&mut shards[owner(row)], &mut fresh.columns[set_column]);
            shard.sets.sets[group as usize].absorb(set, codes, &mut shard.sets.set_bytes);
            if codes.len() > fresh.len {
                fresh.len = codes.len();
                for (column, own) in fresh.columns.iter_mut().enumerate().filter(|&(column, _)| column != set_column) {
                    own.resize(fresh.len, tuple[column][row]);
                }
            }
            work += set.len();
            if work > 1 << 18 {
                shard.settle()?;
                spent(std::mem::take(&mut work), fresh)?;
            }
        }
        spent(work, fresh)?;
        shards.iter_mut().try_for_each(Shard::settle)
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

    fn owners<'t>(&self, shards: usize, tuple: &[&'t [Code]]) -> impl Fn(usize) -> usize + use<'t> {
        let column = self.shard_column().filter(|_| shards > 1).map(|column| tuple[column]);
        move |row| column.map_or(0, |column| shard_of(column[row], shards))
    }
}

impl Shard<'_> {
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
