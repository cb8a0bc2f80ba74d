//! The store's relations and programs, as the checker sees them.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Error, Guard, Message, Name, Result, SourceText};
use whilom_lang::checked::Expr;
use whilom_lang::{Column, Context, Parsed, Relation, RuleSet, Schema, Script, split_as_of};
use whilom_store::{Tx, View};

use super::past::{self, Past};
use super::shapes;

/// Reads back the programs of one state.
pub(crate) fn load_rules(view: &View) -> Result<RuleSet> {
    let programs = view.programs()?.into_iter().map(|program| {
        let source = SourceText { name: format!("program {}", program.name), text: program.text.to_string() };
        (program.name, Arc::new(source))
    });
    let no_rules = RuleSet::default();
    let catalog = Catalog::new(view, &no_rules, None);
    let rules = RuleSet::load(programs, &catalog);
    catalog.failure.take().map_or(rules, Err)
}

/// How the transaction of an `as of` is found.
#[derive(Clone, Copy)]
enum Moments<'a> {
    Asked(Past<'a>),
    /// As an earlier check of the same text found them.
    Settled(&'a [(Expr, Tx)]),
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
    moments: Moments<'a>,
    /// Whether the caller has named the rules, which then apply to every state that is read.
    has_fixed_rules: bool,
    /// The rules of each transaction that is read with `as of`.
    rules_then: RefCell<HashMap<Tx, RuleSet>>,
    /// The checker's questions cannot fail, so a failed read waits here and then stands in for the checker's verdict.
    failure: RefCell<Option<Error>>,
}

impl<'a> Catalog<'a> {
    pub fn new(view: &'a View, rules: &'a RuleSet, later: Option<&'a View>) -> Self {
        let ((later_rules, rules_then, failure), moments) = (Default::default(), Moments::Settled(&[]));
        Self { view, rules, later, ruled: None, later_rules, moments, has_fixed_rules: false, rules_then, failure }
    }

    /// The same, where the rules are those of the state `ruled`.
    pub fn under(self, ruled: &'a View) -> Self {
        Self { ruled: Some(ruled), ..self }
    }

    /// The same for a text that may have `as of`.
    pub fn reading(self, past: Past<'a>) -> Self {
        Self { moments: Moments::Asked(past), has_fixed_rules: past.options.rules_as_of.is_some(), ..self }
    }

    /// The same for a text that was checked before as `script`, and is to read the same transactions.
    pub fn reading_as(self, script: &'a Script, has_fixed_rules: bool) -> Self {
        Self { moments: Moments::Settled(&script.moments), has_fixed_rules, ..self }
    }

    pub fn check(self, parsed: Parsed) -> Result<Script> {
        self.check_within(parsed, &Guard::default())
    }

    pub fn check_within(self, parsed: Parsed, guard: &Guard) -> Result<Script> {
        let script = parsed.check_within(Context { schema: &self, rules: self.rules, against_store: true }, guard);
        let mut script = self.failure.take().map_or(script, Err)?;
        let goals = || script.goals.iter().map(|goal| &goal.rule);
        if let Some(ruled) = self.ruled {
            let earlier = script.moments.iter().map(|(_, tx)| Some(*tx)).filter(|_| self.has_fixed_rules);
            for as_of in earlier.chain((ruled.tx() != self.view.tx()).then_some(None)) {
                let names = shapes::named_by_stored(&script.rules, &script.stored, goals(), as_of);
                shapes::check_fit(&names, ruled, &self.view.as_of(as_of.unwrap_or(self.view.tx()))?)?;
            }
        }
        // A script's writes may yet take the statements away, so its transaction is checked at the end.
        if script.writes.is_empty() {
            shapes::refuse_stated_aggregates(&script.rules, self.view, &super::state::NO_TABLES)?;
        }
        if let Moments::Asked(past) = self.moments {
            script.warnings.extend(past.warn_of_moving_pages(&script.moments, self.view));
        }
        if self.later.is_some() || !script.moments.is_empty() {
            let warnings = shapes::warn_of_later_names(goals(), self.view, self.later.unwrap_or(self.view))?;
            script.warnings.extend(warnings);
        }
        Ok(script)
    }

    fn find(&self, name: &str) -> Result<Option<Relation>> {
        let as_of = split_as_of(name).map(|(_, tx)| tx);
        let (view, name) = past::locate(self.view, name)?;
        // The checker knows that one itself, and when a text takes its name.
        if view.lists_values(name)? {
            return Ok(None);
        }
        let later = self.later.or(as_of.map(|_| self.view));
        let found = match (view.relation(name)?, later) {
            (Some(found), _) => found,
            (None, None) => return Ok(None),
            // What is stored only later is empty, unless these rules mean something else by the name.
            (None, Some(later)) => match (later.relation(name)?, as_of) {
                (Some(found), None) if !self.rules.defines(name) => found,
                (Some(found), Some(tx)) if !self.rules_as_of(tx)?.defines(name) => found,
                _ => return Ok(None),
            },
        };
        let column = |column: &whilom_store::Column| Column {
            name: column.name.clone(),
            kind: column.kind,
            nullable: column.nullable,
        };
        let mut columns = Vec::from_iter(found.columns.iter().map(column));
        // Columns that got their names only later have had their places all along.
        if let Some(later) = later.filter(|_| columns.iter().all(|column| column.name.is_none()))
            && let Some(shape) = later.shapes(name, view.tx())?.pop()
        {
            columns.iter_mut().zip(&shape.relation.columns).for_each(|(own, named)| own.name.clone_from(&named.name));
        }
        let (name, key) = (found.name.clone(), found.key.clone().unwrap_or_default());
        Ok(Some(Relation { name, columns, key, declared: found.declared }))
    }

    fn attempt<T>(&self, read: Result<T>) -> Option<T> {
        read.map_err(|error| self.failure.replace(Some(error))).ok()
    }
}

impl Schema for Catalog<'_> {
    fn relation(&self, name: &str) -> Option<Cow<'_, Relation>> {
        self.attempt(self.find(name))?.map(Cow::Owned)
    }

    fn names(&self) -> Vec<Name> {
        let relations = self.attempt(self.later.unwrap_or(self.view).relations()).unwrap_or_default();
        relations.iter().map(|relation| relation.name.clone()).collect()
    }

    fn fate(&self, name: &str) -> Option<Message> {
        self.attempt(past::locate(self.view, name).and_then(|(view, name)| shapes::fate(&view, name)))?
    }

    fn is_stored_later(&self, name: &str) -> bool {
        // Without `ruled`, the text is one that is followed through many states, and a name means the same in each.
        let is_followed = self.ruled.is_none() && split_as_of(name).is_none();
        !is_followed && self.attempt(past::relation(self.view, name)).is_some_and(|found| found.is_none())
    }

    fn is_defined_later(&self, name: &str) -> bool {
        let rules = self.later_rules.get_or_init(|| self.attempt(load_rules(self.later?)));
        let name = split_as_of(name).map_or(name, |(plain, _)| plain);
        rules.as_ref().is_some_and(|rules| rules.defines(name))
    }

    fn transaction(&self, moment: &Expr) -> Result<Tx> {
        match self.moments {
            Moments::Asked(past) => past.transaction(moment),
            Moments::Settled(all) => Ok(all.iter().find(|(own, _)| own == moment).map_or(self.view.tx(), |own| own.1)),
        }
    }

    fn rules_as_of(&self, tx: Tx) -> Result<RuleSet> {
        if self.has_fixed_rules {
            return Ok(self.rules.clone());
        } else if let Some(known) = self.rules_then.borrow().get(&tx) {
            return Ok(known.clone());
        }
        let rules = load_rules(&self.view.as_of(tx)?)?;
        self.rules_then.borrow_mut().insert(tx, rules.clone());
        Ok(rules)
    }
}
