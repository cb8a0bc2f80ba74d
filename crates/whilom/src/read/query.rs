//! Goals against a store: from text to plan, and from plan to answer.

use std::any::Any;
use std::sync::{Arc, PoisonError, RwLock};

use whilom_core::{Error, ErrorCode, Guard, Result, Value, Warning};
use whilom_lang::checked::Expr;
use whilom_lang::{Goal, Parameters, Parsed, RuleSet, parse_query};
use whilom_plan::Plan;
use whilom_store::Tx;

use crate::call::cache::{Cache, Version};
use crate::call::offers::has_nothing;
use crate::call::reading::Reading;
use crate::call::state::{NO_TABLES, State};
use crate::call::{Call, Question, own_arguments};
use crate::front_end::Translated;
use crate::options::QUERY;
use crate::read::shape::{self, Shape};
use crate::{Answer, Database, Options, When};

/// How many goals of usual length one version keeps.
const MOST_GOALS: u64 = 1024;

/// The goals that were planned under one [`Version`].
pub(crate) struct Plans {
    version: Version,
    rules: RuleSet,
    by_text: Cache<Box<str>, Arc<Query>>,
    by_shape: Cache<Shape, Arc<Plan>>,
    /// The queries of other languages.
    pub translated: Cache<Box<str>, Arc<Translated>>,
    /// What else their front ends keep.
    pub made: Cache<Box<str>, Arc<dyn Any + Send + Sync>>,
}

/// A goal that is checked and planned for one version of the store's relations and programs.
pub(crate) struct Query {
    version: Version,
    goal: Goal,
    rules: RuleSet,
    parameters: Parameters,
    warnings: Vec<Warning>,
    plan: Arc<Plan>,
    /// What gives each of the plan's parameters its value.
    arguments: Vec<Expr>,
    /// The transaction that each `as of` came to, and whether the caller had named the rules for them.
    moments: (Vec<(Expr, Tx)>, bool),
}

impl Query {
    pub fn new(parsed: Parsed, reading: &Reading, plans: &Plans, options: &Options) -> Result<Self> {
        let mut script = reading.catalog(&plans.rules, options).check(parsed)?;
        let (goal, version) = (script.goals.pop().ok_or_else(no_goal)?, plans.version);
        let state = State { view: reading.view(), rules: &script.rules, tables: &NO_TABLES, guard: &Guard::default() };
        // A shared plan knows no local rules, and would be explained in another goal's words.
        let is_shared = !options.explain && !script.rules.has_local();
        let (plan, arguments) = if let Some((shape, constants)) = is_shared.then(|| Shape::of(&goal.rule)).flatten() {
            let plan = plans.by_shape.get(&shape).unwrap_or_else(|| {
                let plan =
                    Arc::new(state.plan_with_beliefs(&goal.rule.with_parameters_for_constants(), version.believes));
                plans.by_shape.insert(shape, plan.clone(), goal.rule.place.source.text.len());
                plan
            });
            let arguments = shape::arguments(plan.parameters(), &constants);
            (plan, arguments)
        } else {
            let plan = state.plan_with_beliefs(&goal.rule, version.believes);
            let arguments = own_arguments(&plan);
            (Arc::new(plan), arguments)
        };
        let (rules, parameters, warnings) = (script.rules, script.parameters, script.warnings);
        let moments = (script.moments, options.rules_as_of.is_some());
        Ok(Self { version, goal, rules, parameters, warnings, plan, arguments, moments })
    }

    /// The same with other warnings than its own.
    pub fn with_warnings(self, warnings: Vec<Warning>) -> Self {
        Self { warnings, ..self }
    }

    /// Whether it was made as a call with these options would make it.
    pub fn serves(&self, reading: &Reading, options: &Options) -> bool {
        let (moments, had_fixed_rules) = &self.moments;
        let is_same = |(moment, tx): &(Expr, Tx)| {
            *had_fixed_rules == options.rules_as_of.is_some()
                && reading.past(options).transaction(moment).is_ok_and(|found| found == *tx)
        };
        !options.explain
            && self.goal.rule.place.source.name == options.script_name.as_deref().unwrap_or(QUERY)
            && moments.iter().all(is_same)
    }

