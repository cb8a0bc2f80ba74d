//! The checks that need to know what exists: names, arities, types, keys and strata.

mod alter;
mod catalog;
mod rules;
mod search;
mod shadowing;
mod states;
mod writes;

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{ErrorCode, Guard, Message, Name, Place, Result, hinted};

use self::catalog::Catalog;
use self::states::States;
use crate::checked::Rule;
use crate::diagnostics::Diagnostics;
use crate::parsed::{LocalRule, Parsed};
use crate::schema::VALUES;
use crate::yielding::Yielding;
use crate::{Parameters, Program, RuleSet, Schema, Script, Write, split_as_of};

/// Everything that a text is checked against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The relations that are declared or stored.
    pub schema: &'a dyn Schema,
    /// The stored programs.
    pub rules: &'a RuleSet,
    /// False in `run`, where nothing outlives the script: there local rules need no goal and no `extend`, constraints
    /// need no program, and an undeclared column takes any type.
    pub against_store: bool,
}

struct Checker<'a> {
    catalog: Catalog<'a>,
    diagnostics: Diagnostics,
    parameters: Parameters,
}

impl Parsed {
    /// Makes the remaining checks, but for [`Parameters::check`].
    pub fn check(self, context: Context<'_>) -> Result<Script> {
        self.check_within(context, &Guard::default())
    }

    /// The same within a call's limits, which matter where the text must be read again.
    pub fn check_within(mut self, context: Context<'_>, guard: &Guard) -> Result<Script> {
        self = self.yielding_names(context, guard);
        check(self.with_columns_of(context.schema, context.rules, guard)?, context)
    }
}

fn check(parsed: Parsed, context: Context<'_>) -> Result<Script> {
    let has_states = parsed.first_as_of().is_some() || parsed.names_columns();
    let Parsed {
        mut writes,
        mut goals,
        rules: mut local,
        constraints,
        materialized,
        search,
        mut doubtful,
        keeps_rules,
        mut diagnostics,
        ..
    } = parsed;
    if diagnostics.is_full() {
        diagnostics.outcome()?;
    }
    let stored = writes::apply_programs(&mut writes, context, &doubtful, &mut diagnostics)?;
    let (mut parameters, mut earlier, mut moments, mut derived) =
        (Parameters::default(), Vec::new(), Vec::new(), HashSet::default());
    if has_states {
        let mut states = States::new(context, &writes, (&mut diagnostics, &mut parameters, &mut doubtful));
        states.derivations(&mut writes);
        let copies = states.goals(&mut goals, &stored, &local);
        (local, earlier) = (copies.local(), copies.stored);
        (moments, derived) = (Vec::from_iter(states.moments), states.derived);
    }
    let rules = stored.with_local(earlier.iter().chain(local.iter().map(|local| &local.rule)), constraints.clone());
    let mut catalog = Catalog::new(context, &stored, &rules, &doubtful);
    catalog.derived_in_the_past = derived;
    catalog.has_alterations = writes.iter().any(|write| matches!(write, Write::Alter(..)));
    let mut checker = Checker { catalog, diagnostics, parameters };

    writes.iter().for_each(|write| checker.write(write));
    checker.catalog.finish_writes();
    checker.programs(&writes, &stored);
    Yielding::all().iter().for_each(|built_in| checker.keep_name(built_in, &stored));
    checker.keep_values(&stored);
    checker.local_rules(&local, keeps_rules || !goals.is_empty());
    for constraint in &constraints {
        checker.refuse_unstored("constraint", &constraint.rule.place);
        checker.body(&constraint.rule, &rules);
    }
    for (name, place) in &materialized {
        checker.refuse_unstored("`materialize`", place);
        checker.materialized(name, place, &rules);
    }
    checker.search_settings(&search, &rules);
    if !constraints.is_empty() {
        checker.constraint_names(&rules);
    }
    goals.iter().for_each(|goal| checker.goal(goal, &rules));

    let Checker { diagnostics, parameters, .. } = checker;
    let language = search.languages.first().map(|(language, _)| *language);
    Ok(Script { warnings: diagnostics.finish()?, writes, goals, stored, rules, language, parameters, moments })
}

/// Why a local rule with no `extend` may not conclude `name`.
fn already_known(name: &str) -> Message {
    let cause = format!(
        "the store already knows `{name}`, and this would add to it for these goals only: start it with `extend` if \
         that is meant, or choose another name; "
    );
    hinted(cause, "<execute()> stores facts, and `program NAME { … }` rules")
}

