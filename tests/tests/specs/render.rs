//! Results as the short lines that transcripts expect.

use whilom::{
    About, Answer, Check, Diff, Erasure, Error, History, Interval, Known, LogEntry, Outcome, Recall, Report, Rewrite,
    Schema, Seed, Seeding, Value, Violation, Warning,
};

pub fn outcome(outcome: &Outcome, header: bool) -> Vec<String> {
    let answers: Vec<_> = outcome.answers.iter().map(|found| answer(found, header)).collect();
    let report = outcome.report.as_ref().map(report).unwrap_or_default();
    [warnings(&outcome.warnings), report, answers.join(&"--".to_owned())].concat()
}

pub fn lone_answer(found: &Answer, header: bool) -> Vec<String> {
    [warnings(&found.warnings), answer(found, header)].concat()
}

pub fn lone_report(written: &Report) -> Vec<String> {
    [warnings(&written.warnings), report(written)].concat()
}

pub fn error(error: &Error) -> Vec<String> {
    let errors = std::iter::once(error).chain(&error.more);
    let lines = errors.map(|error| format!("error {}: {}", error.code.name(), error.message));
    lines.chain(error.violations.iter().map(violation)).collect()
}

pub fn check(check: &Check) -> Vec<String> {
    let verdict = if check.failed { "failed" } else { "passed" };
    [warnings(&check.warnings), vec![verdict.to_owned()], check.violations.iter().map(violation).collect()].concat()
}

pub fn about(about: &About) -> Vec<String> {
    let nearest = about.nearest.iter().map(|text| format!("nearest {text}"));
    let more = about.truncated.then(|| format!("of {}, with more in {}", about.total, about.more_in.join(", ")));
    about.facts.iter().map(known).chain(nearest).chain(more).collect()
}

pub fn recall(recall: &Recall) -> Vec<String> {
    let mut lines = warnings(&recall.warnings);
    for hit in &recall.hits {
        lines.push(found(Some(hit.statement), (&hit.relation, &hit.values), hit.valid.intervals(), hit.holds_now));
        lines.extend(hit.cited_by.iter().map(|fact| format!("cited by {}", known(fact))));
        lines.extend((hit.more_citing > 0).then(|| format!("and {} more", hit.more_citing)));
    }
    lines.extend(recall.truncated.then(|| "of more".into()));
    lines
}

fn known(fact: &Known) -> String {
    found(fact.statement, (&fact.relation, &fact.values), fact.valid.intervals(), fact.holds_now)
}

fn found(id: Option<u64>, (relation, values): (&str, &[Value]), valid: &[Interval], holds_now: bool) -> String {
    let source = id.map_or("belief".into(), |id| format!("#{id}"));
    let values = Vec::from_iter(values.iter().map(Value::to_string)).join(", ").replace('"', "");
    let spans = valid.iter().filter(|span| **span != Interval::ALWAYS);
    let valid = String::from_iter(spans.map(|span| format!(" {}..{}", span.from.short(), span.to.short())));
    format!("{source} {relation}({values}){valid}{}", if holds_now { "" } else { " not now" })
}

pub fn diff(diff: &Diff) -> Vec<String> {
    let side = |sign: &str, found: &Answer| {
        Vec::from_iter(answer(found, false).iter().filter(|_| found.tuples > 0).map(|row| format!("{sign} {row}")))
    };
    [vec![format!("{} to {}", diff.since, diff.until)], side("+", &diff.added), side("-", &diff.removed)].concat()
}

pub fn erasure(erasure: &Erasure) -> Vec<String> {
    let ids: String = erasure.statements.iter().map(|erased| format!(" #{}", erased.statement)).collect();
    let head = erasure.tx.map_or(format!("would erase{ids}"), |tx| format!("tx {tx}: erased{ids}"));
    let place = |word, it: &whilom::Occurrence| {
        format!("{} {word} {} {}", it.value, whilom::output::to_json(&it.site).as_str().unwrap(), it.name)
    };
    let places = erasure.redacted.iter().map(|it| place("from", it));
    let places = places.chain(erasure.remaining.iter().map(|it| place("in", it)));
    std::iter::once(head).chain(places.map(|place| place.trim_end().to_owned())).collect()
}

pub fn history(history: &History) -> Vec<String> {
    let runs = history.runs().zip(answer(&history.answer, false));
    runs.map(|(run, row)| format!("{}..{}: {row}", run.first, run.end.map(|tx| tx.to_string()).unwrap_or_default()))
        .collect()
}

pub fn seeding(seeding: &Seeding) -> Vec<String> {
    let line = |seed: &Seed| {
        let check = if seed.scans.is_empty() { "seeded".into() } else { format!("all of {}", seed.scans.join(", ")) };
        format!("{}: {}{} {check}", seeding.constraint, if seed.gains { "+" } else { "-" }, seed.relation)
    };
    seeding.seeds.iter().filter(|seed| seed.checked).map(line).collect()
}