    /// Its answer, which offers near strings if it is empty.
    pub fn answer(&self, database: &Database, reading: &Reading, options: &Options, guard: &Guard) -> Result<Answer> {
        let mut answer = self.rows(reading, options, guard)?;
        let (state, goal) = (self.state(reading, guard), &self.goal.rule);
        if has_nothing(&answer, state, goal) {
            let offers = || Call::new(options, guard, reading.now).offers(state, goal);
            answer.warnings.extend(if options.always_offer {
                offers()
            } else {
                database.0.caches.offers.spend(offers)
            });
        }
        Ok(answer)
    }

    /// Its answer, with no offers.
    pub fn rows(&self, reading: &Reading, options: &Options, guard: &Guard) -> Result<Answer> {
        let mut call = Call::new(options, guard, reading.now);
        call.check_parameters(&self.parameters)?;
        let question = Question { goal: &self.goal, plan: &self.plan, arguments: &self.arguments };
        let answer = call.answer(self.state(reading, guard), question, reading.view().tx(), When::Now)?;
        Ok(Answer { warnings: self.warnings.iter().chain(&reading.warning).cloned().collect(), ..answer })
    }

    fn state<'a>(&'a self, reading: &'a Reading, guard: &'a Guard) -> State<'a> {
        State { view: reading.view(), rules: &self.rules, tables: &NO_TABLES, guard }
    }
}

pub(crate) fn no_goal() -> Error {
    Error::new(ErrorCode::Syntax, "a query needs a goal: `?- …`")
}

impl Database {
    /// The plans that are kept for the states that a call reads.
    pub(crate) fn plans(&self, reading: &Reading, options: &Options) -> Result<Arc<Plans>> {
        let version = reading.version(options)?;
        self.0.caches.plans.get_or_make(version, || {
            let (by_text, by_shape) = (Cache::new(MOST_GOALS), Cache::new(MOST_GOALS));
            let (rules, translated) = (self.rules(reading.rules_view())?, Cache::new(MOST_GOALS));
            Ok(Arc::new(Plans { version, rules, by_text, by_shape, translated, made: Cache::new(MOST_GOALS) }))
        })
    }

    /// The planned form of a text, which is made only if none is kept.
    pub(crate) fn find_query(&self, reading: &Reading, text: &str, options: &Options) -> Result<Arc<Query>> {
        let plans = self.plans(reading, options)?;
        if let Some(query) = plans.by_text.get(text).filter(|query| query.serves(reading, options)) {
            return Ok(query);
        }
        let query = Arc::new(Query::new(parse_query(options.source(text, QUERY)), reading, &plans, options)?);
        plans.by_text.insert(text.into(), query.clone(), text.len());
        Ok(query)
    }
}

/// A goal that is ready to be answered from the store's state at each call. It follows changes to the rules.
///
/// ```
/// let db = whilom::Database::memory();
/// db.execute("job(alice, acme). job(bob, globex).")?;
/// let employer = db.prepare("job($p, C)")?;
/// let answer = employer.query(&[("p", "bob".into())])?;
/// assert_eq!(answer.row(0).unwrap().values(), ["globex".into()]);
/// # Ok::<(), whilom::Error>(())
/// ```
pub struct Prepared {
    database: Database,
    text: Box<str>,
    /// The form that the last call used.
    query: RwLock<Arc<Query>>,
}

impl Prepared {
    pub(crate) fn new(database: &Database, text: &str) -> Result<Self> {
        let options = Options::new();
        let query = database.find_query(&database.reading(&options)?, text, &options)?;
        Ok(Self { database: database.clone(), text: text.into(), query: RwLock::new(query) })
    }

    /// Answers the goal with these values for its parameters.
    pub fn query(&self, params: &[(&str, Value)]) -> Result<Answer> {
        self.query_with(
            &params.iter().fold(Options::new(), |options, (name, value)| options.param(name, value.clone())),
        )
    }

    /// Answers the goal, with options.
    pub fn query_with(&self, options: &Options) -> Result<Answer> {
        let (guard, reading) = (options.guard()?, self.database.reading(options)?);
        let mut query = self.query.read().unwrap_or_else(PoisonError::into_inner).clone();
        if query.version != reading.version(options)? || !query.serves(&reading, options) {
            query = self.database.find_query(&reading, &self.text, options)?;
            *self.query.write().unwrap_or_else(PoisonError::into_inner) = query.clone();
        }
        query.answer(&self.database, &reading, options, &guard)
    }
}
