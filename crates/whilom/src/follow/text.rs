//! A query's text under the rules of any transaction.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Error, ErrorCode, Name, Result, Warning};
use whilom_lang::checked::Rule;
use whilom_lang::{Dependency, Goal, Parsed, RuleSet, Script, parse_query, split_as_of};
use whilom_plan::{Rulebook, Sought};
use whilom_store::{Relation, Tx, View};

use crate::call::cache::Version;
use crate::call::catalog::Catalog;
use crate::call::reading::Reading;
use crate::call::{past, shapes};
use crate::change::Tracked;
use crate::options::QUERY;
use crate::read::query::no_goal;
use crate::{Database, Options};

/// A query that has passed the checks under one transaction's rules, and so can be read under any other's.
pub(super) struct Text {
    database: Database,
    pub script: Script,
    pub goal: Goal,
    /// The rules of every state, if `rules_as_of` names them, and their transaction.
    fixed: Option<(RuleSet, Tx)>,
    /// How many columns the text gives each relation that it names.
    arities: HashMap<Name, usize>,
    /// If it names columns: the text, which each state reads by its own, and the state whose columns `script` has.
    named: Option<(Parsed, Tx)>,
}

impl Text {
    /// Checks a text under the latest rules or, where it names a relation that they lack, under those of the first
    /// of the `earlier` states that has it. Failing that, it may be about a relation as it was before an alteration
    /// that came after `since`.
    pub fn new(
        database: &Database,
        text: &str,
        options: &Options,
        reading: &Reading,
        earlier: impl IntoIterator<Item = Tx>,
        since: Tx,
    ) -> Result<Self> {
        let latest = reading.latest();
        let fixed = options.rules_as_of.map(|_| database.rules(reading.rules_view())).transpose()?;
        let parsed = parse_query(options.source(text, QUERY));
        let check_in = |view: &View, rules: &RuleSet| {
            let script = Catalog::new(view, rules, None).reading(reading.past(options)).check(parsed.clone())?;
            Ok::<_, Error>((script, view.tx()))
        };
        let check = |rules: &RuleSet| check_in(latest, rules);
        let mut checked = check(&fixed.clone().map_or_else(|| database.rules(latest), Ok)?);
        for tx in earlier.into_iter().filter(|_| fixed.is_none()) {
            if !checked.as_ref().is_err_and(|error| matches!(error.code, ErrorCode::UnknownRelation | ErrorCode::Arity))
            {
                break;
            }
            checked = check(&database.rules(&latest.as_of(tx)?)?).or(checked);
        }
        let misfits =
            |error: &Error| matches!(error.code, ErrorCode::UnknownRelation | ErrorCode::Arity | ErrorCode::Type);
        for relation in if checked.as_ref().is_err_and(misfits) { parsed.relations() } else { Vec::new() } {
            for shape in latest.shapes(&relation.name, since)?.iter().filter(|shape| shape.transactions.end != Tx::MAX)
            {
                let view = latest.as_of(shape.transactions.end - 1)?;
                let rules = fixed.clone().map_or_else(|| database.rules(&view), Ok)?;
                checked = checked.or_else(|error| check_in(&view, &rules).or(Err(error)));
            }
        }
        let fixed = fixed.map(|rules| (rules, reading.rules_view().tx()));
        let (mut script, tx) = checked?;
        script.warnings.extend(reading.warning.clone());
        Ok(Self { named: parsed.names_columns().then_some((parsed, tx)), ..Self::of(database, script, fixed)? })
    }

    fn of(database: &Database, mut script: Script, fixed: Option<(RuleSet, Tx)>) -> Result<Self> {
        let goal = script.goals.pop().ok_or_else(no_goal)?;
        let mut text =
            Self { database: database.clone(), script, goal, fixed, arities: HashMap::default(), named: None };
        let local =
            Vec::from_iter(text.script.rules.relations().iter().flat_map(|name| text.local_rules(name)).cloned());
        let heads = local.iter().flat_map(|rule| &rule.heads).map(|head| (head.relation.clone(), head.arguments.len()));
        let reads = local.iter().map(|rule| &**rule).chain([&text.goal.rule]).flat_map(Rule::reads);
        text.arities = reads.map(|read| (read.atom.relation.clone(), read.atom.arguments.len())).chain(heads).collect();
        Ok(text)
    }

