//! A report as the log keeps it, so that a retried request gets the same one back.
//!
//! Only a transaction with a request id keeps more than its counts, because the rest quotes values.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use whilom_core::{
    Error, ErrorCode, Interval, Name, Place, Result, Severity, SourceText, Time, Type, Validity, Violation, Warning,
};
use whilom_store::Transaction;

use crate::{Amended, BeliefChange, Column, Ended, NewRelation, ProgramChange, Replaced, Report, Rewrite, United};
use whilom_core::json::{to_json, value_from_json};

/// The most characters kept of the text that a warning points at.
const MOST_CHARACTERS: usize = 200;

/// A warning that lay further into its script than this many lines or columns comes back without its place.
const MOST_BLANKS: usize = 1 << 20;

/// The bytes to commit with a transaction.
pub(crate) fn write(report: &Report, in_full: bool) -> Vec<u8> {
    let mut fields = vec![json!(report.asserted), json!(report.retracted)];
    if in_full {
        fields.extend([
            each(&report.warnings, write_warning),
            each(&report.ended, |ended| json!([ended.fact, ended.at.0])),
            each(&report.replaced, |old| json!([old.statement, old.fact, write_validity(&old.lost)])),
            each(&report.statements, |(name, id)| json!([**name, id])),
            each(&report.programs, write_program),
            each(&report.violations, write_violation),
            json!(report.beliefs.map(|beliefs| [beliefs.gained, beliefs.lost])),
        ]);
        let news = [report.closed, report.extended, report.repeats, report.transactions, report.no_length];
        let has_news = news != [0; 5];
        fields.extend((has_news || !report.relations.is_empty()).then(|| each(&report.relations, write_relation)));
        let amended = each(&report.amended, |own| json!([own.statement, own.fact, write_validity(&own.valid)]));
        fields.extend(has_news.then(|| json!([news, amended])));
    }
    // These go by name at the end, so that a report in either length can have them.
    let rewrites = if in_full { &report.rewrites[..] } else { &[] };
    if report.rewritten > 0 || !rewrites.is_empty() {
        fields.push(json!({"rewritten": report.rewritten, "rewrites": each(rewrites, write_rewrite)}));
    }
    Json::Array(fields).to_string().into_bytes()
}

fn each<T>(items: &[T], write: impl Fn(&T) -> Json) -> Json {
    items.iter().map(write).collect()
}

fn write_warning(warning: &Warning) -> Json {
    let hint = warning.hint.terms().next().map(|_| json!(warning.hint));
    [json!(warning.message), json!(warning.place.as_ref().map(write_place))].into_iter().chain(hint).collect()
}

fn write_names(names: &[Name]) -> Json {
    each(names, |name| json!(**name))
}

fn write_validity(valid: &Validity) -> Json {
    each(valid.intervals(), |span| json!([span.from.0, span.to.0]))
}

fn write_place(place: &Place) -> Json {
    let (line, column) = place.line_and_column();
    json!([place.source.name, line, column, place.text().chars().take(MOST_CHARACTERS).collect::<String>()])
}

fn write_relation(relation: &NewRelation) -> Json {
    let column = |Column { name, kind, nullable }: &Column| {
        Json::from_iter([json!(name), json!(kind)].into_iter().chain(nullable.then_some(json!(true))))
    };
    json!([*relation.name, each(&relation.columns, column)])
}

fn write_rewrite(Rewrite { write, rewritten, retracted, united }: &Rewrite) -> Json {
    json!([write, rewritten, retracted, each(united, |own| json!([own.statement, own.into]))])
}

fn write_program(change: &ProgramChange) -> Json {
    let (added, removed) = (write_names(&change.constraints_added), write_names(&change.constraints_removed));
    json!([*change.name, change.dropped, change.rules_added, change.rules_removed, added, removed])
}

fn write_violation(violation: &Violation) -> Json {
    let (columns, values) = (write_names(&violation.columns), to_json(&violation.values));
    let warns = violation.severity == Severity::Warn;
    json!([*violation.constraint, warns, columns, values, write_validity(&violation.valid)])
}

/// The report of a committed transaction. What the log does not hold of it is empty.
pub(crate) fn read(transaction: &Transaction) -> Result<Report> {
    let blank = Report { repeated: true, ..Report::new(Some(transaction.tx), transaction.time) };
    if transaction.report.is_empty() {
        return Ok(blank);
    }
    read_report(&as_json(transaction)?, blank).ok_or_else(|| unreadable(transaction))
}

/// Takes from a transaction's report all that may quote an erased statement. Which statements its warnings,
/// violations, ends and rewrites came from is not known, so they all go.
pub(crate) fn scrub(transaction: &mut Transaction, is_left: &dyn Fn(u64) -> bool) -> Result<()> {
    if !transaction.is_erasure && !transaction.report.is_empty() {
        let mut report = Report { warnings: Vec::new(), violations: Vec::new(), ..read(transaction)? };
        report.ended.clear();
        report.rewrites.clear();
        report.replaced.retain(|old| is_left(old.statement));
        report.amended.retain(|own| is_left(own.statement));
        report.statements.retain(|(_, id)| is_left(*id));
        transaction.report = write(&report, transaction.request_id.is_some());
    }
    Ok(())
}