impl Checker<'_> {
    /// Checks the stored programs as the script leaves them, if it changes them or anything that they rely on.
    fn programs(&mut self, writes: &[Write], stored: &RuleSet) {
        if !writes
            .iter()
            .any(|write| matches!(write, Write::Declare(..) | Write::Alter(..) | Write::Define(_) | Write::Drop(..)))
        {
            return;
        }
        // In `run` nothing is kept, so a program may as well read the local rules.
        let visible = if self.catalog.context.against_store { stored } else { self.catalog.rules };
        for (name, program) in stored.programs() {
            let is_old = !writes.iter().any(|write| matches!(write, Write::Define(own) if own.name == *name));
            self.diagnostics.is_quiet = is_old;
            if is_old {
                self.shifted_columns(program);
            }

            for rule in &program.rules {
                self.rule(rule, visible);
            }
            program.constraints.iter().for_each(|constraint| self.body(&constraint.rule, visible));
            program.materialized.iter().for_each(|(name, place)| self.materialized(name, place, visible));
            self.refuse_search(program);
            self.searchable(&program.search, visible);
            // Or else the program could not be stored again as it is, or would bring the old relation back.
            for (name, arity, place) in &program.declared {
                if self.catalog.altered.contains(name) {
                    self.existing(name, *arity, place, visible);
                }
            }
        }
        self.diagnostics.is_quiet = false;
        self.constraint_names(stored);
        stored.check_strata(&stored.relations(), &mut self.diagnostics);
    }

    /// Refuses a new relation with the name of a built-in that a stored program has, whose meaning that would change.
    fn keep_name(&mut self, built_in: &Yielding, stored: &RuleSet) {
        let word = built_in.name;
        if !self.catalog.has_written(word)
            && (stored.has_programs_of(self.catalog.context.rules) || !stored.defines(word))
        {
            return;
        }
        for (name, program) in stored.programs() {
            self.refuse_taking(word, (name, program), |rule| built_in.is_used_by(rule));
        }
    }

    /// The same for `sys_value`, whose readers can be told from those of a relation only by when they were stored.
    fn keep_values(&mut self, stored: &RuleSet) {
        let Context { schema, rules: before, .. } = self.catalog.context;
        let is_taken = self.catalog.has_written(VALUES) || self.catalog.rules.defines(VALUES);
        if !is_taken || before.defines(VALUES) || schema.relation(VALUES).is_some() {
            return;
        }
        for (name, program) in before.programs().iter().filter(|(name, _)| stored.programs().contains_key(*name)) {
            let reads_it = |rule: &Rule| rule.reads().iter().any(|read| *read.atom.relation == *VALUES);
            self.refuse_taking(VALUES, (name, program), reads_it);
        }
    }

    fn refuse_taking(&mut self, word: &str, (name, program): (&str, &Program), uses_it: impl Fn(&Rule) -> bool) {
        let mut rules = program.rules.iter().map(|rule| &**rule).chain(program.constraints.iter().map(|own| &own.rule));
        if let Some(rule) = rules.find(|rule| uses_it(rule)) {
            let message = format!(
                "the program `{name}` uses the built-in `{word}`, so no relation can have that name: choose another"
            );
            self.diagnostics.error(ErrorCode::Ambiguous, &rule.place, message);
        }
    }

    fn local_rules(&mut self, local: &[LocalRule], are_used: bool) {
        let rules = self.catalog.rules;
        if let Some(first) = local.first().filter(|_| !are_used && self.catalog.doubtful.is_empty()) {
            self.refuse_unstored("rule", &first.rule.place);
        }
        for LocalRule { rule, extends, .. } in local {
            if self.catalog.context.against_store {
                let present = rule.heads.iter().filter(|head| split_as_of(&head.relation).is_none());
                present.for_each(|head| self.local_head(&head.relation, *extends, &rule.place));
            }
            self.rule(rule, rules);
        }
        let has_aggregates = rules.aggregating().next().is_some();
        let may_clash = local.iter().filter(|local| has_aggregates || !local.rule.body.is_empty());
        if may_clash.clone().next().is_some() {
            let heads = may_clash.flat_map(|local| &local.rule.heads).map(|head| &head.relation);
            rules.check_strata(heads, &mut self.diagnostics);
        }
    }

    fn local_head(&mut self, name: &Name, extends: bool, place: &Place) {
        let is_known = self.catalog.relation(name).is_some() || self.catalog.stored.defines(name);
        if is_known && !extends {
            self.diagnostics.error(ErrorCode::Ambiguous, place, already_known(name));
        } else if extends && !is_known && self.diagnostics.has_room_for_warnings() {
            let hint = self.catalog.suggestion(name, self.catalog.stored).unwrap_or_else(|| "remove `extend`".into());
            self.diagnostics.warn(place, format!("the store knows no `{name}` to extend: {hint}"));
        }
    }

    fn refuse_unstored(&mut self, what: &str, place: &Place) {
        if self.catalog.context.against_store {
            let or_ask = if what == "rule" { ", or add a goal, `?- …`, that uses it" } else { "" };
            let message = hinted(
                format!("a {what} outside a program is not stored: "),
                "put it in `program NAME { … }` or store it with <define()>",
            )
            .and(or_ask);
            self.diagnostics.error(ErrorCode::Ambiguous, place, message);
        }
    }

    fn materialized(&mut self, name: &Name, place: &Place, visible: &RuleSet) {
        if visible.defines(name) {
            return;
        }
        match self.catalog.relation(name) {
            Some(_) => {
                self.diagnostics.warn(place, format!("`{name}` has no rules, so there is nothing to materialize"))
            }
            None => self.unknown(name, place, visible),
        }
    }

    fn constraint_names(&mut self, rules: &RuleSet) {
        // The script's own come last, so that the error points into it.
        let mut constraints: Vec<_> = rules.constraints().collect();
        let old: HashSet<_> = self.catalog.context.rules.constraints().map(Arc::as_ptr).collect();
        constraints.sort_by_key(|constraint| !old.contains(&Arc::as_ptr(constraint)));
        let mut seen = HashSet::default();
        for constraint in constraints.into_iter().filter(|constraint| !seen.insert(&constraint.name)) {
            let name = &constraint.name;
            let message =
                format!("another constraint is named `{name}`, and all programs share one namespace: rename one");
            self.diagnostics.error(ErrorCode::Ambiguous, &constraint.rule.place, message);
        }
    }

    fn unknown(&mut self, name: &Name, place: &Place, visible: &RuleSet) {
        let plain = split_as_of(name).map_or(&**name, |(plain, _)| plain);
        if !self.diagnostics.is_full() && !self.catalog.doubtful.contains(plain) {
            self.diagnostics.error(ErrorCode::UnknownRelation, place, self.catalog.why_unknown(name, visible));
        }
    }
}