pub fn log_entry(entry: &LogEntry) -> String {
    let line = format!("{} {} +{} -{}", entry.tx, entry.time.short(), entry.asserted, entry.retracted);
    let line = if entry.rewritten > 0 { format!("{line} ~{}", entry.rewritten) } else { line };
    let line = line + if entry.erasure { " erasure" } else { "" };
    let line = entry.clock.iter().fold(line, |line, clock| format!("{line} clock={}", clock.short()));
    entry.meta.iter().fold(line, |line, (key, value)| format!("{line} {key}={value}"))
}

pub fn schema(schema: &Schema) -> Vec<String> {
    let relations = schema.relations.iter().map(|relation| {
        let types: Vec<_> =
            relation.columns.iter().map(|column| column.kind.map_or("any", |kind| kind.name())).collect();
        let materialized = if relation.materialized { ", materialized" } else { "" };
        let (name, statements, rules) = (&relation.name, relation.statements, relation.rules);
        format!("{name}({}): {statements} statements, {rules} rules{materialized}", types.join(", "))
    });
    relations.chain(schema.programs.iter().map(|program| format!("program {}", program.name))).collect()
}

pub fn explanation(answer: &Answer) -> Vec<String> {
    let explanation = answer.explanation.as_ref().unwrap();
    let rules: Vec<_> = explanation.rules.iter().map(|rule| rule.rule.text()).collect();
    vec![format!("{}: {} rows", explanation.goal, answer.tuples), rules.join(" ")]
}

pub fn warnings(warnings: &[Warning]) -> Vec<String> {
    warnings.iter().map(|warning| format!("warning: {}", warning.message)).collect()
}

fn answer(answer: &Answer, header: bool) -> Vec<String> {
    let at = answer.at.map(|time| format!(" at {}", time.short())).unwrap_or_default();
    let mut lines = Vec::from_iter(header.then(|| format!("tx {}{at}: {}", answer.tx, answer.columns.join(", "))));
    let shown = |spans| if answer.at.is_some() { String::new() } else { intervals(spans) };
    lines.extend(answer.rows().map(|row| values(&row.values()) + &shown(row.intervals())));
    lines.extend(answer.cut.then(|| format!("cut from {} rows", answer.tuples)));
    lines.extend(answer.counted.then(|| format!("{} tuples, {} intervals", answer.tuples, answer.intervals)));
    lines.extend((answer.tuples == 0).then(|| "no rows".to_owned()));
    lines
}

fn report(report: &Report) -> Vec<String> {
    let tx = report.tx.map_or("dry run".to_owned(), |tx| format!("tx {tx}"));
    let mut lines = vec![format!("{tx}: +{} -{}", report.asserted, report.retracted)];
    lines.extend(report.beliefs.map(|beliefs| format!("beliefs +{} -{}", beliefs.gained, beliefs.lost)));
    let counts = [("repeats", report.repeats), ("closed", report.closed), ("extended", report.extended)];
    lines.extend(counts.iter().filter(|(_, count)| *count > 0).map(|(name, count)| format!("{name} {count}")));
    for own in &report.amended {
        lines.push(format!("amended #{} {}{}", own.statement, own.fact, intervals(own.valid.intervals())));
    }
    lines.extend(report.ended.iter().map(|ended| format!("ended {} at {}", ended.fact, ended.at.short())));
    for old in &report.replaced {
        lines.push(format!("replaced #{} {}{}", old.statement, old.fact, intervals(old.lost.intervals())));
    }
    for Rewrite { write, rewritten, retracted, united, .. } in &report.rewrites {
        let united: String = united.iter().map(|own| format!(" #{}>#{}", own.statement, own.into)).collect();
        lines.push(format!("{write}: ~{rewritten} -{retracted}{united}"));
    }
    lines.extend(report.statements.iter().map(|(name, id)| format!("{name} = #{id}")));
    for change in &report.programs {
        let mut line =
            format!("program {}: +{} -{} rules", change.name, change.rules_added.len(), change.rules_removed.len());
        line.extend(change.constraints_added.iter().map(|name| format!(" +{name}")));
        line.extend(change.constraints_removed.iter().map(|name| format!(" -{name}")));
        lines.push(line);
    }
    lines.extend(report.violations.iter().map(violation));
    lines
}

fn violation(violation: &Violation) -> String {
    format!("{}: {}{}", violation.constraint, values(&violation.values), intervals(violation.valid.intervals()))
}

/// Words go unquoted, and the row of a goal with no columns is `yes`.
fn values(values: &[Value]) -> String {
    let word =
        |value: &Value| value.as_str().filter(|text| text.bytes().all(|c| c.is_ascii_lowercase())).map(str::to_owned);
    let cells: Vec<_> = values.iter().map(|value| word(value).unwrap_or_else(|| value.to_string())).collect();
    if cells.is_empty() { "yes".to_owned() } else { cells.join(", ") }
}

fn intervals(spans: &[Interval]) -> String {
    spans.iter().filter(|&&span| span != Interval::ALWAYS).map(|span| format!(" {span:?}")).collect()
}
