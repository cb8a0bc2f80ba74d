//! A pattern as one Datalog goal.
//!
//! Triple patterns and paths always become one. So do the filters, groups, orders and limits around them, wherever our
//! operator gives just what SPARQL's does. A goal's rows are a set, so it keeps hidden columns that tell apart the
//! solutions which a query repeats.

mod compiled;
mod filters;
mod groups;
mod mapping;
mod order;
mod paths;
mod program;

use spargebra::algebra::{Expression, GraphPattern, OrderExpression, PropertyPathExpression};
use spargebra::term::{NamedNodePattern, TermPattern, Variable};
use whilom::front_end::Reader;
use whilom::{Name, Result, Type, Value};
use whilom_import::rdf::{COLUMNS, value_of};

pub(crate) use self::compiled::Compiled;
pub(crate) use self::filters::start_of_date;
use self::mapping::Graph;
use self::program::{Body, Program, Slot, listed, variables};
use crate::rows::Rows;

/// The graphs that a query's `FROM` clauses name. With none, it reads the store's default graph and all named ones.
#[derive(Default)]
pub(crate) struct Context {
    pub default: Option<Vec<Value>>,
    pub named: Option<Vec<Value>>,
}

/// The graph that a pattern stands in.
#[derive(Clone, Default)]
pub(crate) enum ActiveGraph {
    #[default]
    Default,
    Named(Value),
    Variable(Variable),
}

/// Where a pattern stands.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub reader: &'a Reader,
    pub context: &'a Context,
    pub graph: &'a ActiveGraph,
    /// Inside `EXISTS`, the variables that the solution around it may bind.
    pub outer: &'a [Variable],
}

pub(crate) struct Goal<'a> {
    site: Site<'a>,
    program: Program<'a>,
    body: Body,
    /// The variables that it binds.
    columns: Vec<(Variable, Slot)>,
    blank_nodes: Vec<(TermPattern, Slot)>,
    /// The keys of its order, each with whether it descends.
    order: Vec<(Slot, bool)>,
    limit: Option<usize>,
    /// How many more literals filters may add, so that a rule stays within the language's limit.
    room: usize,
}

/// Whether a pattern has only triple patterns and paths.
pub(crate) fn is_basic(pattern: &GraphPattern) -> bool {
    match pattern {
        GraphPattern::Bgp { .. } | GraphPattern::Path { .. } => true,
        GraphPattern::Join { left, right } => is_basic(right) && is_basic(left),
        GraphPattern::Graph { inner, .. } => is_basic(inner),
        _ => false,
    }
}

/// A path whose place in the body is yet to be chosen.
type LatePath<'p, 'a> = ([Slot; 2], &'p PropertyPathExpression, Graph<'a>);

impl<'a> Goal<'a> {
    fn new(site: Site<'a>) -> Self {
        const MOST_FILTERS: usize = 64;
        let (body, columns, blank_nodes, order) = Default::default();
        Self {
            site,
            program: Program::new(site.reader),
            body,
            columns,
            blank_nodes,
            order,
            limit: None,
            room: MOST_FILTERS,
        }
    }

    /// The goal that has the solutions of a pattern, if one can.
    pub fn of(pattern: &GraphPattern, site: Site<'a>) -> Result<Option<Self>> {
        let inner = match pattern {
            _ if is_basic(pattern) => {
                let mut goal = Self::new(site);
                goal.add_basic(pattern)?;
                return Ok(Some(goal));
            }
            GraphPattern::Minus { left: inner, .. }
            | GraphPattern::Filter { inner, .. }
            | GraphPattern::Extend { inner, expression: Expression::Variable(_), .. }
            | GraphPattern::Group { inner, .. }
            | GraphPattern::OrderBy { inner, .. }
            | GraphPattern::Project { inner, .. }
            | GraphPattern::Distinct { inner }
            | GraphPattern::Reduced { inner }
            | GraphPattern::Slice { inner, start: 0, .. } => inner,
            _ => return Ok(None),
        };
        let Some(mut goal) = Self::of(inner, site)? else { return Ok(None) };
        let is_done = match pattern {
            GraphPattern::Minus { right, .. } => goal.is_open() && goal.subtract(right)?,
            GraphPattern::Filter { expr, .. } => goal.filter(expr)?,
            GraphPattern::Extend { variable, expression, .. } => goal.alias(variable, expression),
            GraphPattern::Group { variables, aggregates, .. } => goal.is_open() && goal.group(variables, aggregates)?,
            GraphPattern::OrderBy { expression, .. } => goal.is_open() && goal.order_by(expression),
            GraphPattern::Project { variables, .. } => goal.project(variables),
            GraphPattern::Slice { length, .. } => {
                goal.limit = goal.limit.into_iter().chain(*length).min();
                true
            }
            _ => goal.distinct(),
        };
        Ok(is_done.then_some(goal))
    }

