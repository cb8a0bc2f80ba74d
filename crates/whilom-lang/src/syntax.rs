//! Text to syntax tree, one statement at a time.

mod formula;
pub(crate) mod lexer;
mod literal;
mod mistakes;
mod parser;
mod statement;
mod term;
pub(crate) mod tree;

pub(crate) use parser::{Parser, Reading};
