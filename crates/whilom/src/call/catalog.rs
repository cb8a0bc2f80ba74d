//! The store's relations and programs, as the checker sees them.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use whilom_core::{Error, Message, Name, Result, SourceText};
use whilom_lang::{Column, Context, Parsed, Relation, RuleSet, Script};
use whilom_store::View;

use super::shapes;

/// Reads back the programs of one state.
pub(crate) fn load_rules(view: &View) -> Result<RuleSet> {
    let programs = view.programs()?.into_iter().map(|program| {
        let source = SourceText { name: format!("program {}", program.name), text: program.text.to_string() };
        (program.name, Arc::new(source))
    });
    let mut stored = Vec::new();
    for name in whilom_lang::yielding_names() {
        stored.extend(view.relation(name)?.map(|_| name));
    }
    RuleSet::load(programs, &stored)
}

/// What a text is checked against.
pub(crate) struct Catalog<'a> {
    view: &'a View,
    rules: &'a RuleSet,
    /// The latest state, if the relations or the rules are those of an earlier one.
    later: Option<&'a View>,
    /// The state whose rules these are, if it may not be `view`.
    ruled: Option<&'a View>,
    later_rules: OnceCell<Option<RuleSet>>,
    /// The checker's questions cannot fail, so a failed read waits here and then stands in for the checker's verdict.
    failure: RefCell<Option<Error>>,
}

impl<'a> Catalog<'a> {
    pub fn new(view: &'a View, rules: &'a RuleSet, later: Option<&'a View>) -> Self {
        Self { view, rules, later, ruled: None, later_rules: OnceCell::new(), failure: RefCell::new(None) }
    }

    /// The same, where the rules are those of the state `ruled`.
    pub fn under(self, ruled: &'a View) -> Self {
        Self { ruled: Some(ruled), ..self }
    }

    pub fn check(self, parsed: Parsed) -> Result<Script> {
        let script = parsed.check(Context { schema: &self, rules: self.rules, against_store: true });
        let mut script = self.failure.into_inner().map_or(script, Err)?;
        let goals = || script.goals.iter().map(|goal| &goal.rule);
        if let Some(ruled) = self.ruled.filter(|ruled| ruled.tx() != self.view.tx()) {
            shapes::check_fit(&shapes::named_by_stored(&script.rules, &script.stored, goals()), ruled, self.view)?;
        }
        // A script's writes may yet take the statements away, so its transaction is checked at the end.
        if script.writes.is_empty() {
            shapes::refuse_stated_aggregates(&script.rules, self.view, &super::state::NO_TABLES)?;
        }
        if let Some(later) = self.later {
            let warnings = shapes::warn_of_later_names(goals(), self.view, later)?;
            script.warnings.extend(warnings);
        }
        Ok(script)
    }

    fn attempt<T>(&self, read: Result<T>) -> Option<T> {
        read.map_err(|error| self.failure.replace(Some(error))).ok()
    }
}

impl whilom_lang::Schema for Catalog<'_> {
    fn relation(&self, name: &str) -> Option<Cow<'_, Relation>> {
        let found = match self.attempt(self.view.relation(name))? {
            Some(found) => found,
            // What is stored only later is empty, unless these rules mean something else by the name.
            None if self.rules.defines(name) => return None,
            None => self.attempt(self.later?.relation(name))??,
        };
        let columns = found.columns.iter().map(|column| Column {
            name: column.name.clone(),
            kind: column.kind,
            nullable: column.nullable,
        });
        let (name, key) = (found.name.clone(), found.key.clone().unwrap_or_default());
        Some(Cow::Owned(Relation { name, columns: columns.collect(), key, declared: found.declared }))
    }

    fn names(&self) -> Vec<Name> {
        let relations = self.attempt(self.later.unwrap_or(self.view).relations()).unwrap_or_default();
        relations.iter().map(|relation| relation.name.clone()).collect()
    }

    fn fate(&self, name: &str) -> Option<Message> {
        self.attempt(shapes::fate(self.view, name))?
    }

    fn is_defined_later(&self, name: &str) -> bool {
        let rules = self.later_rules.get_or_init(|| self.attempt(load_rules(self.later?)));
        rules.as_ref().is_some_and(|rules| rules.defines(name))
    }
}
