//! What one evaluation reads: statements, rules and attached tables.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use whilom_core::{Bound, Dictionary, Guard, Interval, Name, Result, Rows};
use whilom_engine::{Description, Source};
use whilom_lang::RuleSet;
use whilom_lang::checked::Rule;
use whilom_plan::{Plan, Rulebook, Stored, Tag, Version};
use whilom_store::{Part, Selection, View};

use super::past;

/// Relations that go straight to the engine, as codes of the call's dictionary. They have no statements.
pub(crate) type Tables = BTreeMap<Name, Arc<Rows>>;

/// The name under which [`Tables`] has the copy numbers of a table that repeats rows, as one column. Rows that were added
/// later have none there, and are no copies.
pub(crate) fn copy_numbers_of(relation: &str) -> Name {
    format!("{relation}#copies").into()
}

/// No tables.
pub(crate) static NO_TABLES: Tables = Tables::new();

/// One state of the store under one set of rules.
#[derive(Clone, Copy)]
pub(crate) struct State<'a> {
    pub view: &'a View,
    pub rules: &'a RuleSet,
    /// A table hides the store's relation of the same name.
    pub tables: &'a Tables,
    pub guard: &'a Guard,
}

impl<'a> State<'a> {
    /// A goal, and then the local rules that it reaches.
    pub fn own_rules<'r>(&self, goal: &'r Rule) -> Vec<&'r Rule>
    where
        'a: 'r,
    {
        let rules = self.rules;
        let reached = if rules.has_local() { rules.reach([], [goal], |_, _| true) } else { Vec::new() };
        let helpers = reached.iter().filter(|name| rules.defines_locally(name)).flat_map(|name| rules.rules(name));
        [goal].into_iter().chain(helpers.map(|rule| &**rule)).collect()
    }

    pub fn plan(&self, goal: &Rule) -> Plan {
        Plan::new(goal, self)
    }

    fn table(&self, relation: &Stored) -> Option<&Arc<Rows>> {
        let has_tag = |tag| tag == Tag::Copy && self.copy_numbers(&relation.name).is_some();
        self.tables.get(&relation.name).filter(|_| relation.tag.is_none_or(has_tag))
    }

    fn copy_numbers(&self, relation: &str) -> Option<&Arc<Rows>> {
        self.tables.get(&copy_numbers_of(relation))
    }
}

impl Rulebook for State<'_> {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        self.rules.rules(relation).cloned().collect()
    }

    fn is_stored(&self, relation: &str) -> bool {
        self.tables.contains_key(relation) || is_stored(self.view, self.rules, relation)
    }

    fn has_copies(&self, relation: &str) -> bool {
        self.copy_numbers(relation).is_some() || has_copies(self.view, relation)
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        let has_null = |rows: &Rows, column: usize| rows.columns[column].contains(&Dictionary::NULL);
        match self.tables.get(relation) {
            Some(rows) => (0..rows.columns.len()).filter(|&column| has_null(rows, column)).collect(),
            None => null_columns(self.view, relation),
        }
    }
}

/// Whether the store has rows for a relation, beside any that `rules` give it. Rules can take the name of `sys_value`.
pub(crate) fn is_stored(view: &View, rules: &RuleSet, relation: &str) -> bool {
    let lists_values = || past::locate(view, relation).and_then(|(view, name)| view.lists_values(name));
    let is_taken = rules.defines(relation) && lists_values().unwrap_or(false);
    // A catalog that cannot be read fails the evaluation, which reads it again.
    !is_taken && !matches!(past::relation(view, relation), Ok(None))
}

/// The columns in which a relation's statements have had `null`.
pub(crate) fn null_columns(view: &View, relation: &str) -> Vec<usize> {
    past::relation(view, relation).ok().flatten().map(|found| found.null_columns.clone()).unwrap_or_default()
}

/// Whether a relation has had statements that are copies of others.
pub(crate) fn has_copies(view: &View, relation: &str) -> bool {
    past::relation(view, relation).ok().flatten().is_some_and(|found| found.has_copies)
}

impl Source for State<'_> {
    fn describe(&mut self, relation: &Stored) -> Result<Description> {
        if let Some(rows) = self.table(relation) {
            return Ok(Description { rows: rows.len, timed: rows.spans.is_some(), indexed: false });
        }
        describe(self.view, &relation.name, read(relation, Interval::ALWAYS).part)
    }

    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>> {
        match self.table(relation) {
            Some(rows) if let Some(numbers) = relation.tag.and_then(|_| self.copy_numbers(&relation.name)) => {
                let mut rows = Rows::clone(rows);
                rows.columns.push_mut(numbers.columns[0].clone()).resize(rows.len, 0);
                Ok(rows.into())
            }
            Some(rows) => Ok(rows.clone()),
            None => {
                let (view, read) = locate(self.view, read(relation, window))?;
                view.scan(read, dictionary, self.guard).map(Arc::new)
            }
        }
    }

    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        let (view, read) = locate(self.view, read(relation, window))?;
        view.probe(read, columns, keys, dictionary, self.guard)
    }

    fn has_few_rows(
        &mut self,
        relation: &Stored,
        values: (usize, &Rows),
        most: usize,
        dictionary: &Dictionary,
    ) -> Result<bool> {
        let (view, read) = locate(self.view, read(relation, Interval::ALWAYS))?;
        view.has_few_rows(read, values, most, dictionary, self.guard)
    }

    fn rows_within(&mut self, relation: &Stored, bounds: &[(usize, Bound)]) -> Result<Option<usize>> {
        let (view, read) = locate(self.view, read(relation, Interval::ALWAYS))?;
        view.rows_within(read, bounds)
    }

    fn seek(
        &mut self,
        relation: &Stored,
        bounds: &[(usize, Bound)],
        key: (&[usize], &Rows),
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        let (view, read) = locate(self.view, read(relation, window))?;
        view.seek(read, bounds, key, dictionary, self.guard)
    }
}

pub(crate) fn describe(view: &View, relation: &str, part: Part) -> Result<Description> {
    let (view, relation) = past::locate(view, relation)?;
    let counts = match part {
        Part::Beliefs => view.beliefs(relation)?.map(|found| (found.rows, found.timed)),
        _ => view.relation(relation)?.map(|found| (found.statements, found.timed)),
    };
    let (rows, timed) = counts.unwrap_or_default();
    Ok(Description { rows: usize::try_from(rows).unwrap_or(usize::MAX), timed: timed > 0, indexed: true })
}

pub(crate) fn read(relation: &Stored, window: Interval) -> Selection<'_> {
    let part = match relation {
        Stored { version: Version::Believed, .. } => Part::Beliefs,
        Stored { tag: Some(Tag::Id), .. } => Part::WithIds,
        Stored { tag: Some(Tag::Copy), .. } => Part::WithCopies,
        _ => Part::Tuples,
    };
    Selection { relation: &relation.name, arity: relation.arity, part, window, uses: &relation.uses }
}

/// The state in which a rule of `view` makes a read, and the read as the store knows it.
pub(crate) fn locate<'v, 'r>(view: &'v View, read: Selection<'r>) -> Result<(Cow<'v, View>, Selection<'r>)> {
    let (view, relation) = past::locate(view, read.relation)?;
    Ok((view, Selection { relation, ..read }))
}

/// The further column that a part has.
pub(crate) fn tag_of(part: Part) -> Option<Tag> {
    match part {
        Part::WithIds => Some(Tag::Id),
        Part::WithCopies => Some(Tag::Copy),
        Part::Tuples | Part::Beliefs => None,
    }
}
