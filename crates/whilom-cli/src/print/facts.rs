//! Facts of any relation, one on each line.

use std::io::Write;

use serde::Serialize;
use whilom::output::write_json;
use whilom::{About, Known, Value};
use whilom_core::Term;

use super::words::validity;
use super::{Records, counted, printable, write_lines};
use crate::arguments::Format;
use crate::failure::Done;
use crate::session::Session;

pub fn about(session: &mut Session, mut about: About) -> Done {
    session.warn(&mut about.warnings);
    let is_table = session.format == Format::Table;
    let rows = about.facts.iter().map(|fact| record(fact, is_table)).collect();
    let (facts, shown) = (counted(about.total as u64, "fact"), about.facts.len());
    let size = match about.truncated {
        true => format!("{} cut it to {shown} of {facts}", (session.spelling)(&Term::Option("limit".into()))),
        false if shown < about.total => format!("the last {shown} of {facts}"),
        false => facts,
    };
    let records = Records { headings: &["statement", "fact", "valid", "now"], rows };
    write(session, (&about, &about.facts), &records, &format!("{size}, as of transaction {}", about.tx))?;
    let is_told = matches!(session.format, Format::Table | Format::Json);
    if about.truncated && !is_told {
        session.note(format_args!("note: {size}"));
    }
    if !about.nearest.is_empty() {
        let nearest = Vec::from_iter(about.nearest.iter().map(|text| Value::from(text.as_str()).to_string()));
        let offer = format!("nothing has that value: did you mean {}?", printable(&nearest.join(" or ")));
        match session.format {
            Format::Table => writeln!(session.out, "{offer}")?,
            Format::Json => {}
            _ => session.note(format_args!("note: {offer}")),
        }
    }
    Ok(())
}

/// Prints a document, its items or its records, as the format asks.
fn write(
    session: &mut Session,
    (document, items): (&impl Serialize, &[impl Serialize]),
    records: &Records,
    footer: &str,
) -> Done {
    let out = &mut session.out;
    match session.format {
        Format::Json => write_json(out, document)?,
        Format::Jsonl => write_lines(out, items)?,
        Format::Csv | Format::Parquet => records.write_as(session.format, out)?,
        Format::Table => {
            records.write_table(out)?;
            writeln!(out, "({footer})")?;
        }
    }
    Ok(())
}

/// A table has words where a file has `null` and booleans.
fn record(fact: &Known, is_table: bool) -> Vec<Value> {
    let (no_id, holds) = match is_table {
        true => ("belief".into(), if fact.holds_now { "yes" } else { "no" }.into()),
        false => (Value::Null, fact.holds_now.into()),
    };
    vec![
        fact.statement.map_or(no_id, Value::Statement),
        spelled(fact).into(),
        validity(fact.valid.intervals()).into(),
        holds,
    ]
}

fn spelled(fact: &Known) -> String {
    format!("{}({})", fact.relation, Vec::from_iter(fact.values.iter().map(Value::to_string)).join(", "))
}
