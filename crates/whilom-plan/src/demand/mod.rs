//! Demand within one stratum: rewrites of a relation's rules that derive it only for some keys.
//!
//! Between strata, the engine passes demand itself, and finishes each request before it uses the answer. So demand
//! cannot break stratification.

pub(crate) mod factor;
mod magic;

use crate::relation::{Relation, Trace};
use crate::rule::RelationId;
use crate::task::Task;

/// The ways to derive `relation`, in a stratum of `stratum_size` relations, for keys in `columns`.
pub(crate) fn tasks(relations: &[Relation], relation: RelationId, columns: &[usize], stratum_size: usize) -> Vec<Task> {
    let magic_sets = |joins_first| magic::rewrite(relations, relation, columns, stratum_size, joins_first);
    let magic = magic_sets(false);
    if relations[relation].trace != Trace::Off {
        // Factoring skips tuples that a trace must have. Joining first walks the same way, and derives them all.
        let walk = (stratum_size > 1).then(|| magic_sets(true)).flatten();
        let arities = |task: &Task| Vec::from_iter(task.members.iter().map(|member| member.arity));
        let walk = walk.filter(|walk| magic.as_ref().is_none_or(|magic| arities(magic) != arities(walk)));
        return magic.into_iter().chain(walk).collect();
    }
    // If magic sets ask for no keys but the given ones, factoring cannot do better.
    let asks_for_more = |task: &Task| {
        task.members.len() > 2 || task.groups.iter().any(|group| group.recursive && group.members.contains(&Task::KEYS))
    };
    let factored = magic.as_ref().is_none_or(asks_for_more).then(|| factor::rewrite(relations, relation, columns));
    factored.flatten().into_iter().chain(magic).collect()
}
