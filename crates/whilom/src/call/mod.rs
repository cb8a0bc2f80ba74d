//! What the evaluations of one call share, and the way from a plan to an answer. Every verb builds on this.

pub(crate) mod answer;
pub(crate) mod beliefs;
mod best;
pub(crate) mod cache;
pub(crate) mod catalog;
pub(crate) mod clock;
pub(crate) mod column_types;
pub(crate) mod explanation;
pub(crate) mod likeness;
pub(crate) mod offers;
pub(crate) mod past;
pub(crate) mod reading;
pub(crate) mod schema;
mod searches;
pub(crate) mod shapes;
pub(crate) mod state;

use std::collections::BTreeMap;

use whilom_core::{Cancel, Dictionary, Error, ErrorCode, Guard, Interval, Name, Quota, Result, Time, Value};
use whilom_engine::{Order, Outcome, Settings, Source, Table, Tuning};
use whilom_lang::checked::{Expr, Rule};
use whilom_lang::{Ends, Environment, Goal, Parameters, Timing};
use whilom_plan::Plan;
use whilom_store::View;

use crate::call::past::Past;
use crate::call::searches::Searches;
use crate::call::state::State;
use crate::options::limits::{MAX_GROWTH, checked_time, checked_value};
use crate::{Answer, Explanation, Options, When, host};

/// The most rows that are read or derived only to say that an empty answer has rows at other times.
const ASIDE_ROWS: u64 = 200_000;
/// The memory that those rows may take.
const ASIDE_BYTES: usize = 32 << 20;

/// One call, from its options to its answers.
pub(crate) struct Call<'a> {
    pub options: &'a Options,
    pub guard: &'a Guard,
    pub now: Time,
    pub dictionary: Dictionary,
    /// The parameters that the call binds itself, whose names start with `#`.
    pub bound: BTreeMap<Name, Value>,
}

impl<'a> Call<'a> {
    pub fn new(options: &'a Options, guard: &'a Guard, now: Time) -> Self {
        Self { options, guard, now, dictionary: Dictionary::default(), bound: BTreeMap::new() }
    }

    /// Fails unless the caller has bound each parameter to a value that fits where it stands.
    pub fn check_parameters(&self, parameters: &Parameters) -> Result<()> {
        for (name, value) in &self.options.params {
            checked_value(value).map_err(|error| Error::new(error.code, format!("`${name}`: {}", error.message)))?;
        }
        parameters.check(|name| self.options.params.get(name).map(Value::kind))
    }

    pub fn parameter(&self, name: &str) -> Option<Value> {
        self.bound.get(name).cloned().or_else(|| checked_value(self.options.params.get(name)?).ok())
    }

    /// The value of an expression in which no variable occurs.
    pub fn value(&self, expression: &Expr) -> Result<Value> {
        expression.evaluate(Environment { parameter: &|name| self.parameter(name), now: self.now })
    }

    /// The same for any expression, if it has no variable and does not fail.
    pub fn constant(&self, expression: &Expr) -> Option<Value> {
        let mut is_constant = true;
        expression.for_each_leaf(&mut |leaf| is_constant &= !matches!(leaf, Expr::Var(_) | Expr::Any));
        is_constant.then(|| self.value(expression).ok())?
    }

    pub fn string_in(&self, expression: &Expr) -> Option<Name> {
        if let Value::String(text) = self.constant(expression)? { Some(text) } else { None }
    }

    /// What `as of` reads in a write, which comes after the state `latest`.
    pub fn past<'p>(&'p self, latest: &'p View) -> Past<'p> {
        Past { latest, options: self.options, now: self.now, clock: self.now }
    }

    /// The ends that a write names.
    pub fn ends(&self, timing: &Timing) -> Result<Ends> {
        timing.evaluate(Environment { parameter: &|name| self.parameter(name), now: self.now })
    }

