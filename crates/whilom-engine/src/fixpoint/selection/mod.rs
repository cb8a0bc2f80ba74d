//! Aggregates inside a recursion: what their rules offer is held back, and released when nothing else is left to do.

mod best;
mod causes;
mod levels;
mod prefixes;
mod steps;
mod totals;

use whilom_core::{Code, Dictionary, Interval, Result, Rows, wording};

use super::recursion::Recursion;
use super::scope::Scope;
use crate::context::Context;
use crate::data::tuples::Chunk;
use best::Best;
use totals::Totals;

/// Stands between the rules and the tuples of each member that has a [`whilom_plan::Selection`].
pub(super) enum Selector<'a> {
    Best(Best<'a>),
    Totals(Totals<'a>),
}

impl<'a> Selector<'a> {
    /// `None` if no member has a selection.
    pub fn new(recursion: &Recursion<'a>, scope: &mut Scope<'_, 'a>) -> Result<Option<Box<Self>>> {
        let Some(member) = recursion.members.iter().find(|member| member.selection.is_some()) else { return Ok(None) };
        let reach = member.relation.map(|id| scope.context.plan.relations[id].reach);
        let window = reach.map_or(Interval::ALWAYS, |reach| scope.context.window(reach));
        Ok(Some(Box::new(match &member.node {
            Some(node) => Self::Totals(Totals::new(recursion, &*scope.load(node.edges)?, scope.context, window)?),
            None => Self::Best(Best::new(recursion, scope.context, window)),
        })))
    }

    /// Takes what the rules of a member have concluded.
    pub fn offer(&mut self, context: &Context, member: usize, rows: &Rows) -> Result<()> {
        match self {
            Self::Best(best) => best.offer(context, member, rows),
            Self::Totals(totals) => totals.offer(context, member, rows),
        }
    }

    /// Adds to `deltas` the next tuples, if there are any. Returns how many rounds they count as having taken, since
    /// holding them back makes more rounds than a recursion that never ends is known by.
    pub fn release(&mut self, context: &Context, deltas: &mut Vec<(usize, Chunk)>) -> Result<usize> {
        match self {
            Self::Best(best) => best.release(context, deltas),
            Self::Totals(totals) => totals.release(context, deltas).map(|()| 0),
        }
    }

    /// The tuples of a member, once nothing is held.
    pub fn finish(&mut self, context: &Context, member: usize) -> Result<Rows> {
        match self {
            Self::Best(best) => Ok(best.finish(member)),
            Self::Totals(totals) => totals.finish(context, member),
        }
    }
}

/// As in `"a" -> "b" -> "a" from 2020-01-01`. The `groups` each lead to the next, and the last to the first.
fn spell_cycle(groups: &[Vec<Code>], span: Interval, values: &Dictionary) -> String {
    const MOST_SHOWN: usize = 12;
    let spell = |group: &Vec<Code>| {
        let each = Vec::from_iter(group.iter().map(|&code| wording::value(&values.value(code))));
        if let [only] = &each[..] { only.clone() } else { format!("({})", each.join(", ")) }
    };
    // The message should not depend on where the search came upon the cycle.
    let first = (0..groups.len()).min_by_key(|&at| Vec::from_iter(groups[at].iter().map(|&code| values.value(code))));
    let (end, start) = groups.split_at(first.unwrap_or(0));
    let mut steps = Vec::from_iter(start.iter().chain(end).take(MOST_SHOWN).map(spell));
    steps.extend((groups.len() > MOST_SHOWN).then(|| format!("({} more)", groups.len() - MOST_SHOWN)));
    steps.extend(start.first().map(spell));
    steps.join(" -> ") + &wording::instants(&[span])
}
