//! Diffs and histories as CSV.

use std::io::{self, Write};

use super::csv::write_labelled;
use crate::{Answer, Diff, History};

/// Writes a diff as CSV, with the later transaction and `added` or `removed` at the start of each line.
pub fn write_diff_csv(out: &mut dyn Write, diff: &Diff, with_headings: bool) -> io::Result<()> {
    if with_headings {
        writeln!(out, "tx,change,{}", headings(&diff.added))?;
    }
    diff.sides().into_iter().try_for_each(|(key, answer)| {
        let label = format!("{},{key}", diff.until);
        match answer.counted {
            true => writeln!(out, "{label},{},{}", answer.tuples, answer.intervals),
            false => write_labelled(out, answer.at.is_none(), answer.rows().map(|row| (&label, row))),
        }
    })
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

fn headings(answer: &Answer) -> String {
    if answer.counted {
        return "tuples,intervals".into();
    }
    let validity = ["valid_from", "valid_to"].into_iter().filter(|_| answer.at.is_none());
    answer.columns.iter().map(|name| &**name).chain(validity).collect::<Vec<_>>().join(",")
}
