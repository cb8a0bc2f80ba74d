//! The three services, which all read the store. No other is ever called.

use spargebra::algebra::GraphPattern;
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern, Variable};
use whilom::front_end::Reader;
use whilom::{AsOf, Error, ErrorCode, Name, Result, Row, Time, Value, When};

use crate::NAMESPACE;
use crate::rows::{Rows, bytes_of};

/// The variables that ask a goal for all time, and that it binds to the ends of each interval.
pub(super) const VALIDITY: [&str; 2] = ["valid_from", "valid_to"];

pub(super) enum Service {
    Goal,
    /// Its group is read on these clocks.
    Clocks(Option<AsOf>, Option<When>),
}

impl Service {
    pub fn named(name: &NamedNodePattern) -> Result<Self> {
        let own = if let NamedNodePattern::NamedNode(iri) = name { iri.as_str().strip_prefix(NAMESPACE) } else { None };
        let refuse = |fix: &str| Error::new(ErrorCode::Input, format!("there is no service {name}: {fix}"));
        match own.map(|own| own.split_once(':').unwrap_or((own, ""))) {
            Some(("goal", "")) => Ok(Self::Goal),
            Some(("as-of", state)) => {
                let as_of = state.parse().ok().map(AsOf::Tx).or(Time::parse(state).map(AsOf::Time));
                let as_of = as_of.or((state == "latest").then_some(AsOf::Latest));
                let fix = "end it with a transaction's number, latest, or a time such as 2024-01-31";
                Ok(Self::Clocks(Some(as_of.ok_or_else(|| refuse(fix))?), None))
            }
            Some(("at", time)) => {
                let when = Time::parse(time).map(When::At).or((time == "now").then_some(When::Now));
                let fix = "end it with now, or a time such as 2024-01-31 or 2024-01-31T09:30:00Z";
                Ok(Self::Clocks(None, Some(when.ok_or_else(|| refuse(fix))?)))
            }
            _ => Err(refuse(
                "a query opens no connection or file. Import the data, or use <urn:whilom:goal>, <urn:whilom:as-of:TX> \
                 or <urn:whilom:at:TIME>",
            )),
        }
    }
}

/// The text in `{ [] :text "…" }`, which [`declare_variables`] may have joined with more.
fn text_of(group: &GraphPattern) -> Result<&str> {
    let group = if let GraphPattern::Lateral { left, .. } = group { left } else { group };
    // A query that gives `:` another meaning can still write `:text`.
    if let GraphPattern::Bgp { patterns } = group
        && let [TriplePattern { subject, predicate: NamedNodePattern::NamedNode(predicate), object }] = &patterns[..]
        && let (TermPattern::BlankNode(_), TermPattern::Literal(text)) = (subject, object)
        && predicate.as_str().ends_with("text")
    {
        return Ok(text.value());
    }
    Err(Error::new(ErrorCode::Input, "this service takes a goal and nothing else, as in { [] :text \"job(P, C)\" }"))
}

/// A goal's variable `?x` is the query's `?x`, and its `X` is `?X`.
fn variable_of(column: &str) -> &str {
    column.trim_start_matches('?')
}

/// Joins the group of a goal's service with the variables that the goal binds, so that they are in scope.
pub(super) fn declare_variables(group: &mut GraphPattern, has_validity: bool, reader: &Reader) -> Result<()> {
    let parsed = whilom_lang::parse_query(reader.source(text_of(group)?));
    let columns = parsed.goals().iter().flat_map(|goal| &goal.columns).map(|column| variable_of(column));
    let variables = columns.chain(VALIDITY.into_iter().filter(|_| has_validity)).map(Variable::new_unchecked).collect();
    let right = GraphPattern::Values { variables, bindings: Vec::new() }.into();
    *group = GraphPattern::Lateral { left: std::mem::take(group).into(), right };
    Ok(())
}

/// The rows of a goal's service, and the goal's warnings. With validity there is a row for each interval in all time,
/// and an end that is open is unbound.
pub(super) fn ask(group: &GraphPattern, has_validity: bool, reader: &Reader) -> Result<(Rows, Vec<whilom::Warning>)> {
    let mut answer = reader.on(None, has_validity.then_some(When::Ever))?.ask_text(text_of(group)?, [])?;
    let warnings = std::mem::take(&mut answer.warnings).into_iter().filter(|own| own.place.is_some()).collect();
    let mut columns = Vec::from_iter(answer.columns.iter().map(|column| Name::from(variable_of(column))));
    let fixed = Vec::from_iter(columns.iter().map(|column| reader.options().params.get(column)));
    if !has_validity && fixed.iter().all(Option::is_none) {
        return Ok((Rows::of_goal(columns, answer, true), warnings));
    }
    columns.extend(VALIDITY.map(Name::from).into_iter().filter(|_| has_validity));
    let (mut rows, mut charge) = (Vec::new(), reader.guard().no_charge());
    charge.set(answer.intervals * bytes_of(&vec![Value::Null; columns.len()]))?;
    let agrees = |row: &Row| row.cells().zip(&fixed).all(|(cell, param)| param.is_none_or(|param| *param == *cell));
    for row in answer.rows().filter(agrees) {
        for span in row.intervals().iter().map(|span| span.on_timeline()) {
            let ends = [span.from, span.to].map(|end| Value::from(end.is_finite().then_some(end)));
            rows.push(row.values().into_iter().chain(ends).take(columns.len()).collect());
        }
        reader.guard().check(1)?;
    }
    Ok((Rows::listed(columns, rows), warnings))
}
