//! Reads that meet an altered relation: a name that is gone or not yet given, and rules for other columns.

use std::collections::BTreeSet;

use whilom_core::{Error, ErrorCode, Message, Name, Result, Warning, hinted};
use whilom_lang::checked::Rule;
use whilom_lang::{RuleSet, split_as_of};
use whilom_store::{Relation, Tx, View};

use super::past;
use super::state::Tables;

/// What became of the last relation that had a name which `view` does not know.
pub(crate) fn fate(view: &View, name: &str) -> Result<Option<Message>> {
    let Some(last) = view.shapes(name, 0)?.into_iter().next() else { return Ok(None) };
    let (tx, mut what) = (last.transactions.end, "dropped".to_owned());
    let then = view.as_of(tx.min(view.tx()))?;
    for relation in then.relations()? {
        for shape in then.shapes(&relation.name, tx)?.iter().filter(|shape| shape.transactions.start == tx) {
            if then.origin(shape)?.is_some_and(|origin| *origin.relation == *name) {
                what = format!("renamed to `{}`", relation.name);
            }
        }
    }
    Ok(Some(
        hinted(format!("`{name}` was {what} in transaction {tx}"), ": read what it held with <as_of> ").and(tx - 1),
    ))
}

/// The name that a relation of `view` had as of an earlier transaction, unless it was made since.
fn former_name(view: &View, name: &str, tx: Tx) -> Result<Option<Name>> {
    let mut shape = view.shapes(name, view.tx())?.pop();
    while let Some(later) = shape.take_if(|shape| shape.transactions.start > tx) {
        shape = view.shape_before(&later)?.map(|(_, earlier)| earlier);
    }
    Ok(shape.map(|shape| shape.relation.name.clone()))
}

/// Warns of each relation that `goals` read as empty in `view`, where it has another name than in `later`.
pub(crate) fn warn_of_later_names<'r>(
    goals: impl Iterator<Item = &'r Rule>,
    view: &View,
    later: &View,
) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for read in goals.flat_map(Rule::reads) {
        let (view, name) = past::locate(view, &read.atom.relation)?;
        let tx = view.tx();
        if view.relation(name)?.is_none()
            && let Some(former) = former_name(later, name, tx)?
        {
            let message =
                format!("as of transaction {tx}, `{name}` is empty, since that relation was still `{former}`");
            warnings.push(Warning::new(message, Some(read.place.clone())));
        }
    }
    Ok(warnings)
}

/// The relations that the `stored` rules name, among those of `rules` that some goals reach `as_of` a transaction, or
/// else with no `as of`.
pub(crate) fn named_by_stored<'r>(
    rules: &'r RuleSet,
    stored: &RuleSet,
    goals: impl Iterator<Item = &'r Rule>,
    as_of: Option<Tx>,
) -> BTreeSet<Name> {
    let mut names = BTreeSet::new();
    for name in rules.reach([], goals, |_, read| read.follows_rules()) {
        let (name, tx) = split_as_of(&name).map_or((&*name, None), |(plain, tx)| (plain, Some(tx)));
        if tx == as_of && stored.defines(name) {
            names.extend(stored.rules(name).flat_map(|rule| rule.reads()).map(|read| read.atom.relation.clone()));
            names.insert(name.into());
        }
    }
    names
}

/// Fails if a relation whose `rules` aggregate has statements, or rows in `tables`.
pub(crate) fn refuse_stated_aggregates(rules: &RuleSet, view: &View, tables: &Tables) -> Result<()> {
    for rule in rules.aggregating() {
        let name = &rule.heads[0].relation;
        if tables.contains_key(name) || past::relation(view, name)?.is_some_and(|stored| stored.statements > 0) {
            return Err(whilom_lang::aggregates::stated(rule).at(&rule.place));
        }
    }
    Ok(())
}

/// Fails if rules of the state `ruled` would read one of `names` as empty, or by the wrong columns, in `facts`.
pub(crate) fn check_fit<'n>(names: impl IntoIterator<Item = &'n Name>, ruled: &View, facts: &View) -> Result<()> {
    let (earlier, later) = if ruled.tx() < facts.tx() { (ruled, facts) } else { (facts, ruled) };
    let labels = |relation: &Relation| Vec::from_iter(relation.columns.iter().map(|column| column.name.clone()));
    for name in names.into_iter().filter(|_| ruled.tx() != facts.tx()) {
        let Some(expected) = ruled.relation(name)? else { continue };
        let (code, what) = match facts.relation(name)? {
            // A declaration may give the same columns new names.
            Some(found) if labels(&found) == labels(&expected) || later.shapes(name, earlier.tx())?.len() < 2 => {
                continue;
            }
            Some(_) => (ErrorCode::Arity, "has other columns".to_owned()),
            None if ruled.tx() < facts.tx() => (ErrorCode::UnknownRelation, "has been dropped or renamed".to_owned()),
            None => match former_name(ruled, name, facts.tx())? {
                Some(former) => (ErrorCode::UnknownRelation, format!("is still `{former}`")),
                None => continue,
            },
        };
        let message = format!(
            "the rules of transaction {} read `{name}`, which {what} as of transaction {}",
            ruled.tx(),
            facts.tx()
        );
        return Err(Error::new(code, message).hint(": leave out <rules_as_of>, or write local rules that fit"));
    }
    Ok(())
}
