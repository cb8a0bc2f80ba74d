//! Results in each format.

mod answer;
mod changes;
mod facts;
pub mod proof;
mod report;
mod seeding;
pub mod table;
mod words;

use std::io::{self, Write};

use serde::Serialize;
use whilom::Value;
use whilom::output::{self, to_line, write_json};

use crate::arguments::Format;
use crate::failure::Done;
use crate::session::Session;
pub use answer::{Origin, answers, answers_with, note_if_no_goal, write_table};
pub use changes::{diff, history, next_diff};
pub use facts::{about, recall};
pub use report::{report, report_text, violation_records, violations_aside};
pub use seeding::seedings;
pub use whilom_core::printable;
pub use words::{append_value, clipped, counted, one_line};

/// A small table that is not an answer.
pub struct Records<'a> {
    pub headings: &'a [&'a str],
    pub rows: Vec<Vec<Value>>,
}

impl Records<'_> {
    /// Writes it as Parquet if that is the format, and else as CSV.
    pub fn write_as(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let write = if format == Format::Parquet { output::write_parquet_records } else { output::write_csv_records };
        write(out, self.headings, &self.rows)
    }

    /// Writes nothing if there are no rows.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        table::write(out, self.headings, self.rows.iter(), |row, line| {
            for value in row {
                line.cell(|cell| match value.as_str() {
                    Some(text) => cell.extend_from_slice(printable(text).as_bytes()),
                    None => output::append_text(cell, value),
                });
            }
        })
    }
}

/// A count as a cell.
pub fn count(count: u64) -> Value {
    Value::Int(i64::try_from(count).unwrap_or(i64::MAX))
}

/// Prints a result that is one document, one record or one sentence.
pub fn single(session: &mut Session, document: &impl Serialize, record: &Records, sentence: &str) -> Done {
    match session.format {
        Format::Json | Format::Jsonl => write_json(&mut session.out, document)?,
        Format::Csv | Format::Parquet => record.write_as(session.format, &mut session.out)?,
        Format::Table => writeln!(session.out, "{sentence}")?,
    }
    Ok(())
}

/// Prints a whole text, which JSON holds under `key`.
pub fn text(session: &mut Session, key: &str, text: &str) -> Done {
    match session.format {
        Format::Json | Format::Jsonl => writeln!(session.out, "{}", to_line(&serde_json::json!({key: text})))?,
        Format::Csv | Format::Parquet => {
            Records { headings: &[key], rows: vec![vec![text.into()]] }.write_as(session.format, &mut session.out)?
        }
        Format::Table => session.out.write_all(text.as_bytes())?,
    }
    Ok(())
}

pub fn write_lines(out: &mut dyn Write, items: &[impl Serialize]) -> io::Result<()> {
    items.iter().try_for_each(|item| write_json(out, item))
}
