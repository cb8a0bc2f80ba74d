//! SPARQL 1.1 queries over a whilom store. `docs/sparql.md` is the manual.
//!
//! `text` reads a query. `goal` turns as much of it as it can into Datalog goals, which is always its triple patterns
//! and paths. `algebra` has `spareval` do the rest over those goals' rows, and `results` writes the standard formats.

mod algebra;
mod goal;
mod graphs;
mod results;
mod rows;
mod text;
mod xml;

use spargebra::Query;
use spargebra::algebra::GraphPattern;
use whilom::front_end::Reader;
use whilom::{Answer, Database, Error, ErrorCode, Options, Result, Value, Warning, When};

use self::algebra::Evaluation;
use self::goal::Compiled;
pub use self::results::{Form, Format, Results, show_term};
use self::rows::Rows;

/// What the prefix `:` stands for. A relation's IRI is this and its name.
pub const NAMESPACE: &str = "urn:whilom:";

/// Answers a query with whilom's usual rows, in which an unbound variable is `null`.
///
/// A number or a time is a plain value here, however it was written. [`results`] keeps each term exactly.
pub fn query(db: &Database, text: &str, options: &Options) -> Result<Answer> {
    Ok(answer(db, text, &Graphs::default(), options, Rows::with_plain_values)?.answer)
}

/// Answers a query with results that can be written in the standard formats.
pub fn results(db: &Database, text: &str, graphs: &Graphs, options: &Options) -> Result<Results> {
    if options.count {
        return Err(Error::new(ErrorCode::Input, "the standard formats hold rows: ").hint("leave out <count>"));
    }
    answer(db, text, graphs, options, |rows| rows)
}

/// The named graphs that a query reads, by their IRIs. If there are any, they take the place of its `FROM` clauses.
#[derive(Clone, Debug, Default)]
pub struct Graphs {
    /// Those that make up the default graph, as `FROM` names them.
    pub default: Vec<String>,
    /// Those that `GRAPH` ranges over, as `FROM NAMED` names them.
    pub named: Vec<String>,
}

fn answer(db: &Database, text: &str, graphs: &Graphs, options: &Options, adjust: fn(Rows) -> Rows) -> Result<Results> {
    check_options(options)?;
    let reader = db.reader(options)?;
    let names_graphs = !graphs.default.is_empty() || !graphs.named.is_empty();
    let (form, rows, warnings) = match reader.kept::<Kept>(text) {
        Some(kept) if !names_graphs && kept.goal.serves(&options.params) => {
            (kept.form, kept.goal.rows(&reader)?, kept.warnings.clone())
        }
        _ => {
            let outline = text::Outline::of(text, &reader)?;
            let stack = outline.stack_bytes();
            stacker::maybe_grow(stack, 2 * stack, || {
                evaluate(text::parse(text, &outline, &reader)?, text, graphs, &reader)
            })?
        }
    };
    let mut answer = adjust(rows).shown(text, &reader)?;
    answer.warnings.extend(warnings);
    Ok(Results { form, answer })
}

/// A query that is one goal. Parsing it again would cost several times what a small goal does.
struct Kept {
    form: Form,
    goal: Compiled,
    warnings: Vec<Warning>,
}

fn check_options(options: &Options) -> Result<()> {
    if !matches!(options.when, None | Some(When::Now | When::At(_))) {
        let cause = "a SPARQL query is about one instant. For all time, ask for ?valid_from and ?valid_to of \
                     SERVICE <urn:whilom:goal>; ";
        return Err(Error::new(ErrorCode::Input, cause).hint("for another instant, give <at>"));
    }
    match options.params.iter().find(|(_, value)| matches!(value, Value::Null)) {
        Some((name, _)) => {
            Err(Error::new(ErrorCode::Input, format!("`${name}` is null, which is no term: leave it out")))
        }
        None => Ok(()),
    }
}

fn evaluate(mut query: Query, text: &str, graphs: &Graphs, reader: &Reader) -> Result<(Form, Rows, Vec<Warning>)> {
    let mut evaluation = Evaluation::new(reader, text, &mut query, graphs)?;
    let (form, rows) = match query {
        Query::Select { pattern, .. } => (Form::Solutions, evaluation.solutions(pattern)?),
        Query::Ask { pattern, .. } => {
            let inner = GraphPattern::Project { inner: pattern.into(), variables: Vec::new() }.into();
            let first =
                GraphPattern::Slice { inner: GraphPattern::Distinct { inner }.into(), start: 0, length: Some(1) };
            (Form::Boolean, evaluation.solutions(first)?)
        }
        Query::Construct { pattern, template, .. } => {
            (Form::Triples, graphs::construct(&template, &evaluation.solutions(pattern)?, reader)?)
        }
        Query::Describe { pattern, .. } => {
            let resources = evaluation.solutions(pattern)?;
            (Form::Triples, graphs::describe(&resources, &evaluation.context, reader)?)
        }
    };
    // Whether the graphs of `FROM` exist can change with any commit.
    let Evaluation { only_goal, context, warnings, .. } = evaluation;
    if let Some(goal) = only_goal.filter(|_| form != Form::Triples && context.default.is_none()) {
        reader.keep(text, Kept { form, goal, warnings: warnings.clone() });
    }
    Ok((form, rows, warnings))
}
