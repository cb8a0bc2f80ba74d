//! Runs the search's own rules and goals on the engine.

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Charge, Dictionary, Interval, Name, Result, Rows, Value};
use whilom_engine::{Description, Outcome, Settings, Source, Table};
use whilom_lang::RuleSet;
use whilom_lang::checked::{Body, Expr, Rule};
use whilom_plan::{Plan, Rulebook, Stored, Trace};

use crate::question::{Question, Store};

/// About what a row takes once it is sorted and has been looked up.
const ROW_BYTES: usize = 96;
/// The rewritten rules take more rounds than the user's do, so the limit on rounds is multiplied by this.
const ROUNDS_A_ROUND: u32 = 4;

/// The store and the user's rules, with the search's own relations on top. One that is not meant to hide a
/// relation of the user's has a `#` in its name.
struct Overlay<'a> {
    store: &'a mut dyn Store,
    user_rules: &'a RuleSet,
    /// Each hides the user's rules and the statements of the relation of its name.
    rules: HashMap<Name, Vec<Arc<Rule>>>,
    /// Each hides any rules of its name.
    tables: HashMap<Name, Arc<Rows>>,
}

impl Rulebook for Overlay<'_> {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        match self.rules.get(relation) {
            _ if self.tables.contains_key(relation) => Vec::new(),
            Some(rules) => rules.clone(),
            None => self.user_rules.rules(relation).cloned().collect(),
        }
    }

    fn is_stored(&self, relation: &str) -> bool {
        self.tables.contains_key(relation) || (!self.rules.contains_key(relation) && self.store.has(relation))
    }

    fn has_copies(&self, relation: &str) -> bool {
        self.store.has_copies(relation)
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        match self.tables.get(relation) {
            Some(rows) => (0..rows.columns.len()).collect(),
            None => self.store.null_columns(relation),
        }
    }
}

impl Source for Overlay<'_> {
    fn describe(&mut self, relation: &Stored) -> Result<Description> {
        match self.tables.get(&relation.name) {
            Some(rows) => Ok(Description { rows: rows.len, timed: rows.spans.is_some(), indexed: false }),
            None => self.store.describe(relation),
        }
    }

    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>> {
        self.tables.get(&relation.name).cloned().map_or_else(|| self.store.scan(relation, window, dictionary), Ok)
    }

    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        self.store.probe(relation, columns, keys, window, dictionary)
    }
}

/// The search's way to the engine. The search defines relations here, by rules or as tables, and then asks goals
/// about them.
///
/// A binding on which a computation fails is left out of an answer. It is no error, as the search asks about parts of
/// rules without the literals that guard them.
pub(crate) struct Evaluator<'a> {
    pub question: &'a Question<'a>,
    overlay: Overlay<'a>,
    dictionary: Dictionary,
    bytes: usize,
    charge: Charge<'a>,
}

impl<'a> Evaluator<'a> {
    pub fn new(question: &'a Question<'a>, store: &'a mut dyn Store) -> Self {
        let (rules, tables, dictionary) = Default::default();
        let overlay = Overlay { store, user_rules: question.rules, rules, tables };
        Self { question, overlay, dictionary, bytes: 0, charge: question.guard.no_charge() }
    }

    pub fn store(&self) -> &dyn Store {
        self.overlay.store
    }

    /// Gives a relation these rules in place of any that it had.
    pub fn define(&mut self, relation: &Name, rules: impl IntoIterator<Item = Rule>) {
        self.overlay.rules.insert(relation.clone(), rules.into_iter().map(Arc::new).collect());
    }

    /// Makes rows that the engine gave into a relation.
    pub fn set_rows(&mut self, relation: &Name, rows: Rows) -> Result<()> {
        self.hold(rows.bytes())?;
        self.overlay.tables.insert(relation.clone(), Arc::new(rows));
        Ok(())
    }

    /// Makes tuples into a relation in which they always hold.
    pub fn set_tuples<'v>(
        &mut self,
        relation: &Name,
        arity: usize,
        tuples: impl Iterator<Item = &'v [Value]>,
    ) -> Result<()> {
        let mut rows = Rows::new(arity, false);
        tuples.for_each(|tuple| rows.push(tuple.iter().map(|value| self.dictionary.intern(value)), Interval::ALWAYS));
        self.set_rows(relation, rows)
    }

    /// Forgets all of the search's relations.
    pub fn clear(&mut self) {
        self.overlay.rules.clear();
        self.clear_tables();
    }

    /// Forgets its tables, and gives back the memory that they and the sorted answers took.
    pub fn clear_tables(&mut self) {
        self.overlay.tables.clear();
        self.bytes = 0;
    }

    /// The values of `columns` for which `body` holds within `window`.
    pub fn query(&mut self, columns: Vec<Expr>, body: Body, window: Interval) -> Result<Outcome> {
        let plan = self.plan(columns, body, &|_| Trace::Off);
        self.run(&plan, window, self.question.max_growth, whilom_engine::evaluate)
    }

    /// Evaluates `body`, and returns what that derived of each relation that `traced` asks to have reported.
    /// `is_known_to_end` lifts the limit on rounds.
    pub fn trace(
        &mut self,
        body: Body,
        window: Interval,
        traced: &HashMap<Name, Trace>,
        is_known_to_end: bool,
    ) -> Result<HashMap<Name, Outcome>> {
        let plan = self.plan(Vec::new(), body, &|name| traced.get(name).copied().unwrap_or(Trace::Off));
        let max_growth = self.question.max_growth.saturating_mul(ROUNDS_A_ROUND);
        let reported =
            self.run(&plan, window, if is_known_to_end { u32::MAX } else { max_growth }, whilom_engine::trace)?;
        Ok(reported.into_iter().filter_map(|(id, rows)| Some((plan.relations[id].name.clone()?, rows))).collect())
    }

    /// An answer in the order of its values, so that the same question always gets the same proof.
    pub fn sort(&mut self, outcome: &Outcome) -> Result<Table> {
        self.hold(outcome.count().1 * ROW_BYTES)?;
        outcome.sorted(&self.dictionary, self.question.guard)
    }

    fn plan(&self, columns: Vec<Expr>, body: Body, trace: &dyn Fn(&str) -> Trace) -> Plan {
        Plan::traced(&Rule::new(&"#goal".into(), columns, body, self.question.place), &self.overlay, trace)
    }

    fn run<T>(
        &mut self,
        plan: &Plan,
        window: Interval,
        max_growth: u32,
        run: fn(&Plan, &mut dyn Source, &mut Dictionary, &Settings) -> Result<T>,
    ) -> Result<T> {
        let Question { environment, guard, tuning, .. } = *self.question;
        let parameters = plan.parameters().iter().map(|name| Expr::Param(name.clone()).evaluate(environment));
        let parameters = &parameters.collect::<Result<Vec<_>>>()?;
        let settings = Settings {
            parameters,
            now: environment.now,
            window,
            demand: true,
            max_growth,
            profile: false,
            guard,
            tuning,
        };
        run(plan, &mut self.overlay, &mut self.dictionary, &settings)
    }

    fn hold(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        self.charge.set(self.bytes + self.dictionary.bytes())
    }
}
