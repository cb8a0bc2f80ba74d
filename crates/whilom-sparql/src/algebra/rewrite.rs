//! Answers the goals in a pattern, from left to right, and puts a table of its rows in the place of each.
//!
//! What the rows so far say of a variable narrows the later goals. So `OPTIONAL` after a selective pattern asks only for
//! the rows that it can use.

use std::mem::take;
use std::rc::Rc;

use spargebra::algebra::{AggregateExpression, AggregateFunction, Expression, Function, GraphPattern};
use spargebra::term::{NamedNodePattern, Term, Variable};
use whilom::front_end::Reader;
use whilom::{Error, ErrorCode, Name, Result, Value, Warning};
use whilom_import::rdf::value_of;

use super::functions::{Own, constant};
use super::note_unknown;
use super::services::{self, Service};
use super::tables::{Tables, metered};
use super::tree::{Node, any, in_scope, key_of, operands, parts};
use crate::goal::{ActiveGraph, Context, Goal, Site, is_basic, start_of_date};
use crate::rows::Rows;
use crate::text::MOST_TOKENS;

/// The most rows whose values narrow a later goal. With more, reading that goal whole seldom costs much more.
const MOST_KEYS: usize = 10_000;

/// The optimiser takes twice as long for each `GROUP BY` around a pattern.
const MOST_NESTED_GROUPS: usize = 12;

/// Variables that every solution binds, each with all the values that it can have.
type Known = Vec<(Variable, Rc<[Value]>)>;

/// A pattern's [`Site`], and what is known there.
#[derive(Clone)]
pub(super) struct Scope<'r> {
    reader: &'r Reader,
    graph: ActiveGraph,
    /// A solution that contradicts this joins with nothing.
    known: Known,
    outer: Vec<Variable>,
    groups: usize,
}

impl<'r> Scope<'r> {
    pub fn of(reader: &'r Reader) -> Self {
        Self { reader, graph: ActiveGraph::Default, known: Vec::new(), outer: Vec::new(), groups: 0 }
    }

    fn site<'s>(&'s self, context: &'s Context) -> Site<'s> {
        Site { reader: self.reader, context, graph: &self.graph, outer: &self.outer }
    }

    fn knowing(&self, known: &Known) -> Self {
        Self { known: known.clone(), ..self.clone() }
    }

    /// The scope of an expression about the solutions of `pattern`.
    fn around(&self, pattern: &GraphPattern, known: &Known) -> Self {
        Self { outer: [self.outer.clone(), in_scope(pattern)].concat(), ..self.knowing(known) }
    }

    fn param(&self, variable: &Variable) -> Option<&Value> {
        self.reader.options().params.get(variable.as_str())
    }
}

pub(super) struct Rewriter<'a> {
    pub context: &'a Context,
    pub has_validity: bool,
    pub tables: Tables,
    pub warnings: &'a mut Vec<Warning>,
    /// How many keys of `ORDER BY` have been given variables.
    pub keys: usize,
}

fn join(left: GraphPattern, right: GraphPattern) -> GraphPattern {
    let join = GraphPattern::Join { left: left.into(), right: right.into() };
    let width = in_scope(&join).len();
    metered(join, width)
}

/// The union of some patterns, as a tree of little height.
fn union(mut sides: Vec<GraphPattern>) -> GraphPattern {
    if sides.len() < 2 {
        return sides.pop().unwrap_or(GraphPattern::Values { variables: Vec::new(), bindings: Vec::new() });
    }
    let right = union(sides.split_off(sides.len() / 2)).into();
    GraphPattern::Union { left: union(sides).into(), right }
}

fn add_operands(pattern: GraphPattern, all: &mut Vec<GraphPattern>) {
    match pattern {
        GraphPattern::Join { left, right } => [*left, *right].into_iter().for_each(|side| add_operands(side, all)),
        _ => all.push(pattern),
    }
}

fn add_conjuncts(condition: Expression, all: &mut Vec<Expression>) {
    match condition {
        Expression::And(left, right) => [*left, *right].into_iter().for_each(|side| add_conjuncts(side, all)),
        _ => all.push(condition),
    }
}

fn distinct(values: impl Iterator<Item = Option<Value>>) -> Option<Rc<[Value]>> {
    let mut values = values.collect::<Option<Vec<_>>>()?;
    values.sort_unstable();
    values.dedup();
    Some(values.into())
}

