//! From a query's text to its tree.

mod errors;
mod outline;

use std::sync::LazyLock;

use spargebra::{Query, SparqlParser};
use whilom::Result;
use whilom::front_end::Reader;

pub(crate) use self::errors::at_iri;
pub(crate) use self::outline::{MOST_TOKENS, Outline};
use crate::NAMESPACE;

/// The variable that stands for the `*` of `SELECT *`. The parser would list the variables itself, but it knows none
/// of those that a goal binds.
pub(crate) const STAR: &str = "whilom_every_variable";

pub(crate) const XSD: &str = "http://www.w3.org/2001/XMLSchema#";

/// The prefixes that a query need not declare.
const PREFIXES: [(&str, &str); 5] = [
    ("", NAMESPACE),
    ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("owl", "http://www.w3.org/2002/07/owl#"),
    ("xsd", XSD),
];

static PARSER: LazyLock<SparqlParser> = LazyLock::new(|| {
    let declare = |parser: SparqlParser, (name, iri)| parser.with_prefix(name, iri);
    PREFIXES.into_iter().try_fold(SparqlParser::new(), declare).unwrap_or_default()
});

pub(crate) fn parse(text: &str, outline: &Outline, reader: &Reader) -> Result<Query> {
    let (mut marked, mut copied) = (String::new(), 0);
    for &star in &outline.stars {
        marked += &format!("{} ?{STAR} ", &text[copied..star]);
        copied = star + 1;
    }
    marked += &text[copied..];
    PARSER.clone().parse_query(&marked).map_err(|error| {
        let as_written = (copied > 0).then(|| PARSER.clone().parse_query(text).err()).flatten();
        errors::syntax_error(&as_written.unwrap_or(error).to_string(), text, reader)
    })
}