/// A report that is not empty, as the log holds it.
pub(crate) fn as_json(transaction: &Transaction) -> Result<Json> {
    serde_json::from_slice(&transaction.report).map_err(|_| unreadable(transaction))
}

fn unreadable(transaction: &Transaction) -> Error {
    let message = format!("the report of transaction {} cannot be read: restore a backup", transaction.tx);
    Error::new(ErrorCode::Corrupt, message)
}

fn read_report(json: &Json, blank: Report) -> Option<Report> {
    let [closed, extended, repeats, transactions, no_length] =
        [0, 1, 2, 3, 4].map(|at| json[10][0][at].as_u64().unwrap_or(0));
    let named = json.as_array()?.last()?;
    Some(Report {
        rewritten: named["rewritten"].as_u64().unwrap_or(0),
        rewrites: list(&named["rewrites"], read_rewrite)?,
        closed,
        extended,
        repeats,
        transactions,
        no_length,
        amended: list(&json[10][1], |json| {
            Some(Amended { statement: json[0].as_u64()?, fact: text(&json[1])?, valid: read_validity(&json[2])? })
        })?,
        asserted: json[0].as_u64()?,
        retracted: json[1].as_u64()?,
        warnings: list(&json[2], read_warning)?,
        ended: list(&json[3], |json| Some(Ended { fact: text(&json[0])?, at: Time(json[1].as_i64()?) }))?,
        replaced: list(&json[4], |json| {
            Some(Replaced { statement: json[0].as_u64()?, fact: text(&json[1])?, lost: read_validity(&json[2])? })
        })?,
        statements: list(&json[5], |json| Some((text(&json[0])?, json[1].as_u64()?)))?,
        programs: list(&json[6], read_program)?,
        violations: list(&json[7], read_violation)?,
        beliefs: json[8][0].as_u64().zip(json[8][1].as_u64()).map(|(gained, lost)| BeliefChange { gained, lost }),
        relations: list(&json[9], read_relation)?,
        ..blank
    })
}

fn list<T>(json: &Json, read: impl Fn(&Json) -> Option<T>) -> Option<Vec<T>> {
    json.as_array().into_iter().flatten().map(read).collect()
}

fn text<T: for<'a> From<&'a str>>(json: &Json) -> Option<T> {
    json.as_str().map(T::from)
}

fn read_warning(json: &Json) -> Option<Warning> {
    let mut warning = Warning::new(json[0].as_str()?, read_place(&json[1]));
    warning.hint = Option::deserialize(&json[2]).ok()?.unwrap_or_default();
    Some(warning)
}

fn read_validity(json: &Json) -> Option<Validity> {
    let spans = list(json, |span| Some(Interval::new(Time(span[0].as_i64()?), Time(span[1].as_i64()?))))?;
    Some(spans.into_iter().collect())
}

/// A place with the same line, column and text, in a script that is otherwise blank.
fn read_place(json: &Json) -> Option<Place> {
    let before =
        |json: &Json| usize::try_from(json.as_u64()?).ok()?.checked_sub(1).filter(|count| *count < MOST_BLANKS);
    let mut text = "\n".repeat(before(&json[1])?) + &" ".repeat(before(&json[2])?);
    let start = text.len();
    text += json[3].as_str()?;
    Some(Place { range: start..text.len(), source: Arc::new(SourceText { name: json[0].as_str()?.into(), text }) })
}

fn read_relation(json: &Json) -> Option<NewRelation> {
    let kind = |json: &Json| Type::ALL.into_iter().find(|kind| json == kind.name());
    let columns =
        list(&json[1], |json| Some(Column { name: text(&json[0]), kind: kind(&json[1]), nullable: json[2] == true }))?;
    Some(NewRelation { name: text(&json[0])?, columns })
}

fn read_rewrite(json: &Json) -> Option<Rewrite> {
    let united = list(&json[3], |json| Some(United { statement: json[0].as_u64()?, into: json[1].as_u64()? }))?;
    Some(Rewrite { write: text(&json[0])?, rewritten: json[1].as_u64()?, retracted: json[2].as_u64()?, united })
}

fn read_program(json: &Json) -> Option<ProgramChange> {
    Some(ProgramChange {
        name: text(&json[0])?,
        dropped: json[1].as_bool()?,
        rules_added: list(&json[2], text)?,
        rules_removed: list(&json[3], text)?,
        constraints_added: list(&json[4], text)?,
        constraints_removed: list(&json[5], text)?,
    })
}

fn read_violation(json: &Json) -> Option<Violation> {
    Some(Violation {
        constraint: text(&json[0])?,
        severity: if json[1].as_bool()? { Severity::Warn } else { Severity::Error },
        columns: list(&json[2], text)?,
        values: list(&json[3], |value| value_from_json(value).ok())?,
        valid: read_validity(&json[4])?,
    })
}
