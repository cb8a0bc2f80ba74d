//! Why a fact holds, down to statements, or why it does not.

mod json;
mod proof;

pub use proof::{Bindings, Fact, Failure, Form, MOST_MEMBERS, Obstacle, Proof, Reason, Statement, Step};
