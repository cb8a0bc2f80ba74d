//! Demand within one stratum: rewrites of a relation's rules that derive it only for some keys.
//!
//! Between strata, the engine passes demand itself, and finishes each request before it uses the answer. So demand
//! cannot break stratification.

pub(crate) mod factor;
mod magic;
mod totals;

use crate::plan::Plan;
use crate::relation::Trace;
use crate::rule::RelationId;
use crate::task::{Task, TaskKind};

/// The ways to derive `relation` for keys in `columns`.
pub(crate) fn tasks(plan: &Plan, relation: RelationId, columns: &[usize]) -> Vec<Task> {
    let (relations, stratum_size) = (&plan.relations, plan.strata[plan.relations[relation].stratum].len());
    if let Some(node) = &relations[relation].node {
        return Vec::from_iter(totals::rewrite(plan, relation, node, columns));
    }
    let rewrite = |rules, joins_first| magic::rewrite(relations, (relation, rules), columns, stratum_size, joins_first);
    let magic_sets = |joins_first| rewrite(relations[relation].rules(), joins_first);
    let magic = magic_sets(false);
    let selects = plan.strata[relations[relation].stratum].iter().any(|&id| relations[id].selection.is_some());
    if selects || magic.as_ref().is_some_and(|magic| magic.kind == TaskKind::Direct) {
        return Vec::from_iter(magic);
    }
    let spellings = plan.turned(relation, columns);
    if !spellings.is_empty() {
        return spellings.iter().filter_map(|rules| rewrite(rules, false)).collect();
    }
    // Factoring skips tuples that a trace must have. Joining first walks the same way, and derives them all.
    let is_traced = relations[relation].trace != Trace::Off;
    if let Some(walk) = (!is_traced).then(|| factor::rewrite(relations, relation, columns)).flatten() {
        return [walk].into_iter().chain(magic).collect();
    }
    // Joining first binds more columns, which mostly narrows the work, but can also multiply the keys.
    let narrower = (!is_traced || stratum_size > 1).then(|| magic_sets(true)).flatten();
    let arities = |task: &Task| Vec::from_iter(task.members.iter().map(|member| member.arity));
    let narrower = narrower.filter(|own| magic.as_ref().is_none_or(|magic| arities(magic) != arities(own)));
    let both = if is_traced { [magic, narrower] } else { [narrower, magic] };
    both.into_iter().flatten().collect()
}