    /// The text with the columns that it names where `view` has them, if it names any and `view` has them all.
    fn with_columns_of(&self, view: &View) -> Result<Option<Self>> {
        let Some((parsed, _)) = &self.named else { return Ok(None) };
        let (latest, rules) = (view.as_of(view.latest())?, &self.script.stored);
        match Catalog::new(view, rules, Some(&latest))
            .reading_as(&self.script, self.fixed.is_some())
            .check(parsed.clone())
        {
            Ok(script) => Self::of(&self.database, script, self.fixed.clone()).map(Some),
            Err(error) if matches!(error.code, ErrorCode::Corrupt | ErrorCode::Io) => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// The transactions up to `last` at which the text or the rules may come to read otherwise, ascending. `programs`
    /// are those that changed a program. Where columns are named, a change to a relation counts too.
    pub fn turning_points(&self, last: &View, programs: &[Tx]) -> Result<Vec<Tx>> {
        let (mut points, mut tx) = (Vec::new(), last.tx());
        for &start in programs.iter().rev().chain([&0]) {
            let rules = self.database.rules(&last.as_of(start)?)?;
            if self.named.is_some() || rules.programs().values().any(|program| program.names_columns()) {
                while let Some(version) = Some(Version::of(&last.as_of(tx)?)?).filter(|version| *version > start) {
                    points.push(version);
                    tx = version - 1;
                }
            }
            points.extend((start > 0).then_some(start));
            tx = start.saturating_sub(1);
        }
        points.reverse();
        Ok(points)
    }

    fn local_rules<'a>(&'a self, relation: &str) -> impl Iterator<Item = &'a Arc<Rule>> + use<'a> {
        self.script.rules.rules(relation).skip(self.script.stored.rules(relation).count())
    }

    /// The goal under the rules of `view`, for states up to `last`.
    pub fn under(&self, view: &View, last: &View) -> Result<Tracked> {
        if let Some(text) = self.with_columns_of(view)? {
            return text.under(view, last);
        }
        self.check_fixed_rules(view, view.tx())?;
        let stored = self.fixed.as_ref().map_or_else(|| self.database.rules(view), |(rules, _)| Ok(rules.clone()))?;
        let mut rulebook = Under { text: self, stored, view, last, absent: Vec::new() };
        // It lacks a column that the text names, and must not give another's values in its place.
        if let Some((_, tx)) = self.named {
            let named = last.as_of(tx)?;
            let misfits = |name: &&Name| shapes::check_fit([*name], &named, view).is_err();
            rulebook.absent.extend(self.arities.keys().filter(misfits).cloned());
        }
        let track = |rulebook: &Under| Tracked::new(rulebook.own(&self.goal.rule), rulebook, &|_| false, Sought::Both);
        let mut tracked = track(&rulebook);
        for read in tracked.all_rules().flat_map(Rule::reads) {
            let (name, arity) = (&read.atom.relation, read.atom.arguments.len());
            if self.arities.get(name).is_some_and(|own| *own != arity && !rulebook.absent.contains(name))
                && view.relation(name)?.is_some_and(|stored| stored.arity() == arity)
            {
                rulebook.absent.push(name.clone());
            }
        }
        if !rulebook.absent.is_empty() {
            tracked = track(&rulebook);
        }
        self.check_fit(&tracked, &rulebook.absent).map_err(|mut error| {
            let tx = view.tx();
            error.message.insert_str(0, &format!("under the rules of transaction {tx}, "));
            error.hint(": add <rules_as_of> latest")
        })?;
        Ok(tracked)
    }

    /// Fails if the rules that `rules_as_of` names do not fit the relations of each state from `since` to `last`.
    pub fn check_fixed_rules(&self, last: &View, since: Tx) -> Result<()> {
        let Some((_, tx)) = &self.fixed else { return Ok(()) };
        let (Script { rules, stored, .. }, ruled) = (&self.script, last.as_of(*tx)?);
        for name in &shapes::named_by_stored(rules, stored, [&self.goal.rule].into_iter(), None) {
            let ends = last
                .shapes(name, since)?
                .into_iter()
                .flat_map(|shape| [shape.transactions.start - 1, shape.transactions.end]);
            for tx in ends.chain([last.tx()]).filter(|tx| (since..=last.tx()).contains(tx)) {
                shapes::check_fit([name], &ruled, &last.as_of(tx)?)?;
            }
        }
        Ok(())
    }

    /// The text's warnings, and those of [`Text::alterations`].
    pub fn warnings(&self, last: &View, since: Tx) -> Result<Vec<Warning>> {
        Ok([self.script.warnings.clone(), self.alterations(last, since)?].concat())
    }

    /// Warns of each transaction after `since` on one side of which the text reads a relation as empty, because that
    /// has another name or another number of columns there.
    pub fn alterations(&self, last: &View, since: Tx) -> Result<Vec<Warning>> {
        let mut found = BTreeSet::new();
        for (name, &arity) in &self.arities {
            let all = last.shapes(name, since)?;
            for (position, shape) in all.iter().enumerate() {
                let (Range { start, end }, own) = (shape.transactions.clone(), shape.relation.arity());
                let next = all[..position].last().filter(|next| next.transactions.start == end);
                match next.map(|next| next.relation.arity()) {
                    Some(_) if self.named.is_some() => {
                        let fits = |tx| Ok::<_, Error>(self.with_columns_of(&last.as_of(tx)?)?.is_some());
                        if fits(end - 1)? != fits(end)? {
                            found.insert((
                                end,
                                format!(
                                    "alters `{name}`, and this reads it only where it has the columns that this needs"
                                ),
                            ));
                        }
                    }
                    Some(new) if (new == arity) != (own == arity) => {
                        found.insert((end, format!("takes `{name}` from {own} columns to {new}, and this reads it only where it has {arity}")));
                    }
                    None if end != Tx::MAX => {
                        _ = found.insert((end, format!("drops or renames `{name}`, which is empty from then on")))
                    }
                    _ => {}
                }
                if let Some(origin) = last.origin(shape)?.filter(|origin| start > since && origin.relation != *name) {
                    found.insert((
                        start,
                        format!(
                            "renames `{}` to `{name}`, and its earlier rows are under the old name",
                            origin.relation
                        ),
                    ));
                }
            }
        }
        Ok(found.into_iter().map(|(tx, what)| Warning::new(format!("transaction {tx} {what}"), None)).collect())
    }

    /// The checks that a text can pass with one transaction's rules and fail with another's.
    fn check_fit(&self, tracked: &Tracked, absent: &[Name]) -> Result<()> {
        for rule in tracked.all_rules() {
            for read in rule.reads() {
                let (name, arity) = (&read.atom.relation, read.atom.arguments.len());
                if let Some(own) = self.arities.get(name).filter(|own| **own != arity && !absent.contains(name)) {
                    return Err(Error::new(ErrorCode::Arity, format!("`{name}` has arity {arity}, not {own}")));
                }
                let must_be_complete = read.dependency != Dependency::Positive && read.follows_rules();
                if self.script.rules.has_local() && must_be_complete && depends_on(tracked, name, rule) {
                    let message = format!("`{name}` depends on itself through `not`, an aggregate or `from … to`");
                    return Err(Error::new(ErrorCode::Unstratified, message));
                }
            }
        }
        let aggregates =
            self.script.rules.has_local() && tracked.all_rules().any(|rule| rule.aggregating_head().is_some());
        let names = || whilom_lang::reach([], [&tracked.goal], |name| tracked.rules(name), |_, _| true);
        let errors = aggregates.then(|| whilom_lang::aggregates::check(&names(), |name| tracked.rules(name)));
        errors.into_iter().flatten().next().map_or(Ok(()), Err)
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
    /// The relations that these rules read with another number of columns than the text. A plan has one arity for each
    /// name, so the text's get names that nothing is stored under.
    absent: Vec<Name>,
}

/// What starts those names. No text can spell it.
const ABSENT: &str = "#absent ";

impl Under<'_> {
    /// One of the text's own rules, as it reads here.
    fn own(&self, rule: &Rule) -> Rule {
        self.absent.iter().fold(rule.clone(), |rule, name| rule.renaming(name, &format!("{ABSENT}{name}").into()))
    }

    /// What the catalog has said of a relation in these states. One that cannot be read fails the evaluation.
    fn shapes(&self, relation: &str) -> impl Iterator<Item = Arc<Relation>> {
        let then = split_as_of(relation).and_then(|_| past::relation(self.last, relation).ok()?);
        self.last.shapes(relation, self.view.tx()).into_iter().flatten().map(|shape| shape.relation).chain(then)
    }

    /// Whether the text means another relation by this name than the store ever did: its own, or one of another arity.
    fn is_hidden(&self, relation: &str) -> bool {
        let Script { rules, stored, .. } = &self.text.script;
        let is_own = rules.defines_locally(relation) && !stored.defines(relation) && !self.is_stored(relation);
        is_own || self.text.arities.get(relation).is_some_and(|&own| self.stored.arity(relation) != Some(own))
    }
}

impl Rulebook for Under<'_> {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        if self.absent.iter().any(|name| **name == *relation) {
            return self.stored.rules(relation).cloned().collect();
        }
        let stored = (!self.is_hidden(relation)).then(|| self.stored.rules(relation));
        let local = self.text.local_rules(relation.strip_prefix(ABSENT).unwrap_or(relation));
        let local = local.map(|rule| if self.absent.is_empty() { rule.clone() } else { Arc::new(self.own(rule)) });
        stored.into_iter().flatten().cloned().chain(local).collect()
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        self.shapes(relation).flat_map(|shape| shape.null_columns.clone()).collect()
    }

    fn has_copies(&self, relation: &str) -> bool {
        self.shapes(relation).any(|shape| shape.has_copies)
    }

    fn is_stored(&self, relation: &str) -> bool {
        // The text's own rules may have taken the name of a relation that is gone.
        let was_stored = || !self.text.script.rules.defines_locally(relation) && self.shapes(relation).next().is_some();
        crate::call::state::is_stored(self.last, &self.text.script.rules, relation) || was_stored()
    }
}
