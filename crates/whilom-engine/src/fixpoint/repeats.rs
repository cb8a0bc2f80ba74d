//! Drops the bindings that a stage has yielded before, for as long as that pays.

use std::sync::Arc;

use whilom_core::{Result, Rows};

use crate::data::tuple_set::{SetOptions, TupleSet};
use crate::data::{Env, borrowed, hash_rows, positions};
use crate::stage::{Action, Stage};

/// One binding in this many is remembered while repeats are let through.
const SAMPLED: u64 = 16;
/// From this fan-out, a stage drops its repeats a set at a time, which costs less than listing them.
const LARGE_FAN_OUT: f64 = 16.0;

/// All that a stage has yielded, so that it can drop repeats as they come and not by sorting.
///
/// In a recursion this lasts from round to round. A binding need not go on twice: if a later atom grows, that atom's
/// own variant makes the join. But where few bindings repeat, the set costs more time and memory than it saves. Then all
/// go on, and only a sample is remembered, to notice if repeats become common.
pub(super) struct Repeats<'a> {
    pub set: TupleSet<'a>,
    /// Whether bindings go on unchecked.
    pub lets_through: bool,
    /// False where one run could yield very many repeats before the sample shows them.
    may_let_through: bool,
    /// How many of those offered to the set were new, since the last review.
    new: usize,
}

impl<'a> Repeats<'a> {
    /// `None` if the stage has no repeats, or should sort to drop them.
    pub fn new(stage: &Stage, is_recursive: bool, env: Env<'a>) -> Option<Self> {
        let is_joined = |at: &usize| {
            stage.origins[*at]
                .is_some_and(|(step, _)| step > 0 && matches!(stage.steps[step - 1].action, Action::Join(..)))
        };
        // A join with a large fan-out gives many rows in turn that have the same few keys, even if further steps follow.
        let joined = (0..stage.output.len()).filter(is_joined).max_by_key(|&at| stage.origins[at]);
        let supplied = stage.set_column.or(joined.filter(|_| !stage.timed && stage.fan_out >= LARGE_FAN_OUT));
        let pays = if is_recursive { !stage.is_last } else { supplied.is_some() && !stage.timed };
        // Rows come with their last column changing fastest, so a set of it stays in cache while they pass.
        let from_input =
            (0..stage.output.len()).filter_map(|at| Some((stage.origins[at].filter(|from| from.0 == 0)?, at)));
        let fastest = from_input.max().map(|(_, at)| at).filter(|_| stage.timed);
        let set_column = supplied.or(fastest).or(stage.output.len().checked_sub(1));
        let set = || TupleSet::new(SetOptions::new(stage.output.len(), stage.timed, set_column), env);
        let may_let_through = !stage.timed && stage.output.len() > 1 && stage.fan_out < LARGE_FAN_OUT;
        (stage.repeats && pays).then(|| Self { set: set(), lets_through: false, may_let_through, new: 0 })
    }

    /// Hears what the stage has just yielded, and decides how its next run is to go.
    pub fn review(&mut self, yielded: &[Arc<Rows>], env: Env<'a>) -> Result<()> {
        if !self.may_let_through {
            return Ok(());
        }
        let mut enough = env.tuning.review_repeats_from;
        if self.lets_through {
            let sample = |rows: &Arc<Rows>| {
                let hashes = hash_rows(&borrowed(&rows.columns), rows.len);
                Arc::new(rows.select(&positions(rows.len, |row| hashes[row].is_multiple_of(SAMPLED))))
            };
            self.new += self.set.insert_all(&Vec::from_iter(yielded.iter().map(sample)))?[0].len;
            enough /= SAMPLED as usize;
        } else {
            self.new += yielded.iter().map(|rows| rows.len).sum::<usize>();
        }
        let offered = self.set.offered();
        if offered <= enough {
            return Ok(());
        }
        let is_mostly_new = |tenths: usize| 10 * self.new > tenths * offered;
        // The two limits differ, so that a stage near one of them does not keep changing.
        let lets_through = is_mostly_new(if self.lets_through { 7 } else { 8 });
        if lets_through != self.lets_through {
            env.tuning.note(if lets_through { "repeats let through" } else { "repeats dropped again" });
        }
        self.set.reset_offered();
        (self.lets_through, self.new) = (lets_through, 0);
        Ok(())
    }
}
