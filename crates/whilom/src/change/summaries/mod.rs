//! Summaries of an aggregate's costly groups, carried across one change.
//!
//! They are a cache. A group gets one when an evaluation has found it costly, and from then on each change to its rows
//! is applied to it before any goal reads it. Whenever that cannot be done the summary is dropped, and the engine reads
//! the group as it would any other.

mod aggregates;
mod check;
mod source;

use std::collections::BTreeMap;
use std::sync::Arc;

use whilom_core::{Code, Dictionary, ErrorCode, Interval, Result, Rows, Value};
use whilom_store::{Beliefs, Piece, Tx, Writer};

use self::aggregates::Groups;
pub(crate) use self::aggregates::{Aggregates, lists_groups, places_in};
pub(crate) use self::check::check_summaries;
pub(super) use self::source::Summarizing;
use super::{Aids, Difference, Footprint, Found, Tracked, Transition, Tuples};
use crate::call::{Call, is_evaluation_error};

/// About what one row takes while it is folded.
const ROW_BYTES: usize = 3 * size_of::<Piece>();
/// The groups of an open aggregate get summaries only if together they cost at most this many times its inputs.
const MOST_OVERLAP: usize = 4;

/// What is kept of one aggregate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kept {
    Nothing,
    /// Summaries of the state before.
    Stale,
    /// Summaries of both states.
    Fresh,
}

pub(crate) struct Summaries {
    pub aggregates: Arc<Aggregates>,
    /// How many more rows it has summarized than before the change, if it has written anything.
    pub growth: Option<isize>,
    /// For each aggregate.
    kept: Vec<Kept>,
    /// By aggregate, the groups that may get a summary, each with what it cost.
    candidates: BTreeMap<usize, Tuples<usize>>,
    /// By open aggregate, the groups that changed and that nothing has asked for since. Their keys have gone out of use.
    unasked: BTreeMap<usize, Tuples<()>>,
    /// While groups are read to be summarized, those.
    wanted: Option<Arc<Rows>>,
    /// The cost from which a group gets a summary.
    threshold: usize,
    /// Whether to look at all of each group that was read for just some instants. Its cost then says little, since the
    /// store may have passed over many rows at other times.
    looks_further: bool,
}

impl Summaries {
    /// For the change that transaction `tx` makes, where the store had these `beliefs` before it.
    pub fn new(aggregates: Arc<Aggregates>, beliefs: &[Beliefs], tx: Tx, call: &Call) -> Self {
        let mut kept = vec![Kept::Nothing; aggregates.all.len()];
        let listing = beliefs.iter().filter(|own| own.rows > 0 && lists_groups(&own.name));
        listing.filter_map(|own| aggregates.named(&own.name)).for_each(|at| kept[at] = Kept::Stale);
        let (candidates, unasked, threshold) = (BTreeMap::new(), BTreeMap::new(), call.tuning().summary_from);
        // One transaction in sixteen, in no rhythm that a workload could fall in with.
        let looks_further = tx.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 60 == 0;
        Self { aggregates, growth: None, kept, candidates, unasked, wanted: None, threshold, looks_further }
    }

    /// The aggregates whose summaries lack the change, each with its `input`: those that `goal` reaches, or else all.
    /// One that another reads comes before it, since it reaches fewer relations or stands inside it.
    pub fn stale(
        &self,
        goal: Option<&Tracked>,
        input: &mut dyn FnMut(usize) -> Arc<Tracked>,
    ) -> Vec<(usize, Arc<Tracked>)> {
        let is_reached = |&at: &usize| goal.is_none_or(|goal| goal.aggregates.contains(&self.aggregates.all[at].place));
        let stale = (0..self.kept.len()).filter(|&at| self.kept[at] == Kept::Stale).filter(is_reached);
        let mut stale = Vec::from_iter(stale.map(|at| (at, input(at))));
        stale.sort_by_key(|(_, input)| input.relations_reached());
        stale
    }

