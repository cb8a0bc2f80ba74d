//! Diffs and histories as JSON and as CSV.

use std::io::{self, Write};

use serde_json::json;

use super::answer::{add_times, append_fields, head, tree};
use super::csv::write_labelled;
use super::documents::names;
use super::{Json, ToJson, to_line, write_each};
use crate::{Answer, Diff, History, Row};

/// Writes a diff as one line of JSON: its rows, or its counts if those were asked for.
pub fn write_diff_json(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    let mut head = json!({"since": diff.since, "until": diff.until});
    if diff.erasure {
        head["erasure"] = true.into();
    }
    add_times(&mut head, diff.added.at, diff.added.during);
    if diff.added.counted {
        for (key, answer) in sides(diff) {
            head[key] = json!({"tuples": answer.tuples, "intervals": answer.intervals});
        }
        return writeln!(out, "{}", to_line(&head));
    } else if diff.added.cut || diff.removed.cut {
        head["truncated"] = true.into();
    }
    head["columns"] = names(&diff.added.columns);
    write_open(out, &head)?;
    for (key, answer) in sides(diff) {
        write_list(out, key, answer, answer.rows().map(|row| (row, String::new())))?;
    }
    out.write_all(b"}\n")
}

/// Writes each of a diff's rows as a line of JSON that says whether it was `added` or `removed`.
pub fn write_diff_json_lines(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    if diff.added.counted {
        return write_diff_json(out, diff);
    }
    sides(diff).into_iter().try_for_each(|(key, answer)| {
        write_lines(out, answer, answer.rows().map(|row| (row, format!(", \"change\": \"{key}\""))))
    })
}

/// Writes a diff as CSV, with the later transaction and `added` or `removed` at the start of each line.
pub fn write_diff_csv(out: &mut dyn Write, diff: &Diff, with_headings: bool) -> io::Result<()> {
    if with_headings {
        writeln!(out, "tx,change,{}", headings(&diff.added))?;
    }
    sides(diff).into_iter().try_for_each(|(key, answer)| {
        let label = format!("{},{key}", diff.until);
        match answer.counted {
            true => writeln!(out, "{label},{},{}", answer.tuples, answer.intervals),
            false => write_labelled(out, answer.at.is_none(), answer.rows().map(|row| (&label, row))),
        }
    })
}

/// Writes a history as one line of JSON: an answer whose rows also have `tx`.
pub fn write_history_json(out: &mut dyn Write, history: &History) -> io::Result<()> {
    if history.answer.counted {
        return super::write_json(out, &history.answer);
    }
    write_open(out, &head(&history.answer))?;
    write_list(out, "rows", &history.answer, with_transactions(history))?;
    out.write_all(b"}\n")
}

/// Writes each of a history's rows as a line of JSON.
pub fn write_history_json_lines(out: &mut dyn Write, history: &History) -> io::Result<()> {
    if history.answer.counted {
        return super::write_json(out, &history.answer);
    }
    write_lines(out, &history.answer, with_transactions(history))
}

/// Writes a history as CSV, with each run's first transaction and its end at the start of each line.
pub fn write_history_csv(out: &mut dyn Write, history: &History) -> io::Result<()> {
    let answer = &history.answer;
    if answer.counted {
        return super::write_csv(out, answer);
    }
    writeln!(out, "{}", format!("tx_from,tx_to,{}", headings(answer)).trim_end_matches(','))?;
    let end = |end: Option<u64>| end.map(|tx| tx.to_string()).unwrap_or_default();
    let rows = history.runs().map(|run| (format!("{},{}", run.first, end(run.end)), run.row));
    write_labelled(out, answer.at.is_none(), rows)
}

impl ToJson for Diff {
    fn to_json(&self) -> Json {
        tree(|line| write_diff_json(line, self))
    }
}

impl ToJson for History {
    fn to_json(&self) -> Json {
        tree(|line| write_history_json(line, self))
    }
}

fn sides(diff: &Diff) -> [(&str, &Answer); 2] {
    [("added", &diff.added), ("removed", &diff.removed)]
}

fn headings(answer: &Answer) -> String {
    if answer.counted {
        return "tuples,intervals".into();
    }
    let validity = ["valid_from", "valid_to"].into_iter().filter(|_| answer.at.is_none());
    answer.columns.iter().map(|name| &**name).chain(validity).collect::<Vec<_>>().join(",")
}

fn with_transactions(history: &History) -> impl Iterator<Item = (Row<'_>, String)> {
    history.runs().map(|run| (run.row, format!(", \"tx\": [{}, {}]", run.first, json!(run.end))))
}

/// Writes an object without its closing brace.
fn write_open(out: &mut dyn Write, object: &Json) -> io::Result<()> {
    let line = to_line(object);
    out.write_all(line.strip_suffix('}').unwrap_or(&line).as_bytes())
}

/// Each row comes with the text of its further fields.
fn write_list<'a>(
    out: &mut dyn Write,
    key: &str,
    answer: &Answer,
    rows: impl Iterator<Item = (Row<'a>, String)>,
) -> io::Result<()> {
    write!(out, ", \"{key}\": [")?;
    write_each(out, rows.enumerate(), |line, (position, (row, more))| {
        line.extend_from_slice(if position == 0 { b"" } else { b", " });
        append_fields(line, row, answer.at.is_none(), &more);
    })?;
    out.write_all(b"]")
}

fn write_lines<'a>(
    out: &mut dyn Write,
    answer: &Answer,
    rows: impl Iterator<Item = (Row<'a>, String)>,
) -> io::Result<()> {
    write_each(out, rows, |line, (row, more)| {
        append_fields(line, row, answer.at.is_none(), &more);
        line.push(b'\n');
    })
}
