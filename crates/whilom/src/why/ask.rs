//! The questions that the search puts to the engine, each about many keys at once.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Charge, Dictionary, Error, ErrorCode, Interval, Name, Place, Result, Rows, Value};
use whilom_engine::{Description, Outcome, Source, Table};
use whilom_lang::checked::{Body, Expr, Rule, Var};
use whilom_plan::{Definition, Plan, Rulebook, Stored};

use super::Bindings;
use super::clause::{atom, rule, variables};
use crate::call::Call;
use crate::call::state::State;

/// The table of the keys of one question. No relation of the user's has a `#` in its name.
const KEYS: &str = "#keys";

/// The state, with relations of the search's own on top of it.
pub(super) struct Layers<'a> {
    pub state: State<'a>,
    /// Each hides the rules and the statements of the relation of its name.
    pub rules: HashMap<Name, Vec<Arc<Rule>>>,
    /// Each hides all else of its name.
    pub tables: HashMap<Name, Arc<Rows>>,
    /// How many more stored rows may be read. An evaluation that wants more fails, and leaves `None`.
    pub allowance: Option<usize>,
}

impl Layers<'_> {
    fn table(&self, relation: &Stored) -> Option<&Arc<Rows>> {
        self.tables.get(&relation.name).filter(|_| !relation.with_ids)
    }

    fn allow(&mut self, rows: usize) -> Result<()> {
        self.allowance = self.allowance.and_then(|left| left.checked_sub(rows));
        self.allowance.map(drop).ok_or_else(|| Error::new(ErrorCode::Limit, "the search read too many rows"))
    }
}

impl Rulebook for Layers<'_> {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        if self.tables.contains_key(relation) {
            return Vec::new();
        }
        self.rules.get(relation).cloned().unwrap_or_else(|| self.state.rules(relation))
    }

    fn is_stored(&self, relation: &str) -> bool {
        self.tables.contains_key(relation) || (!self.rules.contains_key(relation) && self.state.is_stored(relation))
    }
}

impl Source for Layers<'_> {
    fn describe(&mut self, relation: &Stored) -> Result<Description> {
        let own = self.table(relation).map(|rows| (rows.len, rows.spans.is_some()));
        own.map_or_else(
            || self.state.describe(relation),
            |(rows, timed)| Ok(Description { rows, timed, indexed: false }),
        )
    }

    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>> {
        if let Some(rows) = self.table(relation) {
            return Ok(rows.clone());
        }
        let rows = self.state.describe(relation)?.rows;
        self.allow(rows)?;
        self.state.scan(relation, window, dictionary)
    }

    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        let rows = self.state.probe(relation, columns, keys, window, dictionary)?;
        self.allow(keys.len.max(rows.len)).map(|()| rows)
    }
}

/// Bindings of some of a rule's variables, in the order of their values, with the instants at which they hold.
#[derive(Default)]
pub(super) struct Batch {
    /// The variable of each column. Further columns hold other values.
    pub vars: Vec<Var>,
    pub table: Table,
}

impl Batch {
    pub fn row(&self, row: usize) -> Binding<'_> {
        Binding { batch: self, row }
    }

    /// The rows whose first columns are `key`.
    pub fn starting_with(&self, key: &[Value]) -> Range<usize> {
        let first_where = |is_past: fn(std::cmp::Ordering) -> bool| {
            let (mut low, mut high) = (0, self.table.len());
            while low < high {
                let middle = low.midpoint(high);
                let cells = (0..key.len()).map(|column| self.table.value(middle, column));
                let order = cells.cmp(key.iter().map(std::borrow::Cow::Borrowed));
                (low, high) = if is_past(order) { (low, middle) } else { (middle + 1, high) };
            }
            low
        };
        first_where(|order| order.is_ge())..first_where(|order| order.is_gt())
    }
}

/// One row of a [`Batch`].
#[derive(Clone, Copy)]
pub(super) struct Binding<'b> {
    pub batch: &'b Batch,
    pub row: usize,
}

