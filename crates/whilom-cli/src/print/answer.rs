//! Answers.

use std::io::{self, Write};

use whilom::{Answer, Interval, Options, output};
use whilom_core::{Spelling, Term};

use super::table;
use super::words::{append_validity, append_value, counted, one_line, time_of};
use crate::arguments::Format;
use crate::failure::Done;
use crate::session::Session;

/// Where answers come from, which decides what their footers say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Script,
    Store,
    /// A store, with no time asked for.
    StoreNow,
}

impl Origin {
    pub fn store(options: &Options) -> Self {
        if options.when.is_some() { Self::Store } else { Self::StoreNow }
    }
}

/// Says that a script asked nothing, where that is all that it could have been run for.
pub fn note_if_no_goal(session: &Session, answers: &[Answer]) {
    if answers.is_empty() {
        session.note("note: the script has no goal; ask one with a line such as `?- job(P, C).`");
    }
}

pub fn answers(session: &mut Session, answers: &[Answer], origin: Origin) -> Done {
    answers_with(session, answers, origin, write_table)
}

/// The same, with another way to write a table's rows.
pub fn answers_with(
    session: &mut Session,
    answers: &[Answer],
    origin: Origin,
    write_table: impl Fn(&mut dyn Write, &Answer) -> io::Result<()>,
) -> Done {
    session.format.check_tables(answers.len())?;
    for (position, answer) in answers.iter().enumerate() {
        let out = &mut session.out;
        if position > 0 && matches!(session.format, Format::Table | Format::Csv) {
            writeln!(out)?;
        }
        match session.format {
            Format::Json => output::write_json(out, answer)?,
            Format::Jsonl => output::write_json_lines(out, answer)?,
            Format::Csv => output::write_csv(out, answer)?,
            Format::Parquet => output::write_parquet(out, answer)?,
            Format::Table => {
                if answers.len() > 1 {
                    let goal = answer.goal.trim_start_matches("?-").trim().trim_end_matches('.');
                    writeln!(out, "?- {}.", one_line(goal))?;
                }
                write_table(out, answer)?;
                writeln!(out, "({})", footer(answer, origin, session.spelling))?;
            }
        }
        if answer.cut && !answer.counted && session.format != Format::Table {
            session.out.flush()?;
            session.note(format_args!("note: {}", size(answer, session.spelling)));
        }
    }
    Ok(())
}

pub fn write_table(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let is_bare = answer.columns.is_empty();
    if is_bare && !answer.counted && (answer.at.is_some() || answer.tuples == 0) {
        return writeln!(out, "{}", if answer.tuples > 0 { "yes" } else { "no" });
    }
    let is_timed = answer.at.is_none() && (is_bare || answer.rows().any(|row| row.intervals() != [Interval::ALWAYS]));
    let headings: Vec<_> = answer.columns.iter().map(|name| &**name).chain(is_timed.then_some("valid")).collect();
    table::write(out, &headings, answer.rows(), |row, line| {
        row.cells().for_each(|value| line.cell(|cell| append_value(cell, &value)));
        if is_timed {
            line.cell(|cell| append_validity(cell, row.intervals()));
        }
    })
}

pub(super) fn size(answer: &Answer, spelling: Spelling) -> String {
    let rows = counted(answer.tuples as u64, "row");
    match (answer.counted, answer.cut) {
        (true, _) if answer.at.is_none() => format!("{rows}, {}", counted(answer.intervals as u64, "interval")),
        (false, true) if answer.offset() == 0 => {
            format!("{} cut it to the first {} of {rows}", spelling(&Term::Option("limit".into())), answer.len())
        }
        (false, _) if answer.len() < answer.tuples => {
            format!("{} of {rows}, after the first {}", answer.len(), answer.offset())
        }
        _ => rows,
    }
}

fn footer(answer: &Answer, origin: Origin, spelling: Spelling) -> String {
    let at = time_of(answer);
    let (size, tx, ever) = (size(answer, spelling), answer.tx, spelling(&Term::Option("ever".into())));
    match origin {
        Origin::Script => format!("{size}{at}"),
        Origin::Store => format!("{size}{at}, as of transaction {tx}"),
        Origin::StoreNow => format!("{size}{at}, as of transaction {tx}; {ever} shows all time"),
    }
}