impl Rewriter<'_> {
    /// Rewrites a pattern, and says what is known of its solutions.
    pub fn pattern(&mut self, pattern: &mut GraphPattern, scope: &Scope) -> Result<Known> {
        scope.reader.guard().check(0)?;
        if matches!(scope.graph, ActiveGraph::Default) && *pattern == GraphPattern::default() {
            return Ok(Vec::new());
        } else if let Some(goal) = Goal::of(pattern, scope.site(self.context))? {
            let rows = self.ask(goal, scope)?;
            return self.table(rows, pattern, scope);
        }
        match pattern {
            GraphPattern::Join { .. } => self.join(pattern, scope),
            GraphPattern::Filter { .. } => self.filter(pattern, scope),
            GraphPattern::LeftJoin { .. } | GraphPattern::Minus { .. } => self.left_join(pattern, scope),
            GraphPattern::Graph { name, inner } => {
                let (name, mut inner) = (name.clone(), take(&mut **inner));
                let known = self.graph(&name, &mut inner, scope)?;
                *pattern = inner;
                Ok(known)
            }
            GraphPattern::Service { name, inner, .. } => match Service::named(name)? {
                Service::Goal => {
                    let held = scope.reader.guard().charge(self.tables.meter.held())?;
                    let (rows, mut warnings) = services::ask(inner, self.has_validity, scope.reader)?;
                    drop(held);
                    self.warnings.append(&mut warnings);
                    self.table(rows, pattern, scope)
                }
                Service::Clocks(as_of, when) => {
                    *pattern = take(inner);
                    self.pattern(pattern, &Scope { reader: &scope.reader.on(as_of, when)?, ..scope.clone() })
                }
            },
            GraphPattern::Union { left, right } => {
                self.pattern(left, scope)?;
                self.pattern(right, scope).map(|_| Vec::new())
            }
            GraphPattern::Values { variables, bindings } => {
                let value = |cell: &Option<_>| value_of(Term::from(Option::clone(cell)?).as_ref()).ok();
                let column = |at: usize| distinct(bindings.iter().map(|row| value(&row[at])));
                Ok(variables.iter().enumerate().filter_map(|(at, own)| Some((own.clone(), column(at)?))).collect())
            }
            GraphPattern::Extend { inner, expression, .. } => {
                let known = self.pattern(inner, scope)?;
                self.expression(expression, &scope.around(inner, &known))?;
                Ok(known)
            }
            _ => self.modifier(pattern, scope),
        }
    }

    fn ask(&mut self, mut goal: Goal, scope: &Scope) -> Result<Rows> {
        // Two lists could make the engine try every pair of their values. The longer tends to be the key.
        let narrowing = scope.known.iter().filter(|(variable, _)| goal.is_open() && goal.binds(variable));
        if let Some((variable, values)) = narrowing.max_by_key(|(_, values)| values.len()) {
            goal.restrict(variable, values)?;
        }
        note_unknown(&mut goal, self.warnings);
        let _held = scope.reader.guard().charge(self.tables.meter.held())?;
        goal.rows()
    }

    fn table(&mut self, rows: Rows, pattern: &mut GraphPattern, scope: &Scope) -> Result<Known> {
        let column = |(at, name): (usize, &Name)| {
            let values = distinct(rows.column(at).map(|cell| Some(cell.into_owned()).filter(|own| !own.is_null())));
            Some((Variable::new_unchecked(&**name), values?))
        };
        let known = rows.columns.iter().enumerate().filter(|_| rows.len() <= MOST_KEYS).filter_map(column).collect();
        *pattern = self.tables.add(rows, &scope.outer)?;
        Ok(known)
    }

    /// All the triple patterns and paths of a join are one goal. `VALUES` comes first, and then each operand that shares
    /// a variable with those before it.
    fn join(&mut self, pattern: &mut GraphPattern, scope: &Scope) -> Result<Known> {
        let (mut all, mut pending) = (Vec::new(), Vec::<GraphPattern>::new());
        add_operands(take(pattern), &mut all);
        all.sort_by_key(|operand| !matches!(operand, GraphPattern::Values { .. }));
        for operand in all {
            match pending.iter_mut().find(|earlier| is_basic(&operand) && is_basic(earlier)) {
                Some(basic) => *basic = GraphPattern::Join { left: take(basic).into(), right: operand.into() },
                None => pending.push(operand),
            }
        }
        let mut pending = Vec::from_iter(pending.into_iter().map(|operand| (in_scope(&operand), operand)));
        let (mut joined, mut bound, mut known) = (None, foldhash::HashSet::default(), Known::new());
        while !pending.is_empty() {
            let next = pending.iter().position(|(own, _)| own.iter().any(|variable| bound.contains(variable)));
            let (variables, mut operand) = pending.remove(next.unwrap_or(0));
            let learnt = self.pattern(&mut operand, &scope.knowing(&narrowest(&scope.known, &known)))?;
            known = narrowest(&known, &learnt);
            bound.extend(variables);
            joined = Some(joined.into_iter().fold(operand, |right, left| join(left, right)));
        }
        *pattern = joined.unwrap_or_default();
        Ok(known)
    }

    fn left_join(&mut self, pattern: &mut GraphPattern, scope: &Scope) -> Result<Known> {
        let (width, (sides, conditions)) = (in_scope(pattern).len(), parts(pattern));
        let Ok([left, right]) = <[_; 2]>::try_from(sides) else { return Ok(Vec::new()) };
        // What is known outside may not narrow the right side: a row that lost its match there would be kept.
        let known = self.pattern(left, scope)?;
        self.pattern(right, &scope.knowing(&known))?;
        for condition in conditions {
            self.expression(condition, &scope.around(left, &known).around(right, &known))?;
        }
        if matches!(pattern, GraphPattern::LeftJoin { .. }) {
            *pattern = metered(take(pattern), width);
        }
        Ok(known)
    }

    /// A goal takes over the parts of a condition that it can, and the others stay.
    fn filter(&mut self, pattern: &mut GraphPattern, scope: &Scope) -> Result<Known> {
        let GraphPattern::Filter { expr, mut inner } = take(pattern) else { return Ok(Vec::new()) };
        let (mut conditions, mut kept) = (Vec::new(), Vec::new());
        add_conjuncts(expr, &mut conditions);
        let known = match Goal::of(&inner, scope.site(self.context))? {
            Some(mut goal) => {
                for condition in conditions {
                    kept.extend((!goal.filter(&condition)?).then_some(condition));
                }
                let rows = self.ask(goal, scope)?;
                self.table(rows, &mut inner, scope)?
            }
            None => {
                kept = conditions;
                self.pattern(&mut inner, scope)?
            }
        };
        let around = scope.around(&inner, &known);
        kept.iter_mut().try_for_each(|condition| self.expression(condition, &around).map(drop))?;
        let condition = kept.into_iter().reduce(|left, right| Expression::And(left.into(), right.into()));
        *pattern = condition.into_iter().fold(*inner, |inner, expr| GraphPattern::Filter { expr, inner: inner.into() });
        Ok(known)
    }

    /// Rewrites the pattern inside a `GRAPH` so that it can stand in its place.
    fn graph(&mut self, name: &NamedNodePattern, inner: &mut GraphPattern, scope: &Scope) -> Result<Known> {
        // One goal can match a pattern in all graphs at once, unless the extra variable would change its meaning.
        if let NamedNodePattern::Variable(variable) = name
            && matches!(scope.graph, ActiveGraph::Default)
            && !any(inner, |node| node.names(variable.as_str()) || !is_matched_in_place(node))
        {
            return self.pattern(inner, &Scope { graph: ActiveGraph::of(name)?, ..scope.clone() });
        }
        let exists = GraphPattern::Graph { name: name.clone(), inner: Box::default() };
        let Some(goal) = Goal::of(&exists, scope.site(self.context))? else { return Ok(Vec::new()) };
        let (graphs, mut sides) = (self.ask(goal, scope)?, Vec::new());
        for row in 0..graphs.len() {
            let values = Vec::from_iter((0..graphs.columns.len()).map(|column| graphs.cell(row, column).into_owned()));
            let own = match ActiveGraph::of(name)? {
                ActiveGraph::Variable(own) => scope.param(&own).or(values.last()).cloned().map(ActiveGraph::Named),
                named => Some(named),
            };
            let mut side = inner.clone();
            self.pattern(&mut side, &Scope { graph: own.unwrap_or_default(), ..scope.clone() })?;
            sides.push(join(self.tables.add(Rows::listed(graphs.columns.clone(), vec![values]), &[])?, side));
        }
        *inner = union(sides);
        Ok(Vec::new())
    }

    /// A projection, a group, an order or a slice. Its rows depend on all those below it, so nothing narrows those.
    fn modifier(&mut self, pattern: &mut GraphPattern, scope: &Scope) -> Result<Known> {
        let groups = scope.groups + usize::from(matches!(pattern, GraphPattern::Group { .. }));
        if groups > MOST_NESTED_GROUPS {
            let message = format!("subqueries that group may nest at most {MOST_NESTED_GROUPS} deep: store a rule");
            return Err(Error::new(ErrorCode::Limit, message));
        }
        let (scope, (patterns, mut expressions)) = (Scope { groups, ..scope.knowing(&Vec::new()) }, parts(pattern));
        let mut known = Vec::new();
        for inner in patterns {
            known = self.pattern(inner, &scope)?;
            let around = scope.around(inner, &known);
            expressions.iter_mut().try_for_each(|expression| self.expression(expression, &around).map(drop))?;
        }
        if let GraphPattern::Project { inner, variables } | GraphPattern::Group { inner, variables, .. } = pattern {
            known.retain(|(variable, _)| variables.contains(variable));
            for variable in variables.iter() {
                scope.param(variable).into_iter().for_each(|value| extend(inner, variable.clone(), constant(value)));
            }
        }
        match pattern {
            GraphPattern::Group { aggregates, .. } => aggregates.iter_mut().for_each(|(_, aggregate)| {
                if let AggregateExpression::FunctionCall { name: AggregateFunction::GroupConcat { .. }, expr, .. } =
                    aggregate
                {
                    Own::Kept.wrap(expr);
                }
            }),
            GraphPattern::OrderBy { inner, expression: keys } => {
                for mut key in take(keys) {
                    self.keys += 1;
                    let variable = Variable::new_unchecked(format!(" key {}", self.keys));
                    extend(inner, variable.clone(), std::mem::replace(key_of(&mut key), variable.into()));
                    Own::Kind.wrap(key_of(keys.push_mut(key.clone())));
                    keys.push(key);
                }
            }
            _ => {}
        }
        Ok(known)
    }

    /// Rewrites an expression, and says how large the library will make it.
    fn expression(&mut self, expression: &mut Expression, scope: &Scope) -> Result<usize> {
        compare_dates_with_times(expression);
        let sizes = operands(expression).into_iter().map(|operand| self.expression(operand, scope));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        let mut size = 1 + sizes.iter().sum::<usize>();
        match expression {
            Expression::Variable(variable) if let Some(value) = scope.param(variable) => *expression = constant(value),
            Expression::Bound(variable) if scope.param(variable).is_some() => *expression = constant(&true.into()),
            Expression::Exists(pattern) => _ = self.pattern(pattern, scope)?,
            Expression::FunctionCall(Function::Now, _) => *expression = constant(&scope.reader.now().into()),
            Expression::FunctionCall(Function::Replace, arguments) => {
                if let [text, _, replacement, ..] = &mut arguments[..] {
                    Own::Searched.wrap(text);
                    Own::Replacement.wrap(replacement);
                }
            }
            // The library copies the left side for each item of the list.
            Expression::In(..) => size += sizes[0].saturating_mul(sizes.len()).min(MOST_TOKENS),
            _ => {}
        }
        let message = "an expression is too large, as the left side of IN counts once for each item: BIND it first";
        if size > MOST_TOKENS { Err(Error::new(ErrorCode::Limit, message)) } else { Ok(size) }
    }
}

