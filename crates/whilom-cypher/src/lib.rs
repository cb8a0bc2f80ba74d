//! Cypher queries over a whilom store. A query becomes one goal with local rules, and the engine does the rest.
//!
//! A relation of one column is a label. One of two is a relationship's type, and a property of its first column. In a
//! wider one, the other columns are the relationship's properties. A node is its value.

mod aggregates;
mod call;
mod clauses;
mod compiler;
mod conditions;
mod expressions;
mod functions;
mod graph;
mod meeting;
mod operators;
mod parse;
mod paths;
mod patterns;
mod projection;
mod rows;
mod subqueries;
mod survey;
mod tree;
mod typed;
mod uniqueness;

use std::fmt::Write;

use whilom::{Answer, Database, Options, Result};

/// Answers a Cypher query that only reads, about now unless the options say otherwise. Its rows may repeat.
pub fn query(database: &Database, text: &str, options: &Options) -> Result<Answer> {
    let reader = database.reader(options)?;
    // A translation depends on which parameters there are, and on their types.
    let mut key = String::with_capacity(text.len() + 64);
    for (name, value) in &options.params {
        _ = write!(key, "{name:?}{}", value.kind());
    }
    key.extend([" cypher ", text]);
    reader.answer(&key, || compiler::translate(&reader, text))
}
