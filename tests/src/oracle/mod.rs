//! A second, naive implementation of the language and the store. Nothing in this module uses whilom.

pub mod arithmetic;
pub mod calendar;
pub mod forms;
mod groups;
pub mod instants;
mod joins;
mod news;
pub mod number;
mod order;
pub mod parse;
pub mod past;
mod print;
pub mod ranking;
pub mod reload;
pub mod rewrite;
pub mod search;
mod solve;
pub mod store;
mod strings;
pub mod syntax;
mod table;
pub mod value;
pub mod world;

#[cfg(test)]
mod tests;