    /// The goal that has a graph's triples about some subjects.
    pub fn about(subjects: Vec<Value>, site: Site<'a>) -> Result<Self> {
        let mut goal = Self::new(site);
        let (triple, graph) = ([(); 3].map(|()| goal.program.variable()), goal.graph(site.graph));
        goal.columns.extend(COLUMNS.into_iter().map(Variable::new_unchecked).zip(triple));
        goal.body.literals.push(goal.program.one_of(triple[0], &subjects)?);
        goal.program.triple(&mut goal.body, triple, graph)?;
        Ok(goal)
    }

    /// Whether more can be asked of its rows, as they are not yet ordered or cut.
    pub fn is_open(&self) -> bool {
        self.order.is_empty() && self.limit.is_none()
    }

    pub fn binds(&self, variable: &Variable) -> bool {
        self.column(variable).is_some()
    }

    /// Leaves out the rows in which a variable has none of these values.
    pub fn restrict(&mut self, variable: &Variable, values: &[Value]) -> Result<()> {
        if let Some(slot) = self.column(variable) {
            self.body.literals.push(self.program.one_of(slot, values)?);
        }
        Ok(())
    }

    /// What is wrong with each IRI in our namespace that names no relation.
    pub fn take_unknown(&mut self) -> Vec<String> {
        std::mem::take(&mut self.program.unknown)
    }

    /// Runs it.
    pub fn rows(self) -> Result<Rows> {
        let reader = self.site.reader;
        self.compile()?.rows(reader)
    }

    pub fn compile(mut self) -> Result<Compiled> {
        let slots = Vec::from_iter(self.columns.iter().map(|(_, slot)| *slot).chain(self.body.hidden.iter().copied()));
        let name = self.program.name()?;
        self.program.rule(&format!("{name}({})", listed(&slots)), &self.body);
        let mut goal = format!("{name}({})", listed((0..slots.len()).map(|at| format!("C{at}"))));
        let key = |&(key, descends): &(Slot, bool)| {
            Some(format!("C{}{}", slots.iter().position(|&slot| slot == key)?, if descends { " desc" } else { "" }))
        };
        if !self.order.is_empty() {
            goal += &format!(" order by {}", listed(self.order.iter().filter_map(key)));
        }
        if let Some(limit) = self.limit {
            goal += &format!(" limit {}", self.program.constant(Value::Int(limit.try_into().unwrap_or(i64::MAX))));
        }
        Ok(self.program.compile(&goal, self.columns.iter().map(|(name, _)| Name::from(name.as_str())).collect()))
    }

    fn column(&self, variable: &Variable) -> Option<Slot> {
        self.columns.iter().find(|(own, _)| own == variable).map(|(_, slot)| *slot)
    }

    /// The constant that a parameter gives a variable, or else its column if it has one.
    fn bound(&mut self, variable: &Variable) -> Option<Slot> {
        self.program.param(variable.as_str()).or_else(|| self.column(variable))
    }

    /// A variable that a parameter fixes is a column too, since `MINUS` asks which variables two patterns share.
    fn variable(&mut self, variable: &Variable) -> Slot {
        self.column(variable).unwrap_or_else(|| {
            let slot = self.program.param(variable.as_str()).unwrap_or_else(|| self.program.variable());
            self.columns.push_mut((variable.clone(), slot)).1
        })
    }

    fn slot(&mut self, term: &TermPattern) -> Result<Slot> {
        self.program.reader.guard().check(0)?;
        Ok(match term {
            TermPattern::NamedNode(iri) => self.program.constant(value_of(iri.into())?),
            TermPattern::Literal(literal) => self.program.constant(value_of(literal.into())?),
            TermPattern::Variable(variable) => self.variable(variable),
            TermPattern::BlankNode(_) => match self.blank_nodes.iter().find(|(own, _)| own == term) {
                Some((_, slot)) => *slot,
                None => {
                    let slot = *self.body.hidden.push_mut(self.program.variable());
                    self.blank_nodes.push((term.clone(), slot));
                    slot
                }
            },
        })
    }