impl Binding<'_> {
    pub fn get(self, var: Var) -> Option<Value> {
        let column = self.batch.vars.iter().position(|&own| own == var)?;
        Some(self.batch.table.value(self.row, column).into_owned())
    }

    pub fn values(self, vars: &[Var]) -> Vec<Value> {
        vars.iter().filter_map(|&var| self.get(var)).collect()
    }

    /// Those of `vars` that `rule` names.
    pub fn named(self, rule: &Rule, vars: &[Var]) -> Bindings {
        let name = |var: Var| rule.variables.get(var).filter(|name| &***name != "_").cloned();
        vars.iter().filter_map(|&var| Some((name(var)?, self.get(var)?))).collect()
    }
}

pub(super) struct Asker<'a> {
    pub call: Call<'a>,
    pub layers: Layers<'a>,
    /// The text that stands for the rules that the search makes up.
    pub place: Place,
    charge: Charge<'a>,
    bytes: usize,
}

impl<'a> Asker<'a> {
    pub fn new(call: Call<'a>, state: State<'a>, place: &Place) -> Self {
        let (rules, tables) = Default::default();
        let layers = Layers { state, rules, tables, allowance: Some(usize::MAX) };
        Self { call, layers, place: place.clone(), charge: state.guard.no_charge(), bytes: 0 }
    }

    /// Takes `bytes` more from the memory budget, until [`Asker::release`].
    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        self.charge.set(self.bytes + self.call.dictionary.bytes())
    }

    /// Forgets the tables and all that was held.
    pub fn release(&mut self) {
        self.layers.tables.clear();
        self.bytes = 0;
    }

    /// The value of an expression, unless it fails.
    pub fn value(&self, expression: &Expr, binding: Binding) -> Option<Value> {
        match expression {
            Expr::Var(var) => binding.get(*var),
            Expr::Apply(function, arguments) => function.apply(&self.values(arguments, binding)?).ok(),
            _ => self.call.value(expression).ok(),
        }
    }

    pub fn values(&self, expressions: &[Expr], binding: Binding) -> Option<Vec<Value>> {
        expressions.iter().map(|expression| self.value(expression, binding)).collect()
    }

    /// Tuples as a table, each with an interval.
    pub fn table(&mut self, arity: usize, tuples: impl Iterator<Item = (Vec<Value>, Interval)>) -> Arc<Rows> {
        let mut rows = Rows::new(arity, false);
        for (tuple, span) in tuples {
            rows.push(tuple.iter().map(|value| self.call.dictionary.intern(value)), span);
        }
        Arc::new(rows)
    }

    /// The values of `vars` and `more` for which `body` holds within `window`, where `keys` binds `key_vars`.
    pub fn extend(
        &mut self,
        (key_vars, keys): (&[Var], Arc<Rows>),
        body: Body,
        (vars, more): (Vec<Var>, Vec<Expr>),
        window: Interval,
    ) -> Result<Batch> {
        self.layers.tables.insert(KEYS.into(), keys);
        let body = std::iter::once(atom(&KEYS.into(), variables(key_vars), &self.place)).chain(body).collect();
        self.bindings(body, (vars, more), window)
    }

    /// The values of `vars` and `more` for which `body` holds within `window`.
    pub fn bindings(&mut self, body: Body, (vars, more): (Vec<Var>, Vec<Expr>), window: Interval) -> Result<Batch> {
        let columns = [variables(&vars), more].concat();
        let width = columns.len();
        let outcome = self.evaluate(&rule(&KEYS.into(), columns, body, &self.place), window)?;
        self.hold(outcome.count().1 * (width * size_of::<Value>() + size_of::<Interval>()))?;
        Ok(Batch { vars, table: outcome.sorted(&self.call.dictionary, self.call.guard)? })
    }

    /// The answer to a goal, without the bindings on which a computation fails. The fact's own evaluation has raised
    /// the errors that count, and a literal that is asked about alone has none of its guards.
    pub fn evaluate(&mut self, goal: &Rule, window: Interval) -> Result<Outcome> {
        let mut plan = Plan::new(goal, &self.layers);
        for relation in &mut plan.relations {
            match &mut relation.definition {
                Definition::Rules(rules) => {
                    rules.iter_mut().flat_map(|rule| &mut rule.body).for_each(|l| l.site = None)
                }
                Definition::Aggregate { site, .. } => *site = None,
                _ => {}
            }
        }
        self.call.outcome(&mut self.layers, &plan, window)
    }
}
