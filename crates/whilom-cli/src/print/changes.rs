//! Diffs and histories.

use std::io::{self, Write};

use whilom::{Answer, Diff, History, Interval, Row, output};

use super::answer::size;
use super::table;
use super::words::{append_validity, append_value, time_of};
use crate::arguments::Format;
use crate::failure::Done;
use crate::session::Session;

pub fn diff(session: &mut Session, diff: &Diff) -> Done {
    if session.format != Format::Jsonl {
        return next_diff(session, diff, true);
    }
    output::write_diff_json_lines(&mut session.out, diff)?;
    note_if_cut(session, &[&diff.added, &diff.removed])
}

/// One of a series, in which a line of JSON is a whole diff.
pub fn next_diff(session: &mut Session, diff: &Diff, is_first: bool) -> Done {
    if diff.erasure && !matches!(session.format, Format::Json | Format::Jsonl) {
        session
            .note(format_args!("note: transaction {} is an erasure, and the rows it took are not listed", diff.until));
    }
    let out = &mut session.out;
    match session.format {
        Format::Json | Format::Jsonl => output::write_json(out, diff)?,
        Format::Csv => output::write_diff_csv(out, diff, is_first)?,
        Format::Parquet => output::write_diffs_parquet(out, std::slice::from_ref(diff))?,
        Format::Table => {
            write!(out, "{}", if is_first { "" } else { "\n" })?;
            let (removed, added) = (diff.removed.rows().map(|row| ("-", row)), diff.added.rows().map(|row| ("+", row)));
            write_table(out, "change", &diff.added, &removed.chain(added).collect::<Vec<_>>())?;
            let (added, removed, at) =
                (size(&diff.added, session.spelling), size(&diff.removed, session.spelling), time_of(&diff.added));
            writeln!(out, "(added {added}; removed {removed}{at}; from transaction {} to {})", diff.since, diff.until)?;
        }
    }
    note_if_cut(session, &[&diff.added, &diff.removed])
}

pub fn history(session: &mut Session, history: &History) -> Done {
    let (out, answer) = (&mut session.out, &history.answer);
    match session.format {
        Format::Json => output::write_json(out, history)?,
        Format::Jsonl => output::write_history_json_lines(out, history)?,
        Format::Csv => output::write_history_csv(out, history)?,
        Format::Parquet => output::write_history_parquet(out, history)?,
        Format::Table => {
            let words = |first, end| match end {
                None => format!("from {first}"),
                Some(end) => format!("from {first} to {end}"),
            };
            let rows: Vec<_> = history.runs().map(|run| (words(run.first, run.end), run.row)).collect();
            write_table(out, "transactions", answer, &rows)?;
            writeln!(out, "({}{}, up to transaction {})", size(answer, session.spelling), time_of(answer), answer.tx)?;
        }
    }
    note_if_cut(session, &[answer])
}

/// Rows with the columns of `answer`, each after a label.
fn write_table(out: &mut dyn Write, label: &str, answer: &Answer, rows: &[(impl AsRef<str>, Row)]) -> io::Result<()> {
    let is_timed = answer.at.is_none() && rows.iter().any(|(_, row)| row.intervals() != [Interval::ALWAYS]);
    let columns = answer.columns.iter().map(|name| &**name);
    let headings: Vec<_> = [label].into_iter().chain(columns).chain(is_timed.then_some("valid")).collect();
    table::write(out, &headings, rows.iter(), |(label, row), line| {
        line.cell(|cell| cell.extend(label.as_ref().bytes()));
        row.cells().for_each(|value| line.cell(|cell| append_value(cell, &value)));
        if is_timed {
            line.cell(|cell| append_validity(cell, row.intervals()));
        }
    })
}

fn note_if_cut(session: &mut Session, answers: &[&Answer]) -> Done {
    for answer in answers.iter().filter(|answer| answer.cut) {
        if session.format != Format::Table {
            session.out.flush()?;
            session.note(format_args!("note: {}", size(answer, session.spelling)));
        }
    }
    Ok(())
}
