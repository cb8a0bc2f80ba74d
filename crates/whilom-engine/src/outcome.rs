//! A goal's answer: first as codes, then in the order of its values.

use std::borrow::Cow;
use std::sync::Arc;

use whilom_core::{Code, Dictionary, Guard, Interval, Result, Rows, Validity, Value};

use crate::context::Settings;
use crate::data::sort::{compare, normalize, sorted};
use crate::data::tuples::{Chunk, Tuples};
use crate::data::{Env, borrowed, map_spans, positions};
use crate::profile::RuleProfile;
use crate::tuning::Tuning;

/// A goal's tuples, in no order and as codes of the evaluation's dictionary.
pub struct Outcome {
    /// What each rule did, in the order in which they first ran, if it was asked for.
    pub profile: Vec<RuleProfile>,
    arity: usize,
    /// Distinct and coalesced.
    tuples: Tuples,
    count: usize,
    /// When a row with no interval holds.
    window: Interval,
    tuning: &'static Tuning,
}

impl Outcome {
    pub(crate) fn new(
        arity: usize,
        mut tuples: Tuples,
        profile: Vec<RuleProfile>,
        settings: &Settings,
    ) -> Result<Self> {
        let Settings { window, guard, tuning, .. } = *settings;
        let shown = |span: Interval| span.intersect(window).on_timeline();
        for chunk in &mut tuples.chunks {
            if let Chunk::Flat(chunk) = chunk
                && chunk.spans.iter().flatten().any(|&span| shown(span) != span)
            {
                *chunk = Arc::new(map_spans(chunk, shown));
                tuples.distinct = None;
            }
        }
        let count = match tuples.distinct {
            _ if !tuples.is_timed() || tuples.len() <= 1 => tuples.len(),
            Some(count) => count,
            None => normalize(&tuples.unpacked(), &Vec::from_iter(0..arity), false, Env { guard, tuning })?.len,
        };
        Ok(Self { profile, arity, tuples, count, window, tuning })
    }

    /// An answer of which only the number of tuples is known. Each has one interval.
    pub(crate) fn counted(self, count: usize) -> Self {
        Self { tuples: Tuples::default(), count, ..self }
    }

    /// How many tuples there are, and how many maximal intervals.
    pub fn count(&self) -> (usize, usize) {
        (self.count, self.tuples.len().max(self.count))
    }

    /// All the rows, each with the instants asked for at which it holds.
    pub fn rows(&self) -> Rows {
        let mut rows = Rows::new(self.arity, false);
        self.tuples.chunks.iter().for_each(|chunk| rows.append(&chunk.rows()));
        if rows.spans.is_none() && self.window != Interval::ALWAYS {
            rows.spans = Some(vec![self.window; rows.len]);
        }
        rows
    }

    /// The tuples in the order of their values, needing no dictionary.
    pub fn sorted(&self, dictionary: &Dictionary, guard: &Guard) -> Result<Table> {
        let _unpacked = guard.charge(self.tuples.bytes_to_unpack())?;
        let mut chunks = self.tuples.unpacked();
        let (ranking, columns) = (Ranking::new(&chunks, dictionary), Vec::from_iter(0..self.arity));
        let shared = self.tuples.chunks.iter().filter(|chunk| ranking.is_some() && matches!(chunk, Chunk::Flat(_)));
        let _copy = guard.charge(shared.map(Chunk::bytes).sum())?;
        if let Some(ranking) = &ranking {
            let columns = chunks.iter_mut().flat_map(|chunk| &mut Arc::make_mut(chunk).columns);
            columns.flatten().for_each(|code| *code = ranking.rank(*code));
        }
        let rows = sorted(&chunks, &columns, true, Env { guard, tuning: self.tuning })?;
        let starts = rows.spans.is_some().then(|| tuple_starts(&rows));
        Ok(Table { rows, starts, values: ranking.map(|ranking| ranking.values), window: Some(self.window) })
    }
}

/// The first row of each tuple, in rows that are sorted.
fn tuple_starts(rows: &Rows) -> Vec<u32> {
    let columns = borrowed(&rows.columns);
    positions(rows.len, |row| row == 0 || compare(&columns, row - 1, row).is_ne())
}

/// The distinct values of an answer in order, and the position of each code among them.
struct Ranking {
    values: Vec<Value>,
    /// By position in the dictionary.
    entry_ranks: Vec<Code>,
    small_ranks: foldhash::HashMap<Code, Code>,
}

impl Ranking {
    /// `None` if all values are small integers, whose codes are in order already.
    fn new(chunks: &[Arc<Rows>], dictionary: &Dictionary) -> Option<Self> {
        let codes = || chunks.iter().flat_map(|chunk| &chunk.columns).flatten().copied();
        let last_entry = codes().max()?.checked_sub(Dictionary::FIRST_ENTRY)?;
        let mut ranking =
            Self { values: Vec::new(), entry_ranks: vec![0; last_entry as usize + 1], small_ranks: Default::default() };
        let mut distinct: Vec<(Value, Code)> = Vec::new();
        for code in codes() {
            if std::mem::replace(ranking.slot(code), 1) == 0 {
                distinct.push((dictionary.value(code), code));
            }
        }
        distinct.sort_unstable();
        for (rank, (value, code)) in (0..).zip(distinct) {
            *ranking.slot(code) = rank;
            ranking.values.push(value);
        }
        Some(ranking)
    }

    #[inline]
    fn slot(&mut self, code: Code) -> &mut Code {
        match code.checked_sub(Dictionary::FIRST_ENTRY) {
            Some(at) => &mut self.entry_ranks[at as usize],
            None => self.small_ranks.entry(code).or_default(),
        }
    }

    #[inline]
    fn rank(&self, code: Code) -> Code {
        code.checked_sub(Dictionary::FIRST_ENTRY)
            .map_or_else(|| self.small_ranks[&code], |at| self.entry_ranks[at as usize])
    }
}

/// Sorted tuples with their validity, held as columns.
#[derive(Clone, Debug, Default)]
pub struct Table {
    rows: Arc<Rows>,
    /// Where rows have intervals, the first row of each tuple.
    starts: Option<Vec<u32>>,
    /// What the numbers in `rows` stand for, unless they are the integers themselves.
    values: Option<Vec<Value>>,
    /// When a row with no interval holds.
    window: Option<Interval>,
}

impl Table {
    /// How many tuples there are.
    pub fn len(&self) -> usize {
        self.starts.as_ref().map_or(self.rows.len, Vec::len)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell. Strings are lent, not copied.
    #[inline]
    pub fn value(&self, tuple: usize, column: usize) -> Cow<'_, Value> {
        let code = self.rows.columns[column][self.starts.as_ref().map_or(tuple, |starts| starts[tuple] as usize)];
        self.values.as_ref().map_or(Cow::Owned(code.into()), |values| Cow::Borrowed(&values[code as usize]))
    }

    /// A tuple's maximal intervals, in order.
    #[inline]
    pub fn intervals(&self, tuple: usize) -> &[Interval] {
        match (&self.starts, &self.rows.spans) {
            (Some(starts), Some(spans)) => {
                &spans[starts[tuple] as usize..starts.get(tuple + 1).map_or(spans.len(), |&end| end as usize)]
            }
            _ => self.window.as_slice(),
        }
    }

    /// A tuple's validity.
    pub fn validity(&self, tuple: usize) -> Validity {
        self.intervals(tuple).iter().copied().collect()
    }
}
