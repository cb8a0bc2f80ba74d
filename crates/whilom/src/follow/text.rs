//! A query's text under the rules of any transaction.

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Error, ErrorCode, Name, Result};
use whilom_lang::checked::Rule;
use whilom_lang::{Dependency, Goal, RuleSet, Script, parse_query};
use whilom_plan::{Rulebook, Sought};
use whilom_store::View;

use crate::call::catalog::Catalog;
use crate::call::reading::Reading;
use crate::call::state::{has_copies, null_columns};
use crate::change::Tracked;
use crate::options::QUERY;
use crate::read::query::no_goal;
use crate::{Database, Options};

/// A query that has passed the checks under one transaction's rules, and so can be read under any other's.
pub(super) struct Text {
    database: Database,
    pub script: Script,
    pub goal: Goal,
    /// The rules of every state, if `rules_as_of` names them.
    fixed: Option<RuleSet>,
    /// How many columns the text gives each relation that it names.
    arities: HashMap<Name, usize>,
}

impl Text {
    /// Checks a text under the latest rules or, where it names a relation that they lack, under those of the first
    /// of the `earlier` states that has it.
    pub fn new(
        database: &Database,
        text: &str,
        options: &Options,
        reading: &Reading,
        earlier: impl IntoIterator<Item = u64>,
    ) -> Result<Self> {
        let latest = reading.latest();
        let fixed = options.rules_as_of.map(|_| database.rules(reading.rules_view())).transpose()?;
        let parsed = parse_query(options.source(text, QUERY));
        let check = |rules: &RuleSet| Catalog::new(latest, rules, None).check(parsed.clone());
        let mut checked = check(&fixed.clone().map_or_else(|| database.rules(latest), Ok)?);
        for tx in earlier.into_iter().filter(|_| fixed.is_none()) {
            if !checked.as_ref().is_err_and(|error| matches!(error.code, ErrorCode::UnknownRelation | ErrorCode::Arity))
            {
                break;
            }
            checked = check(&database.rules(&latest.as_of(tx)?)?).or(checked);
        }
        let mut script = checked?;
        script.warnings.extend(reading.warning.clone());
        let goal = script.goals.pop().ok_or_else(no_goal)?;
        let mut text = Self { database: database.clone(), script, goal, fixed, arities: HashMap::default() };
        let local =
            Vec::from_iter(text.script.rules.relations().iter().flat_map(|name| text.local_rules(name)).cloned());
        let heads = local.iter().flat_map(|rule| &rule.heads).map(|head| (head.relation.clone(), head.arguments.len()));
        let reads = local.iter().map(|rule| &**rule).chain([&text.goal.rule]).flat_map(Rule::reads);
        text.arities = reads.map(|read| (read.atom.relation.clone(), read.atom.arguments.len())).chain(heads).collect();
        Ok(text)
    }

    fn local_rules<'a>(&'a self, relation: &str) -> impl Iterator<Item = &'a Arc<Rule>> + use<'a> {
        self.script.rules.rules(relation).skip(self.script.stored.rules(relation).count())
    }

    /// The goal under the rules of `view`, for states up to `last`.
    pub fn under(&self, view: &View, last: &View) -> Result<Tracked> {
        let stored = self.fixed.clone().map_or_else(|| self.database.rules(view), Ok)?;
        let rulebook = Under { text: self, stored, view, last };
        let tracked = Tracked::new(self.goal.rule.clone(), &rulebook, &|_| false, Sought::Both);
        self.check_fit(&tracked).map_err(|mut error| {
            let tx = view.tx();
            error.message.insert_str(0, &format!("under the rules of transaction {tx}, "));
            error.hint(": add <rules_as_of> latest")
        })?;
        Ok(tracked)
    }

    /// The checks that a text can pass with one transaction's rules and fail with another's.
    fn check_fit(&self, tracked: &Tracked) -> Result<()> {
        for rule in tracked.all_rules() {
            for read in rule.reads() {
                let (name, arity) = (&read.atom.relation, read.atom.arguments.len());
                if let Some(own) = self.arities.get(name).filter(|own| **own != arity) {
                    return Err(Error::new(ErrorCode::Arity, format!("`{name}` has arity {arity}, not {own}")));
                }
                let must_be_complete = read.dependency != Dependency::Positive && read.follows_rules();
                if self.script.rules.has_local() && must_be_complete && depends_on(tracked, name, rule) {
                    let message = format!("`{name}` depends on itself through `not`, an aggregate or `from … to`");
                    return Err(Error::new(ErrorCode::Unstratified, message));
                }
            }
        }
        Ok(())
    }
}

fn depends_on(rulebook: &dyn Rulebook, relation: &Name, wanted: &Rule) -> bool {
    let mut is_met = false;
    whilom_lang::reach(
        [relation],
        [],
        |name| rulebook.rules(name),
        |rule, read| {
            is_met |= std::ptr::eq(rule, wanted);
            read.follows_rules()
        },
    );
    is_met
}

/// A text's local rules on top of one transaction's.
struct Under<'a> {
    text: &'a Text,
    stored: RuleSet,
    view: &'a View,
    last: &'a View,
}

impl Under<'_> {
    /// Whether the text means another relation by this name than the store ever did: its own, or one of another arity.
    fn is_hidden(&self, relation: &str) -> bool {
        let Script { rules, stored, .. } = &self.text.script;
        let is_own = rules.defines_locally(relation) && !stored.defines(relation) && !self.is_stored(relation);
        is_own || self.text.arities.get(relation).is_some_and(|&own| self.stored.arity(relation) != Some(own))
    }
}

impl Rulebook for Under<'_> {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        let stored = (!self.is_hidden(relation)).then(|| self.stored.rules(relation));
        stored.into_iter().flatten().chain(self.text.local_rules(relation)).cloned().collect()
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        [self.view, self.last].map(|view| null_columns(view, relation)).concat()
    }

    fn has_copies(&self, relation: &str) -> bool {
        has_copies(self.view, relation) || has_copies(self.last, relation)
    }

    fn is_stored(&self, relation: &str) -> bool {
        !matches!(self.last.relation(relation), Ok(None))
    }
}
