//! What is left of a query once its goals are answered, which `spareval` evaluates.

mod functions;
mod meter;
mod rewrite;
mod services;
mod tables;
mod tree;

use spareval::{QueryEvaluationError, QueryResults};
use spargebra::Query;
use spargebra::algebra::GraphPattern;
use spargebra::term::{NamedNodePattern, Variable};
use whilom::front_end::Reader;
use whilom::{Error, ErrorCode, Name, Result, Value, Warning};
use whilom_import::rdf::{iri_value, value_of};

use self::meter::{Meter, stoppable};
use self::rewrite::{Rewriter, Scope};
use self::services::{Service, VALIDITY};
use self::tables::Tables;
use self::tree::{Node, any, in_scope, walk};
use crate::Graphs;
use crate::goal::{ActiveGraph, Compiled, Context, Goal, Site};
use crate::rows::{Rows, bytes_of};
use crate::text::{STAR, at_iri};

/// The evaluation of one query.
pub(crate) struct Evaluation<'a> {
    reader: &'a Reader,
    text: &'a str,
    /// The query with no pattern, for its base IRI.
    prologue: Query,
    /// Whether the query asks its goals for all time.
    has_validity: bool,
    pub context: Context,
    pub warnings: Vec<Warning>,
    /// The goal that gave the solutions, if one did alone.
    pub only_goal: Option<Compiled>,
}

impl<'a> Evaluation<'a> {
    /// Refuses what a query may not do before any of it runs, and puts the variables of its goals in scope.
    pub fn new(reader: &'a Reader, text: &'a str, query: &mut Query, graphs: &Graphs) -> Result<Self> {
        let template = if let Query::Construct { template, .. } = query { Some(template.clone()) } else { None };
        let (Query::Select { dataset, pattern, base_iri }
        | Query::Ask { dataset, pattern, base_iri }
        | Query::Describe { dataset, pattern, base_iri }
        | Query::Construct { dataset, pattern, base_iri, .. }) = query;
        if let Some(patterns) = template {
            let selection = if let GraphPattern::Slice { inner, .. } = pattern { inner } else { &mut *pattern };
            if let GraphPattern::Project { variables, .. } = selection {
                *variables = in_scope(&GraphPattern::Bgp { patterns });
            }
        }
        let has_validity = VALIDITY.iter().any(|name| text.contains(name) && any(pattern, |node| node.names(name)));
        let prologue = Query::Select { dataset: None, pattern: GraphPattern::default(), base_iri: base_iri.take() };
        let (context, warnings) = Default::default();
        let mut evaluation = Self { reader, text, prologue, has_validity, context, warnings, only_goal: None };
        walk(Node::Pattern(pattern), &mut |node| evaluation.prepare(node))?;
        let iris = |all: &[oxrdf::NamedNode]| all.iter().map(|iri| iri.as_str().to_owned()).collect();
        match dataset {
            _ if !graphs.default.is_empty() || !graphs.named.is_empty() => evaluation.choose(graphs)?,
            Some(own) => {
                let named = iris(own.named.as_deref().unwrap_or_default());
                evaluation.choose(&Graphs { default: iris(&own.default), named })?
            }
            None => {}
        }
        Ok(evaluation)
    }

    fn prepare(&self, node: Node) -> Result<()> {
        let Node::Pattern(pattern) = node else { return Ok(()) };
        let is_param = |variable: &&Variable| self.reader.options().params.contains_key(variable.as_str());
        let bound = match pattern {
            GraphPattern::Service { name, inner, .. } => {
                let declare = |service| match service {
                    Service::Goal => services::declare_variables(inner, self.has_validity, self.reader),
                    Service::Clocks(..) => Ok(()),
                };
                let iri = if let NamedNodePattern::NamedNode(iri) = &*name { iri.as_str() } else { "" };
                return Service::named(name).and_then(declare).map_err(|error| self.at(error, iri, "SERVICE"));
            }
            GraphPattern::Project { inner, variables } if variables.iter().any(|own| own.as_str() == STAR) => {
                *variables = in_scope(inner);
                None
            }
            GraphPattern::Lateral { .. } => {
                let error = Error::new(ErrorCode::Syntax, "LATERAL is not in SPARQL 1.1: use a subquery or a goal");
                return Err(self.at(error, "", "LATERAL"));
            }
            GraphPattern::Extend { variable, .. } => Some(&*variable).filter(is_param),
            GraphPattern::Values { variables, .. } => variables.iter().find(is_param),
            _ => None,
        };
        bound.map_or(Ok(()), |variable| {
            let message = format!("{variable} is a parameter, so the query cannot bind it too: rename one of the two");
            Err(self.at(Error::new(ErrorCode::Input, message), "", &variable.to_string()))
        })
    }