    /// Applies what was `found` of the change to an aggregate's input.
    pub fn revise(&mut self, at: usize, found: Found, writer: &mut Writer, call: &mut Call) -> Result<()> {
        let aggregate = &self.aggregates.all[at];
        self.kept[at] = if matches!(found, Found::Unknown) { Kept::Nothing } else { Kept::Fresh };
        let Difference { gained, lost } = match found {
            Found::Nothing => return Ok(()),
            Found::Rows(outcome) => Difference::from_labelled(outcome.rows(), &mut call.dictionary),
            Found::Unknown => {
                self.growth.get_or_insert(0);
                return writer.drop_beliefs(&aggregate.name).map(drop);
            }
        };
        let (mut groups, _charge) = (Groups::new(), call.guard.charge((gained.len + lost.len) * ROW_BYTES)?);
        aggregate.add_rows(&mut groups, &gained, 1, &call.dictionary);
        aggregate.add_rows(&mut groups, &lost, -1, &call.dictionary);
        for (key, changes) in groups {
            *self.growth.get_or_insert(0) += changes.iter().map(|change| change.count as isize).sum::<isize>();
            writer.revise_summary(aggregate.kept(), &values(&key, &call.dictionary), changes)?;
            call.tuning().note("summary revised");
            if aggregate.is_open {
                self.unasked.entry(at).or_default().insert(key, ());
            }
        }
        Ok(())
    }

    /// Whether [`Summaries::finish`] has a group to read.
    pub fn has_candidates(&self) -> bool {
        !self.candidates.is_empty()
    }

    /// Drops the summaries that have gone out of use, and makes those that were found wanting. `input` gives the
    /// [input](aggregates::Aggregate::input) of the aggregate at a position.
    pub fn finish(
        &mut self,
        (call, mut footprint): (&mut Call, Option<&mut Footprint>),
        transition: &Transition,
        writer: &mut Writer,
        input: &mut dyn FnMut(usize) -> Arc<Tracked>,
    ) -> Result<()> {
        let aggregates = self.aggregates.clone();
        for (at, keys) in std::mem::take(&mut self.unasked) {
            keys.keys()
                .try_for_each(|key| writer.drop_summary(&aggregates.all[at].name, &values(key, &call.dictionary)))?;
        }
        for (at, mut costs) in std::mem::take(&mut self.candidates) {
            let (aggregate, input) = (&aggregates.all[at], input(at));
            // The exact change of a recursion can cost far more than the groups that it touches.
            if input.is_recursive()
                || (aggregate.is_open && costs.values().sum::<usize>() / MOST_OVERLAP > transition.rows_held(&input)?)
            {
                continue;
            }
            let (mut wanted, mut groups) = (Rows::new(aggregate.keys, false), Groups::new());
            for key in costs.keys() {
                if writer.summary(&aggregate.name, &values(key, &call.dictionary), NO_INSTANT)?.is_none() {
                    wanted.push(key.iter().copied(), Interval::ALWAYS);
                    groups.insert(key.clone(), Vec::new());
                }
            }
            self.wanted = Some(Arc::new(wanted));
            let mut aids = Aids { footprint: footprint.as_deref_mut(), summaries: Some((&mut *self, &*writer)) };
            let read = transition.in_full(call, &input, &mut aids).map(|outcome| outcome.rows());
            self.wanted = None;
            let (rows, _charge) = match read.and_then(|rows| Ok((call.guard.charge(rows.len * ROW_BYTES)?, rows))) {
                Ok((charge, rows)) => (rows, charge),
                Err(error) if is_evaluation_error(&error) || error.code == ErrorCode::Limit => continue,
                Err(error) => return Err(error),
            };
            aggregate.add_rows(&mut groups, &rows, 1, &call.dictionary);
            for (key, rows) in groups {
                if costs.remove(&key).unwrap_or(0).max(rows.len()) >= self.threshold {
                    *self.growth.get_or_insert(0) += rows.len().cast_signed();
                    writer.summarize(aggregate.kept(), &values(&key, &call.dictionary), rows)?;
                    call.tuning().note("summary made");
                }
            }
        }
        Ok(())
    }
}

/// A window in which a summary has no piece.
const NO_INSTANT: Interval = Interval { from: whilom_core::Time::INF, to: whilom_core::Time::INF };

fn values(codes: &[Code], dictionary: &Dictionary) -> Vec<Value> {
    codes.iter().map(|&code| dictionary.value(code)).collect()
}
