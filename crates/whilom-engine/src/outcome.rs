//! A goal's answer: first as codes, then in the order of its values.

use std::borrow::Cow;
use std::sync::Arc;

use whilom_core::{Code, Dictionary, Guard, Interval, Result, Rows, Validity, Value};

use crate::context::Settings;
use crate::data::sort::{compare, is_normal, normalize, normalize_all, sort_by, sorted};
use crate::data::tuples::{Chunk, Tuples};
use crate::data::{Env, borrowed, map_spans, positions};
use crate::order::Order;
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
            None if let [Chunk::Flat(rows)] = &tuples.chunks[..]
                && is_normal(rows, &Vec::from_iter(0..arity)) =>
            {
                tuple_starts(rows).len()
            }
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

    /// The tuples that an order keeps, in that order.
    pub fn ordered(&self, order: &Order, dictionary: &Dictionary, guard: &Guard) -> Result<Table> {
        let table = match order.limit.filter(|&limit| limit < self.count) {
            _ if self.count == 0 || order.limit == Some(0) => return Ok(Table::default()),
            Some(limit) => {
                let rows = order.select(limit, self.arity, &self.tuples.chunks, dictionary, guard)?;
                let (_charge, tuples) = (guard.charge(rows.bytes())?, vec![Arc::new(rows)].into());
                Self { profile: Vec::new(), tuples, ..*self }.sorted(dictionary, guard)?
            }
            None => self.sorted(dictionary, guard)?,
        };
        if order.keys.is_empty() { Ok(table) } else { table.by_keys(order, Env { guard, tuning: self.tuning }) }
    }

    /// The tuples in the order of their values, needing no dictionary.
    pub fn sorted(&self, dictionary: &Dictionary, guard: &Guard) -> Result<Table> {
        let _unpacked = guard.charge(self.tuples.bytes_to_unpack())?;
        let mut chunks = self.tuples.unpacked();
        let env = Env { guard, tuning: self.tuning };
        let (ranking, columns) = (Ranking::new(&chunks, dictionary, env)?, Vec::from_iter(0..self.arity));
        let shared = self.tuples.chunks.iter().filter(|chunk| ranking.is_some() && matches!(chunk, Chunk::Flat(_)));
        let _copy = guard.charge(shared.map(Chunk::bytes).sum())?;
        if let Some(ranking) = &ranking {
            let columns = chunks.iter_mut().flat_map(|chunk| &mut Arc::make_mut(chunk).columns);
            columns.flatten().for_each(|code| *code = ranking.rank(*code));
        }
        let rows = sorted(&chunks, &columns, true, env)?;
        let starts = rows.spans.is_some().then(|| tuple_starts(&rows));
        Ok(Table { rows, starts, values: ranking.map(|ranking| ranking.values), window: Some(self.window) })
    }
}

/// The first row of each tuple, where those of one tuple lie together.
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
    fn new(chunks: &[Arc<Rows>], dictionary: &Dictionary, env: Env) -> Result<Option<Self>> {
        let codes = || chunks.iter().flat_map(|chunk| &chunk.columns).flatten().copied();
        let Some(last_entry) = codes().max().and_then(|last| last.checked_sub(Dictionary::FIRST_ENTRY)) else {
            return Ok(None);
        };
        let mut ranking =
            Self { values: Vec::new(), entry_ranks: vec![0; last_entry as usize + 1], small_ranks: Default::default() };
        let mut distinct: Vec<(Value, Code)> = Vec::new();
        for code in codes() {
            if std::mem::replace(ranking.slot(code), 1) == 0 {
                distinct.push((dictionary.value(code), code));
                if distinct.len().is_multiple_of(env.tuning.check_every) {
                    env.guard.check(0)?;
                }
            }
        }
        sort_by(&mut distinct, &Ord::cmp, env)?;
        for (rank, (value, code)) in (0..).zip(distinct) {
            *ranking.slot(code) = rank;
            ranking.values.push(value);
        }
        Ok(Some(ranking))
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

/// Tuples in order with their validity, held as columns.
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
    /// These tuples in this order, repeats and all. Each has `width` values, and holds throughout `window`.
    pub fn listing(width: usize, tuples: Vec<Vec<Value>>, window: Interval) -> Self {
        let len = tuples.len();
        let columns = (0..width).map(|column| (0..len).map(|tuple| (tuple * width + column) as Code).collect());
        let rows = Arc::new(Rows { len, columns: columns.collect(), spans: None });
        Self { rows, starts: None, values: Some(tuples.into_iter().flatten().collect()), window: Some(window) }
    }

    /// The same without its first `tuples` tuples.
    #[must_use]
    pub fn without_first(self, tuples: usize) -> Self {
        if tuples >= self.len() {
            return Self::default();
        }
        let first = self.starts.as_ref().map_or(tuples as u32, |starts| starts[tuples]);
        let starts = self.starts.map(|starts| starts[tuples..].iter().map(|start| start - first).collect());
        Self { rows: Arc::new(self.rows.slice(first as usize..self.rows.len)), starts, ..self }
    }

    /// The same tuples in another order, less the columns that are only keys. Codes are ranks here, so it sorts those.
    fn by_keys(self, order: &Order, env: Env) -> Result<Self> {
        let (all, _charge) = (&self.rows, env.guard.charge(2 * self.rows.bytes() + 8 * self.rows.len)?);
        let null = self.values.as_ref().filter(|own| own.last().is_some_and(Value::is_null)).map(|own| own.len() - 1);
        let end = null.map_or(Dictionary::FIRST_ENTRY, |null| null as Code);
        let reversed = |code: Code| if code < end { end - 1 - code } else { code };
        let mut keys = Rows { len: all.len, ..Rows::default() };
        for key in order.keys {
            let codes = all.columns[key.column].iter();
            keys.columns.push(codes.map(|&code| if key.is_descending { reversed(code) } else { code }).collect());
        }
        // The last key is the tuple's position in the usual order.
        let (shown, mut position) = (borrowed(&all.columns[..order.width]), 0);
        let advance = |row: usize| {
            position += u32::from(row > 0 && compare(&shown, row - 1, row).is_ne());
            position
        };
        keys.columns.push((0..all.len).map(advance).collect());
        let by_keys = normalize_all(&[keys], env)?.columns.pop().unwrap_or_default();

        let rows = sorted(std::slice::from_ref(all), &Vec::from_iter(0..order.width), true, env)?;
        let starts = tuple_starts(&rows);
        let (mut is_listed, mut listed) = (vec![false; starts.len()], Vec::with_capacity(rows.len));
        for tuple in by_keys.into_iter().map(|tuple| tuple as usize) {
            if !std::mem::replace(&mut is_listed[tuple], true) {
                listed.extend(starts[tuple]..starts.get(tuple + 1).map_or(rows.len as u32, |&end| end));
            }
        }
        let rows = Arc::new(rows.select(&listed));
        Ok(Self {
            starts: rows.spans.is_some().then(|| tuple_starts(&rows)),
            rows,
            values: self.values,
            window: self.window,
        })
    }

    /// How many tuples there are, and how many maximal intervals.
    pub fn count(&self) -> (usize, usize) {
        (self.len(), self.rows.len)
    }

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