/// Where a variable is compared with a constant date, makes that date a time if the variable holds one.
fn compare_dates_with_times(comparison: &mut Expression) {
    use Expression as E;
    let (E::Equal(a, b) | E::Less(a, b) | E::LessOrEqual(a, b) | E::Greater(a, b) | E::GreaterOrEqual(a, b)) =
        comparison
    else {
        return;
    };
    let (variable, date) = if matches!(**a, E::Variable(_)) { (a, b) } else { (b, a) };
    if let (E::Variable(_), Some(time)) = (&**variable, start_of_date(date)) {
        let datatype = E::FunctionCall(Function::Datatype, vec![(**variable).clone()]);
        let is_time = E::SameTerm(datatype.into(), E::from(oxrdf::vocab::xsd::DATE_TIME.into_owned()).into());
        **date = E::Coalesce(vec![E::If(is_time.into(), constant(&time).into(), date.clone()), (**date).clone()]);
    }
}

fn extend(pattern: &mut GraphPattern, variable: Variable, expression: Expression) {
    *pattern = GraphPattern::Extend { inner: take(pattern).into(), variable, expression };
}

/// What two things that are known say together.
fn narrowest(earlier: &Known, later: &Known) -> Known {
    let is_replaced = |(variable, _): &&(Variable, _)| later.iter().any(|(own, _)| own == variable);
    earlier.iter().filter(|own| !is_replaced(own)).chain(later).cloned().collect()
}

/// Whether a part of a pattern means the same if all its solutions also bind the name of their graph.
fn is_matched_in_place(node: &Node) -> bool {
    use GraphPattern as P;
    let Node::Pattern(pattern) = node else { return true };
    matches!(pattern, P::Bgp { .. } | P::Path { .. } | P::Join { .. } | P::LeftJoin { .. })
        || matches!(pattern, P::Union { .. } | P::Filter { .. } | P::Extend { .. })
}
