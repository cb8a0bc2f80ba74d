//! Aggregates that a source keeps from one evaluation to the next, so that their groups need not be read.

use whilom_core::{Dictionary, Interval, Result, Rows};
use whilom_plan::RelationId;

use crate::context::Context;
use crate::data::borrowed;
use crate::data::index::Index;
use crate::source::Source;

/// What a source keeps of one aggregate.
pub trait Summaries {
    /// Takes the groups that it knows out of `keys`, and returns the aggregate's rows for them, right within `window`.
    fn take(&mut self, keys: &mut Rows, window: Interval, dictionary: &mut Dictionary) -> Result<Rows>;

    /// Hears of other groups, whose rows within `window` were read, and about how many rows each one cost.
    fn hear(&mut self, keys: &Rows, costs: &[usize], window: Interval);
}

/// [`Summaries::take`], if the source keeps any for the aggregate `id`.
pub(crate) fn take_known(
    context: &Context,
    source: &mut dyn Source,
    id: RelationId,
    keys: &mut Rows,
) -> Result<Option<Rows>> {
    let Some(summaries) = source.summaries(context.plan, id).filter(|_| keys.spans.is_none()) else { return Ok(None) };
    let (window, asked) = (context.window(context.plan.relations[id].reach), keys.len);
    let known = context.intern(|dictionary| summaries.take(keys, window, dictionary))?;
    if keys.len < asked {
        context.env.tuning.note("aggregate from a summary");
    }
    context.spend(known.len).map(|()| Some(known))
}

/// Tells the source what the groups `keys` of `index` cost, which took `work` to find. A group may be small and still
/// costly, if a filter left out most of what was read.
pub(crate) fn tell_costs(
    context: &Context,
    source: &mut dyn Source,
    id: RelationId,
    (keys, index): (&Rows, &Index),
    work: usize,
) {
    if let Some(summaries) = source.summaries(context.plan, id).filter(|_| keys.spans.is_none()) {
        let groups = index.groups(&borrowed(&keys.columns), keys.len);
        let costs = Vec::from_iter(groups.iter().map(|&group| index.run(group).len().max(work / keys.len)));
        summaries.hear(keys, &costs, context.window(context.plan.relations[id].reach));
    }
}