    fn graph(&mut self, graph: &ActiveGraph) -> Graph<'a> {
        let among = self.site.context.named.as_deref();
        match graph {
            ActiveGraph::Default => self.site.context.default.as_deref().map_or(Graph::Default, Graph::Merge),
            ActiveGraph::Named(name) => Graph::Named(self.program.constant(name.clone()), among),
            ActiveGraph::Variable(variable) => Graph::Named(self.variable(variable), among),
        }
    }

    /// Adds a pattern that [`is_basic`].
    fn add_basic(&mut self, pattern: &GraphPattern) -> Result<()> {
        let (mut paths, graph) = (Vec::new(), self.graph(self.site.graph));
        self.add_in(pattern, graph, &mut paths)?;
        // A path that may take no step need not list the graph's nodes if something before it has bound an end.
        paths.sort_by_key(|(_, path, _)| paths::may_stay(path));
        paths.into_iter().try_for_each(|(ends, path, graph)| self.program.path(&mut self.body, ends, path, graph))
    }

    /// Adds that a graph exists, and has the pattern.
    fn add_in<'p>(
        &mut self,
        pattern: &'p GraphPattern,
        graph: Graph<'a>,
        paths: &mut Vec<LatePath<'p, 'a>>,
    ) -> Result<()> {
        match pattern {
            GraphPattern::Bgp { patterns } if !patterns.is_empty() => {
                let params = &self.site.reader.options().params;
                let is_fixed = |term: &TermPattern| match term {
                    TermPattern::Variable(variable) => params.contains_key(variable.as_str()),
                    _ => !matches!(term, TermPattern::BlankNode(_)),
                };
                order::selective_first(patterns, is_fixed).into_iter().try_for_each(|triple| {
                    let (subject, predicate) =
                        (self.slot(&triple.subject)?, self.slot(&triple.predicate.clone().into())?);
                    let triple = [subject, predicate, self.slot(&triple.object)?];
                    self.program.check_ends(triple)?;
                    self.program.triple(&mut self.body, triple, graph)
                })
            }
            GraphPattern::Path { subject, path, object } => {
                paths.push(([self.slot(subject)?, self.slot(object)?], path, graph));
                Ok(())
            }
            GraphPattern::Join { left, right } => {
                [left, right].iter().try_for_each(|side| self.add_in(side, graph, paths))
            }
            GraphPattern::Graph { name, inner } => {
                let own = self.graph(&ActiveGraph::of(name)?);
                self.add_in(inner, own, paths)?;
                self.program.graph_exists(&mut self.body, graph)
            }
            _ => self.program.graph_exists(&mut self.body, graph),
        }
    }

    fn alias(&mut self, name: &Variable, expression: &Expression) -> bool {
        let slot = if let Expression::Variable(variable) = expression { self.column(variable) } else { None };
        self.columns.extend(slot.map(|slot| (name.clone(), slot)));
        slot.is_some()
    }

    /// The type of a slot's values, if they have one that SPARQL orders as we do.
    fn ordered_kind(&self, slot: Slot) -> Option<Type> {
        let kind = self.program.value(slot).map(Value::kind).or_else(|| self.body.kind_of(slot));
        kind.filter(|kind| matches!(kind, Type::Number | Type::String | Type::Time))
    }

    fn order_by(&mut self, keys: &[OrderExpression]) -> bool {
        let key = |key: &OrderExpression| {
            let (OrderExpression::Asc(expression) | OrderExpression::Desc(expression)) = key;
            let Expression::Variable(variable) = expression else { return None };
            let slot = self.column(variable).filter(|&slot| self.ordered_kind(slot).is_some())?;
            Some((slot, matches!(key, OrderExpression::Desc(_))))
        };
        keys.iter().map(key).collect::<Option<_>>().map(|order| self.order = order).is_some()
    }

    fn project(&mut self, shown: &[Variable]) -> bool {
        let column = |variable: &Variable| Some((variable.clone(), self.column(variable)?));
        let Some(kept) = shown.iter().map(column).collect::<Option<Vec<_>>>() else { return false };
        let all = std::mem::replace(&mut self.columns, kept).into_iter().map(|(_, slot)| slot);
        self.body.hidden = variables(all.chain(self.body.hidden.iter().copied()));
        self.body.hidden.retain(|slot| self.columns.iter().all(|(_, own)| own != slot));
        true
    }

    fn distinct(&mut self) -> bool {
        if self.limit.is_some() || self.order.iter().any(|(key, _)| self.body.hidden.contains(key)) {
            return false;
        }
        self.body.has_repeats |= !std::mem::take(&mut self.body.hidden).is_empty();
        true
    }
}

impl Context {
    /// The site of a query's own pattern.
    pub fn site<'a>(&'a self, reader: &'a Reader) -> Site<'a> {
        Site { reader, context: self, graph: &ActiveGraph::Default, outer: &[] }
    }
}

impl ActiveGraph {
    pub fn of(name: &NamedNodePattern) -> Result<Self> {
        Ok(match name {
            NamedNodePattern::NamedNode(iri) => Self::Named(value_of(iri.into())?),
            NamedNodePattern::Variable(variable) => Self::Variable(variable.clone()),
        })
    }
}
