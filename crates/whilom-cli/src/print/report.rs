//! What a write did, and what constraints found.

use whilom::{Column, NewRelation, ProgramChange, Report, Rewrite, Value, Violation};

use super::words::{counted, one_line, validity};
use super::{Records, count, printable, single};
use crate::failure::Done;
use crate::session::Session;

pub fn report(session: &mut Session, report: &Report) -> Done {
    if report.repeated {
        session.note("note: this request id has committed before, so nothing was written now");
    }
    let row = vec![report.tx.map(count).into(), report.time.into(), count(report.asserted), count(report.retracted)];
    let record = Records { headings: &["tx", "time", "asserted", "retracted"], rows: vec![row] };
    single(session, report, &record, &report_text(report))
}

pub fn report_text(report: &Report) -> String {
    let what = match (report.tx, report.transactions) {
        (None, 0 | 1) => "dry run, nothing kept".into(),
        (None, count) => format!("dry run of {count} transactions, nothing kept"),
        (Some(tx), 0 | 1) => format!("transaction {tx}"),
        (Some(tx), count) => format!("transactions {} to {tx}", (tx + 1).saturating_sub(count)),
    };
    let mut lines = vec![format!("{what}: {} asserted, {} retracted", report.asserted, report.retracted)];
    lines[0].extend((report.rewritten > 0).then(|| format!(", {} rewritten", report.rewritten)));
    lines.extend(report.rewrites.iter().flat_map(rewrite_lines));
    lines.extend(report.relations.iter().map(relation_line));
    lines.extend((report.repeats > 0).then(|| format!("  {}", counted(report.repeats, "repeated row"))));
    lines.extend(
        (report.no_length > 0).then(|| format!("  {} of no length left out", counted(report.no_length, "row"))),
    );
    for (count, how) in [(report.closed, "closed"), (report.extended, "extended")] {
        lines.extend((count > 0).then(|| format!("  {} {how}", counted(count, "statement"))));
    }
    let amended = |own: &whilom::Amended| {
        format!("  {} (#{}) now holds {}", own.fact, own.statement, validity(own.valid.intervals()))
    };
    lines.extend(report.amended.iter().map(amended));
    let beliefs = report.beliefs.filter(|beliefs| beliefs.gained + beliefs.lost > 0);
    lines.extend(beliefs.map(|beliefs| format!("  beliefs: {} gained, {} lost", beliefs.gained, beliefs.lost)));
    lines.extend(report.statements.iter().map(|(name, id)| format!("  {name} is #{id}")));
    lines.extend(report.ended.iter().map(|e| format!("  {} ends at {}, its key's next start", e.fact, e.at.short())));
    let lost = |old: &whilom::Replaced| {
        format!("  replaced {} (#{}) {}", old.fact, old.statement, validity(old.lost.intervals()))
    };
    lines.extend(report.replaced.iter().map(lost));
    lines.extend(report.programs.iter().flat_map(program_lines));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn relation_line(relation: &NewRelation) -> String {
    let column = |column: &Column| {
        let name = column.name.as_deref().unwrap_or("_");
        column.kind.map_or(name.to_owned(), |kind| format!("{name}: {kind}{}", if column.nullable { "?" } else { "" }))
    };
    format!("  relation {}({})", relation.name, Vec::from_iter(relation.columns.iter().map(column)).join(", "))
}

fn rewrite_lines(Rewrite { write, rewritten, retracted, united, .. }: &Rewrite) -> Vec<String> {
    let what = match (*rewritten, *retracted) {
        (0, 0) => "no statement changed".to_owned(),
        (rewritten, 0) => format!("{} rewritten", counted(rewritten, "statement")),
        (_, ended) if united.is_empty() => format!("{} retracted", counted(ended, "statement")),
        (rewritten, ended) => format!("{} rewritten, {ended} made one with another", counted(rewritten, "statement")),
    };
    let united = united.iter().map(|own| format!("    #{} is now #{}", own.statement, own.into));
    std::iter::once(format!("  {write}: {what}")).chain(united).collect()
}

fn program_lines(change: &ProgramChange) -> Vec<String> {
    let name = &change.name;
    let [rules, constraints] = [(change.rules_added.len(), "rule"), (change.constraints_added.len(), "constraint")]
        .map(|(count, noun)| counted(count as u64, noun));
    let mut lines = vec![if change.dropped {
        format!("  program {name} is dropped")
    } else {
        format!("  program {name} gains {rules} and {constraints}")
    }];
    lines.extend(change.rules_removed.iter().map(|rule| format!("    - {}", one_line(rule))));
    lines.extend(change.constraints_removed.iter().map(|name| format!("    - constraint {name}")));
    lines.extend(change.rules_added.iter().map(|rule| format!("    + {}", one_line(rule))));
    lines.extend(change.constraints_added.iter().map(|name| format!("    + constraint {name}")));
    lines
}

pub fn violation_records(violations: &[Violation]) -> Records<'static> {
    let record = |violation: &Violation| {
        let pairs = violation.columns.iter().zip(&violation.values);
        let binding = pairs.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ");
        let (severity, valid) = (violation.severity.name(), validity(violation.valid.intervals()));
        [&violation.constraint, severity, &binding, &valid].map(Value::from).into()
    };
    Records { headings: &["constraint", "severity", "binding", "valid"], rows: violations.iter().map(record).collect() }
}

/// Lists violations on stderr.
pub fn violations_aside(violations: &[Violation]) {
    violation_records(violations).write_table(&mut std::io::stderr()).ok();
}
