//! Holds what whilom works out from changes to its own whole evaluations, which the oracle vouches for.

use std::collections::BTreeMap;

use whilom::{Answer, Database, Diff, Options, Result, Validity, Value};

use super::Tally;

type Rows = BTreeMap<Vec<Value>, Validity>;

/// What differs, and how.
pub type Fault = (&'static str, String);

fn rows(answer: &Answer) -> Rows {
    answer.rows().map(|row| (row.values(), row.valid())).collect()
}

fn same(kind: &'static str, about: &str, expected: &Rows, found: &Rows) -> Result<(), Fault> {
    if expected == found { Ok(()) } else { Err((kind, format!("{about}\nexpected {expected:?}\nactual   {found:?}"))) }
}

fn succeeds<T>(result: Result<T>) -> Result<T, Fault> {
    result.map_err(|error| ("unexpected error in a change", error.to_string()))
}

/// The stored beliefs and summaries must be what the rules derive from the statements.
pub fn beliefs(database: &Database, tally: &mut Tally) -> Result<(), Fault> {
    database.verify(&Options::new()).map_err(|error| ("the store is not sound", error.to_string()))?;
    for relation in succeeds(database.schema(&Options::new()))?.relations {
        let columns: Vec<_> = (0..relation.columns.len()).map(|column| format!("C{column}")).collect();
        let goal = format!("{}({})", relation.name, columns.join(", "));
        if !relation.materialized {
            relation.beliefs.map_or(Ok(()), |_| Err(("beliefs outlive `materialize`", goal)))?;
            continue;
        }
        let stored = succeeds(database.query_with(&goal, &Options::new().ever().explain()))?;
        let fresh = succeeds(database.query_with(&goal, &Options::new().ever().from_scratch()))?;
        let mut rules_run = stored.explanation.iter().flat_map(|explanation| &explanation.rules);
        if rules_run.any(|rule| rule.rule.source.name != "query") {
            return Err(("a goal derives what is believed", goal));
        }
        same("wrong beliefs", &goal, &rows(&fresh), &rows(&stored))?;
        if relation.beliefs != Some(fresh.intervals as u64) {
            return Err(("wrong count of beliefs", format!("{goal}: {:?}, not {}", relation.beliefs, fresh.intervals)));
        }
        tally.add("belief", stored.len());
    }
    Ok(())
}

/// A goal's diffs, history and watch must each give its answer as of every transaction.
pub fn follow(database: &Database, text: &str, options: &Options, tally: &mut Tally) -> Result<(), Fault> {
    let latest = succeeds(database.schema(&Options::new()))?.tx;
    // A diff from the empty store evaluates in full, and unlike a query reads a relation of later rules as empty.
    let whole = |tx| database.diff_with(text, 0, &options.clone().as_of(tx).from_scratch());
    let (Ok(history), Ok(wholes)) = (
        database.history_with(text, &options.clone().from_scratch()),
        (0..=latest).map(whole).collect::<Result<Vec<_>>>(),
    ) else {
        return Ok(());
    };
    let first: Rows =
        history.runs().filter(|run| run.first == 0).map(|run| (run.row.values(), run.row.valid())).collect();
    let answers: Vec<_> = wholes.iter().map(|diff| applied(first.clone(), diff)).collect();
    for (tx, expected) in (0..).zip(&answers) {
        if let Ok(answer) = database.query_with(text, &options.clone().as_of(tx)) {
            same("a whole diff differs from the query", &format!("as of {tx}"), &rows(&answer), expected)?;
        }
    }
    diffs(database, text, options, &answers, tally)?;
    runs(database, text, options, &answers, tally)
}

fn diffs(database: &Database, text: &str, options: &Options, answers: &[Rows], tally: &mut Tally) -> Result<(), Fault> {
    let latest = answers.len() as u64 - 1;
    let mut watch = succeeds(database.watch_with(text, 0, options))?.until(latest);
    let steps = (0..latest).flat_map(|since| [(since, since + 1), (since, since + 3)]);
    for (since, until) in steps.filter(|&(_, until)| until <= latest) {
        let (before, after, about) =
            (&answers[since as usize], &answers[until as usize], format!("{since} to {until}"));
        let mut diffs = vec![succeeds(database.diff_with(text, since, &options.clone().as_of(until)))?];
        if until == since + 1 && before != after {
            diffs.push(succeeds(watch.next().ok_or(("a watch misses a commit", about.clone()))?)?);
        }
        for diff in diffs {
            same("wrong rows added", &about, &without(after, before), &rows(&diff.added))?;
            same("wrong rows removed", &about, &without(before, after), &rows(&diff.removed))?;
            tally.add("row added", diff.added.len());
            tally.add("row removed", diff.removed.len());
        }
    }
    watch.next().map_or(Ok(()), |extra| Err(("a watch reports too much", format!("{extra:?}"))))
}

fn runs(database: &Database, text: &str, options: &Options, answers: &[Rows], tally: &mut Tally) -> Result<(), Fault> {
    let mut expected = Vec::new();
    for (first, answer) in answers.iter().enumerate() {
        for (tuple, valid) in answer.iter().filter(|&(t, valid)| first == 0 || answers[first - 1].get(t) != Some(valid))
        {
            let end = (first..answers.len()).find(|&tx| answers[tx].get(tuple) != Some(valid));
            expected.push((tuple.clone(), first as u64, end.map(|tx| tx as u64), valid.clone()));
        }
    }
    expected.sort();
    let history = succeeds(database.history_with(text, options))?;
    let mut found: Vec<_> = history.runs().map(|run| (run.row.values(), run.first, run.end, run.row.valid())).collect();
    if text.contains(" order by ") {
        found.sort();
    }
    tally.add("run that ended", found.iter().filter(|run| run.2.is_some()).count());
    if expected == found {
        Ok(())
    } else {
        Err(("wrong history", format!("expected {expected:?}\nactual   {found:?}")))
    }
}

fn without(all: &Rows, taken: &Rows) -> Rows {
    let left = |(tuple, valid): (&Vec<Value>, &Validity)| {
        (tuple.clone(), valid.subtract(&taken.get(tuple).cloned().unwrap_or_default()))
    };
    all.iter().map(left).filter(|(_, valid)| !valid.is_empty()).collect()
}

fn applied(before: Rows, diff: &Diff) -> Rows {
    let mut after = without(&before, &rows(&diff.removed));
    for (tuple, gained) in rows(&diff.added) {
        let valid = after.entry(tuple).or_default();
        *valid = valid.union(&gained);
    }
    after
}