    /// How a goal's rows are listed, if it says.
    pub fn order<'g>(&self, Goal { rule, order, .. }: &'g Goal) -> Result<Option<Order<'g>>> {
        let Some(order) = order else { return Ok(None) };
        let rows_kept = |limit| whilom_lang::Order::rows_kept(&self.value(limit)?);
        let limit = order.limit.as_ref().map(rows_kept).transpose().map_err(|error| error.at(&rule.place))?;
        let width = rule.heads[0].arguments.len() - order.added;
        Ok(Some(Order { keys: &order.keys, width, has_several_keys: order.reads_hidden, limit }))
    }

    pub fn tuning(&self) -> &'static Tuning {
        self.options.tuning.unwrap_or(&Tuning::USUAL)
    }

    fn evaluate(
        &mut self,
        source: &mut dyn Source,
        plan: &Plan,
        arguments: &[Expr],
        window: Interval,
        counts_only: bool,
    ) -> Result<Outcome> {
        let engine = if counts_only { whilom_engine::count } else { whilom_engine::evaluate };
        self.with_settings(arguments, window, |dictionary, settings| engine(plan, source, dictionary, settings))
    }

    fn with_settings<T>(
        &mut self,
        arguments: &[Expr],
        window: Interval,
        run: impl FnOnce(&mut Dictionary, &Settings) -> Result<T>,
    ) -> Result<T> {
        let parameters: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect::<Result<_>>()?;
        let settings = Settings {
            parameters: &parameters,
            now: self.now,
            window,
            demand: !self.options.no_demand,
            max_growth: self.options.max_growth.unwrap_or(MAX_GROWTH),
            profile: self.options.explain,
            guard: self.guard,
            tuning: self.tuning(),
        };
        run(&mut self.dictionary, &settings)
    }

    /// All that a rule concludes within `window`, whatever the options show of answers.
    pub fn derive(&mut self, state: State, rule: &Rule, window: Interval) -> Result<Table> {
        self.run_plan(state, &state.plan(rule), window)
    }

    /// The same for a rule that is planned already.
    pub fn run_plan(&mut self, mut state: State, plan: &Plan, window: Interval) -> Result<Table> {
        self.outcome(&mut state, plan, window)?.sorted(&self.dictionary, self.guard)
    }

    /// The same as codes, in no order.
    pub fn outcome(&mut self, source: &mut dyn Source, plan: &Plan, window: Interval) -> Result<Outcome> {
        self.evaluate(source, plan, &own_arguments(plan), window, false)
    }

    /// The same, unless it takes more rows of work than `budget`.
    pub fn outcome_within(
        &mut self,
        source: &mut dyn Source,
        plan: &Plan,
        window: Interval,
        budget: usize,
    ) -> Result<Option<Outcome>> {
        self.with_settings(&own_arguments(plan), window, |dictionary, settings| {
            whilom_engine::evaluate_within(plan, source, dictionary, settings, budget)
        })
    }

    /// Plans and answers each goal. `has_own_rules` says that the stored rules are those of the state's view.
    pub fn answer_all(
        &mut self,
        state: State,
        has_own_rules: bool,
        goals: &[Goal],
        tx: u64,
        default: When,
    ) -> Result<Vec<Answer>> {
        let answer = |goal: &Goal| {
            let plan = state.plan_with_beliefs(&goal.rule, has_own_rules && !self.options.from_scratch);
            let question = Question { goal, plan: &plan, arguments: &own_arguments(&plan) };
            self.answer_or_offer(state, question, tx, default)
        };
        goals.iter().map(answer).collect()
    }

    /// Answers a goal of a script. An empty answer has [offers](Call::offers) as its warnings.
    pub fn answer_or_offer(&mut self, state: State, question: Question, tx: u64, default: When) -> Result<Answer> {
        let answer = self.answer(state, question, tx, default)?;
        let goal = &question.goal.rule;
        let warnings = if offers::has_nothing(&answer, state, goal) { self.offers(state, goal) } else { Vec::new() };
        Ok(Answer { warnings, ..answer })
    }

    /// Evaluates a goal. One that has an order also gets its table, since that decides how many rows there are.
    fn evaluate_goal(
        &mut self,
        state: &mut State,
        question: Question,
        window: Interval,
        counts_only: bool,
    ) -> Result<(Outcome, Option<Table>)> {
        let Question { goal, plan, arguments } = question;
        let order = self.order(goal)?;
        let mut searches = Searches::new(self, *state, question, order.as_ref());
        loop {
            let source: &mut dyn Source = if let Some(searches) = &mut searches { searches } else { state };
            let Some(order) = order else {
                return Ok((self.evaluate(source, plan, arguments, window, counts_only)?, None));
            };
            let outcome = self.with_settings(arguments, window, |dictionary, settings| {
                whilom_engine::evaluate_first(plan, source, dictionary, settings, order)
            })?;
            let table = outcome.ordered(&order, &self.dictionary, self.guard)?;
            if searches.as_mut().is_none_or(|searches| searches.confirms(&table)) {
                return Ok((outcome, Some(table)));
            }
        }
    }

    /// Answers a goal as the options ask, about the time `default` if they name none.
    pub fn answer(&mut self, mut state: State, question: Question, tx: u64, default: When) -> Result<Answer> {
        let (window, at) = self.window(default)?;
        let stopwatch = self.options.explain.then(host::stopwatch);
        let (mut outcome, ordered) = self.evaluate_goal(&mut state, question, window, self.options.count)?;
        let goal = question.goal.rule.place.text().to_owned();
        let explanation = stopwatch.map(|elapsed| Explanation {
            goal: goal.clone(),
            time: elapsed(),
            rules: std::mem::take(&mut outcome.profile),
        });
        let (tuples, intervals) = ordered.as_ref().map_or(outcome.count(), Table::count);
        let counted = self.options.count;
        let shown = if counted { 0..0 } else { self.options.page(tuples) };
        let table = match ordered {
            _ if shown.is_empty() => Table::default(),
            Some(table) => table,
            None => outcome.sorted(&self.dictionary, self.guard)?,
        };
        let columns = &question.goal.columns;
        let lacks_type = shown.is_empty() || (0..columns.len()).any(|at| table.value(shown.start, at).is_null());
        let known_types = lacks_type.then(|| column_types::of_goal(&question.goal.rule, state, &self.dictionary));
        let may_hold_elsewhere = self.options.other_times && tuples == 0 && window != Interval::ALWAYS;
        Ok(Answer {
            goal,
            tx,
            at,
            during: self.options.clipped_to(self.now),
            now: self.now,
            other_times: may_hold_elsewhere.then(|| self.count_in_all_time(state, question)).flatten(),
            columns: columns.clone(),
            known_types: known_types.unwrap_or_default(),
            tuples,
            intervals,
            cut: !counted && shown.end < tuples,
            counted,
            warnings: Vec::new(),
            explanation,
            table,
            shown,
        })
    }

    /// How many rows a goal has over the whole timeline, if it has any and counting them takes little work.
    ///
    /// Nobody asked for this, so it has limits of its own, and its failure is not the call's.
    fn count_in_all_time(&self, state: State, question: Question) -> Option<usize> {
        let (stop, memory) = (Cancel::default(), Quota::Given(ASIDE_BYTES.min(self.guard.memory.get())));
        let (timeout, elapsed) = (Some(std::time::Duration::from_secs(1)), Box::new(host::stopwatch()));
        let guard = Guard { memory, timeout, elapsed, cancel: Some(stop.clone()), ..Guard::default() };
        let mut aside = Call { bound: self.bound.clone(), ..Call::new(self.options, &guard, self.now) };
        let mut state = State { guard: &guard, ..state };
        let evaluate = || aside.evaluate_goal(&mut state, question, Interval::ALWAYS, true);
        let (outcome, ordered) = unless_costly(stop, ASIDE_ROWS, evaluate).ok()?;
        Some(ordered.map_or(outcome.count().0, |table| table.len())).filter(|&tuples| tuples > 0)
    }

    /// The instants to show, and the instant if the goal is about one.
    pub fn window(&self, default: When) -> Result<(Interval, Option<Time>)> {
        match (self.options.clipped_to(self.now), self.options.when.unwrap_or(default)) {
            (Some(span), _) if span.is_empty() => {
                let error = Error::new(ErrorCode::Input, format!("no instant lies in {span:?}: "));
                Err(error.hint("make <to> later than <from>, or ask with <at>"))
            }
            (Some(span), _) => Ok((Interval::new(checked_time(span.from)?, checked_time(span.to)?), None)),
            (None, When::Now) => Ok((Interval::instant(self.now), Some(self.now))),
            (None, When::At(time)) => Ok((Ends::at(checked_time(time)?)?.interval(), Some(time))),
            (None, _) => Ok((Interval::ALWAYS, None)),
        }
    }
}

/// Does `work`, and cancels the calls in it that hold `stop` once they have handled more than `rows` rows.
pub(crate) fn unless_costly<T>(stop: Cancel, rows: u64, work: impl FnOnce() -> T) -> T {
    let stop_if_costly = move || {
        if stop.rows_handled() > rows {
            stop.cancel();
        }
    };
    whilom_core::with_heartbeat(stop_if_costly, work)
}

/// A goal with a plan that answers it.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub goal: &'a Goal,
    pub plan: &'a Plan,
    /// What gives each of the plan's parameters its value.
    pub arguments: &'a [Expr],
}

/// The arguments of a plan whose parameters are those of its text.
pub(crate) fn own_arguments(plan: &Plan) -> Vec<Expr> {
    plan.parameters().iter().cloned().map(Expr::Param).collect()
}

/// Whether an evaluation failed because of the rules and the data, and would fail again with any budget.
pub(crate) fn is_evaluation_error(error: &Error) -> bool {
    matches!(error.code, ErrorCode::Type | ErrorCode::Arithmetic | ErrorCode::Unbounded)
}