    /// Reads only these graphs, which the store must have.
    fn choose(&mut self, graphs: &Graphs) -> Result<()> {
        let find = |iri: &String| {
            let name = iri_value(iri)?;
            let (nothing, graph) = (GraphPattern::default(), ActiveGraph::Named(name.clone()));
            match Goal::of(&nothing, Site { graph: &graph, ..self.context.site(self.reader) })?
                .map(Goal::rows)
                .transpose()?
            {
                Some(rows) if rows.len() > 0 => Ok(name),
                _ => {
                    let shown = whilom_core::printable(iri);
                    let message = format!(
                        "the store has no graph <{shown}>, and a query loads none: import it as TriG or N-Quads"
                    );
                    Err(self.at(Error::new(ErrorCode::Input, message), iri, "FROM"))
                }
            }
        };
        let values = |iris: &[String]| iris.iter().map(find).collect::<Result<_>>().map(Some);
        self.context = Context { default: values(&graphs.default)?, named: values(&graphs.named)? };
        Ok(())
    }

    fn at(&self, error: Error, iri: &str, keyword: &str) -> Error {
        at_iri(error, iri, keyword, self.text, self.reader)
    }

    /// The solutions of the query's pattern.
    pub fn solutions(&mut self, mut pattern: GraphPattern) -> Result<Rows> {
        if let Some(mut goal) = Goal::of(&pattern, self.context.site(self.reader))? {
            note_unknown(&mut goal, &mut self.warnings);
            return self.only_goal.insert(goal.compile()?).rows(self.reader);
        }
        let columns = in_scope(&pattern);
        let mut rewriter = Rewriter {
            context: &self.context,
            has_validity: self.has_validity,
            tables: Tables::new(Meter::new(self.reader)),
            warnings: &mut self.warnings,
            keys: 0,
        };
        rewriter.pattern(&mut pattern, &Scope::of(self.reader))?;
        let (tables, mut query) = (rewriter.tables, self.prologue.clone());
        if let Query::Select { pattern: own, .. } = &mut query {
            *own = pattern;
        }
        stoppable(|| self.evaluate(&query, &columns, &tables))
    }

    fn evaluate(&self, query: &Query, columns: &[Variable], tables: &Tables) -> Result<Rows> {
        let (evaluator, mut rows) = (functions::evaluator(&tables.meter), Vec::new());
        if let QueryResults::Solutions(solutions) =
            evaluator.prepare(query).execute(tables).map_err(|e| self.failure(e))?
        {
            let position = |column: &Variable| solutions.variables().iter().position(|own| own == column);
            let positions = Vec::from_iter(columns.iter().map(position));
            for solution in solutions {
                let solution = solution.map_err(|error| self.failure(error))?;
                let term = |position: &Option<usize>| solution.get((*position)?);
                let values =
                    positions.iter().map(|at| term(at).map_or(Ok(Value::Null), |term| value_of(term.as_ref())));
                tables.meter.hold_bytes(bytes_of(rows.push_mut(values.collect::<Result<Vec<_>>>()?)))?;
                tables.meter.tick();
            }
        }
        Ok(Rows::listed(columns.iter().map(|column| Name::from(column.as_str())).collect(), rows))
    }

    fn failure(&self, error: QueryEvaluationError) -> Error {
        match &error {
            QueryEvaluationError::UnsupportedCustomFunction(name) => {
                let message = format!("there is no function {name}: use SPARQL's own, or compute in a goal");
                self.at(Error::new(ErrorCode::Input, message), name.as_str(), "")
            }
            QueryEvaluationError::UnsupportedCustomFunctionArity { name, .. } => {
                self.at(Error::new(ErrorCode::Arity, format!("the cast {name} takes one argument")), name.as_str(), "")
            }
            _ => Error::new(ErrorCode::Input, error.to_string()),
        }
    }
}

/// To SPARQL a predicate that nothing has is no mistake, but in our namespace it is probably a slip.
fn note_unknown(goal: &mut Goal, warnings: &mut Vec<Warning>) {
    const MOST_WARNINGS: usize = 8;
    for cause in goal.take_unknown() {
        let warning = Warning::new(format!("{cause}, or declare the prefix `:`"), None);
        if warnings.len() < MOST_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}
