//! Facts of any relation, one on each line.

use std::io::Write;

use serde::Serialize;
use whilom::output::write_json;
use whilom::{About, Hit, Known, Recall, Validity, Value};
use whilom_core::Term;

use super::words::validity;
use super::{Records, counted, printable, write_lines};
use crate::arguments::Format;
use crate::failure::Done;
use crate::session::Session;

pub fn about(session: &mut Session, mut about: About) -> Done {
    session.warn(&mut about.warnings);
    let is_table = session.format == Format::Table;
    let record = |Known { statement, relation, values, valid, holds_now, .. }: &Known| {
        record(*statement, spelled(relation, values), (valid, *holds_now), is_table)
    };
    let rows = about.facts.iter().map(record).collect();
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

pub fn recall(session: &mut Session, mut recall: Recall) -> Done {
    session.warn(&mut recall.warnings);
    let is_table = session.format == Format::Table;
    let record = |hit: &Hit| {
        let fact = spelled(&hit.relation, &hit.values);
        let mut cells = record(Some(hit.statement), fact, (&hit.valid, hit.holds_now), is_table);
        cells.insert(1, whilom::output::value_from_text(&hit.score.to_string()).unwrap_or(Value::Null));
        let citing = hit.cited_by.iter().map(|fact| spelled(&fact.relation, &fact.values));
        let more = (hit.more_citing > 0).then(|| format!("and {} more", hit.more_citing));
        cells.push(Vec::from_iter(citing.chain(more)).join(", ").into());
        cells
    };
    let mut records = Records {
        headings: &["statement", "score", "fact", "valid", "now", "cited_by"],
        rows: recall.hits.iter().map(record).collect(),
    };
    if is_table && recall.hits.iter().all(|hit| hit.cited_by.is_empty()) {
        records.headings = &records.headings[..records.headings.len() - 1];
        records.rows.iter_mut().for_each(|cells| drop(cells.pop()));
    }
    let more = if recall.truncated { " of more" } else { "" };
    let footer = format!("{}{more}, as of transaction {}", counted(recall.hits.len() as u64, "hit"), recall.tx);
    write(session, (&recall, &recall.hits), &records, &footer)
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
fn record(statement: Option<u64>, fact: String, (valid, holds_now): (&Validity, bool), is_table: bool) -> Vec<Value> {
    let (no_id, holds) = match is_table {
        true => ("belief".into(), if holds_now { "yes" } else { "no" }.into()),
        false => (Value::Null, holds_now.into()),
    };
    vec![statement.map_or(no_id, Value::Statement), fact.into(), validity(valid.intervals()).into(), holds]
}

fn spelled(relation: &str, values: &[Value]) -> String {
    format!("{relation}({})", Vec::from_iter(values.iter().map(Value::to_string)).join(", "))
}
