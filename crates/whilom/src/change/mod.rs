//! How a goal's answer differs between two states, worked out from what changed.
//!
//! Constraints, beliefs, `diff`, `history` and `watch` all come through here.

mod aids;
mod copies;
mod difference;
mod footprint;
mod summaries;
mod tracked;
mod transition;

pub(crate) use aids::Aids;
pub(crate) use difference::{Difference, Tuples, member_rows};
pub(crate) use footprint::{Asked, Footprint};
pub(crate) use summaries::{Aggregates, Summaries, check_summaries, lists_groups};
pub(crate) use tracked::{Input, Tracked};
pub(crate) use transition::{Found, Transition};
