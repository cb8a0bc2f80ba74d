//! Answers, histories and diffs as JSON. Their rows are written one by one, and are never a tree.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use whilom_core::json::{self, is_default};

use super::{write_each, write_json};
use crate::{Answer, Diff, Explanation, History, Interval, Name, Row, Run, Time};

/// The valid time that a result is about, under the names of the options that ask for it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Times {
    /// The instant that the rows hold at, if the goal was about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Time>,
    /// Validity is clipped to start here at the earliest. A row may hold before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Time>,
    /// Validity is clipped to end here at the latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<Time>,
}

impl Times {
    fn new(at: Option<Time>, during: Option<Interval>) -> Self {
        let [from, to] = during.map_or([None; 2], Interval::ends);
        Self { at, from, to }
    }
}

pub(crate) fn serialize_window<S: Serializer>(during: &Option<Interval>, serializer: S) -> Result<S::Ok, S::Error> {
    Times::new(None, *during).serialize(serializer)
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Head {
    tx: u64,
    #[serde(flatten)]
    times: Times,
    /// How many rows the goal has in all time, where it has none in the time that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    other_times: Option<usize>,
}

impl Head {
    fn of(answer: &Answer) -> Self {
        Self { tx: answer.tx, times: Times::new(answer.at, answer.during), other_times: answer.other_times }
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Size {
    /// How many rows the goal has, on all pages.
    tuples: usize,
    /// How many maximal intervals they have.
    intervals: usize,
}

impl Size {
    fn of(answer: &Answer) -> Self {
        Self { tuples: answer.tuples, intervals: answer.intervals }
    }
}

/// An answer that was only counted.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Counts<'a> {
    #[serde(flatten)]
    head: Head,
    #[serde(flatten)]
    size: Size,
    #[serde(skip_serializing_if = "Option::is_none")]
    explain: Option<&'a Explanation>,
}

/// It has `tuples` and `intervals` if `limit` or `offset` left rows out.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
pub(crate) struct Listing<'a, R> {
    #[serde(flatten)]
    head: Head,
    #[serde(skip_serializing_if = "is_default")]
    truncated: bool,
    #[serde(flatten)]
    size: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explain: Option<&'a Explanation>,
    columns: &'a [Name],
    rows: R,
}

#[cfg(feature = "schema")]
pub(crate) type AnswerJson<'a> = Listing<'a, Vec<RowJson<'a>>>;
#[cfg(feature = "schema")]
pub(crate) type HistoryJson<'a> = Listing<'a, Vec<HistoryRow<'a>>>;

fn serialize_answer<S: Serializer>(answer: &Answer, rows: impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    let (head, size, explain) = (Head::of(answer), Size::of(answer), answer.explanation.as_ref());
    if answer.counted {
        return Counts { head, size, explain }.serialize(serializer);
    }
    let size = (answer.len() < answer.tuples).then_some(size);
    Listing { head, truncated: answer.cut, size, explain, columns: &answer.columns, rows }.serialize(serializer)
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_answer(self, List(rows(self)), serializer)
    }
}

impl Serialize for History {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_answer(&self.answer, List(runs(self)), serializer)
    }
}

/// An array of what an iterator gives.
struct List<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Row"))]
pub(crate) struct RowJson<'a> {
    #[serde(serialize_with = "serialize_cells")]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<crate::Value>"))]
    values: Row<'a>,
    /// Absent if the goal was about one instant.
    #[serde(skip_serializing_if = "Option::is_none")]
    valid: Option<&'a [Interval]>,
}

#[inline]
fn serialize_cells<S: Serializer>(row: &Row, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(row.cells())
}

fn rows(answer: &Answer) -> impl Iterator<Item = RowJson<'_>> + Clone {
    answer.rows().map(|row| RowJson { values: row, valid: answer.at.is_none().then(|| row.intervals()) })
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct HistoryRow<'a> {
    #[serde(flatten)]
    row: RowJson<'a>,
    /// The first transaction in which the row was so, and the first after that in which it was not.
    tx: (u64, Option<u64>),
}

fn runs(history: &History) -> impl Iterator<Item = HistoryRow<'_>> + Clone {
    rows(&history.answer).zip(history.runs()).map(|(row, Run { first, end, .. })| HistoryRow { row, tx: (first, end) })
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
pub(crate) struct Sides<'a, R> {
    since: u64,
    until: u64,
    #[serde(skip_serializing_if = "is_default")]
    erasure: bool,
    #[serde(flatten)]
    times: Times,
    #[serde(skip_serializing_if = "is_default")]
    truncated: bool,
    /// Absent where the rows were only counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(!skip_serializing_if, with = "Vec<Name>"))]
    columns: Option<&'a [Name]>,
    added: R,
    removed: R,
}

#[cfg(feature = "schema")]
pub(crate) type DiffJson<'a> = Sides<'a, Vec<RowJson<'a>>>;

impl<'a, R> Sides<'a, R> {
    fn of(diff: &'a Diff, side: impl Fn(&'a Answer) -> R) -> Self {
        let Diff { since, until, erasure, ref added, ref removed, .. } = *diff;
        let (times, columns) = (Times::new(added.at, added.during), (!added.counted).then_some(&*added.columns));
        let truncated = added.cut || removed.cut;
        Self { since, until, erasure, times, truncated, columns, added: side(added), removed: side(removed) }
    }
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.added.counted {
            true => Sides::of(self, Size::of).serialize(serializer),
            false => Sides::of(self, |side| List(rows(side))).serialize(serializer),
        }
    }
}

fn write_lines(out: &mut dyn Write, items: impl Iterator<Item: Serialize>) -> io::Result<()> {
    write_each(out, items, |block, item| {
        json::append(block, &item);
        block.push(b'\n');
    })
}

/// Writes each of an answer's rows as a line of JSON, or one line of its counts if those were asked for.
pub fn write_json_lines(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    if answer.counted { write_json(out, answer) } else { write_lines(out, rows(answer)) }
}

/// The same for a history.
pub fn write_history_json_lines(out: &mut dyn Write, history: &History) -> io::Result<()> {
    if history.answer.counted { write_json(out, history) } else { write_lines(out, runs(history)) }
}

/// The same for a diff, where each line says whether its row was `added` or `removed`.
pub fn write_diff_json_lines(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        row: RowJson<'a>,
        change: &'static str,
    }
    let lines = diff.sides().into_iter().flat_map(|(change, side)| rows(side).map(move |row| Line { row, change }));
    if diff.added.counted { write_json(out, diff) } else { write_lines(out, lines) }
}
