//! Looks ahead where the smallest join may be the wrong one to run next.
//!
//! A computation connects atoms in only one direction. In `alarm(M), s(K), M = max T : { r(K, T) }`, a start from the
//! few alarms leaves a cross product with `s`, and a start from `s` leaves none. And an atom that is only tested, as
//! `r(K, U)` is in `old(K, T) :- r(K, T), r(K, U), U > T`, yields one row if it runs last, and all its rows if first.

use smallvec::SmallVec;
use whilom_core::Comparison;
use whilom_plan::{Atom, Condition, Rule, Term};

use super::choose::{fan_out, wanted};
use super::comparisons::search;
use super::{Catalog, Progress};
use crate::search::Wanted;

/// With more literals left than this, looking ahead from each would take too long.
const MOST_LITERALS: usize = 24;

/// Sorting a row for a search costs about as much as passing this many through a join.
const SORT_COST: f64 = 8.0;

/// A join, and about how many rows it yields for each that it gets.
type Choice = (usize, f64);

/// One of the `rivals`, if the rest of the rule costs much less after it than after `chosen`.
pub(super) fn better_join(
    rule: &Rule,
    progress: &Progress,
    catalog: &dyn Catalog,
    chosen: Choice,
    rivals: impl Iterator<Item = Choice>,
) -> Option<Choice> {
    if chosen.1 <= catalog.tuning().lookahead_above as f64 || !may_mislead(rule, progress, chosen.0) {
        return None;
    }
    let walk = |first: usize, counts_all: bool| Walk::from(rule, progress, catalog, [first, chosen.0], counts_all);
    let (own, relation) = (walk(chosen.0, false), |at: usize| rule.body[at].condition.atom().map(|atom| atom.relation));
    // A rival must not read all of a relation that would otherwise be asked for a few keys.
    let is_safe = |&(rival, _): &Choice| {
        let unloaded = relation(rival).and_then(|relation| catalog.unloaded(relation));
        unloaded.is_none_or(|id| catalog.prefers_load(id, chosen.1 as usize))
            || rule.body[rival].condition.atom().is_some_and(|atom| is_keyed(atom, progress))
            || own.crossed.contains(&rival)
            || relation(rival) == relation(chosen.0)
    };
    let saving = |rival: Choice| match walk(rival.0, false) {
        // Its keys would go unfiltered to a relation whose rows for each key no estimate tells.
        other if other.asks_early => (0.0, rival),
        // A filter may leave very few rows of the chosen join, while the rival's order is sure to multiply its own.
        other if is_filtered(rule, progress, chosen.0) && walk(rival.0, true).cost > SORT_COST * other.cost => {
            (0.0, rival)
        }
        other if other.witnessed.contains(&chosen.0) && !own.witnessed.contains(&chosen.0) => {
            (walk(chosen.0, true).cost / walk(rival.0, true).cost, rival)
        }
        other => (own.cost / other.cost, rival),
    };
    let savings = rivals.filter(|rival| rival.0 != chosen.0).filter(is_safe).map(saving);
    let (_, best) = savings.filter(|&(saving, _)| saving > 2.0).max_by(|a, b| a.0.total_cmp(&b.0))?;
    catalog.tuning().note("join order looked ahead");
    Some(best)
}

/// A quick test that spares most rules the rest.
fn may_mislead(rule: &Rule, progress: &Progress, chosen: usize) -> bool {
    let atom = rule.body[chosen].condition.atom();
    let is_detached = !atom.is_some_and(|atom| is_keyed(atom, progress));
    let is_scan = atom.is_none_or(|atom| !atom.terms.iter().any(|term| term.is_bound(&progress.bound)));
    let has_local =
        atom.is_some_and(|atom| wanted(atom, progress).any(|(_, var)| !progress.head.contains(&Term::Var(var))));
    progress.pending.len() <= MOST_LITERALS
        && progress.pending.iter().any(|&literal| match &rule.body[literal].condition {
            Condition::Join(atom, _) => is_detached && !atom.needs.is_empty(),
            Condition::Compare(Comparison::Equal, ..) => is_detached || has_local,
            other => other.is_searchable() && (is_scan || has_local),
        })
}

/// Whether a comparison that is still to do reads only variables of this join.
fn is_filtered(rule: &Rule, progress: &Progress, join: usize) -> bool {
    let Some(atom) = rule.body[join].condition.atom() else { return false };
    progress.pending.iter().map(|&literal| &rule.body[literal].condition).any(|condition| {
        let mut is_own = matches!(condition, Condition::Compare(how, ..) if *how != Comparison::NotEqual);
        condition.each_var(|var| is_own &= atom.terms.contains(&Term::Var(var)));
        is_own
    })
}

/// Whether it has a column of the rows so far, so that a join with it is no cross product.
fn is_keyed(atom: &Atom, progress: &Progress) -> bool {
    atom.terms.iter().any(|&term| progress.is_column(term))
}

/// The rest of a rule in one order.
#[derive(Default)]
struct Walk {
    /// About how many rows pass through its joins, for each that enters.
    cost: f64,
    /// The joins that have no key.
    crossed: SmallVec<[usize; 4]>,
    /// The joins that yield only a witness.
    witnessed: SmallVec<[usize; 4]>,
    /// Whether it asks an unloaded relation for keys, between its first join and the one that it puts off.
    asks_early: bool,
}

/// A literal that a walk could run next.
#[derive(Clone, Copy, Default)]
struct Move {
    literal: usize,
    /// None for a filter or a computation.
    fan_out: Option<f64>,
    sort_cost: f64,
    is_crossed: bool,
    is_witnessed: bool,
}

impl Walk {
    /// Starts with `first`, and puts `late` off where that costs nothing. Unless it `counts_all`, a join by key is
    /// taken to yield one row, so that a poor estimate cannot outweigh a cross product.
    fn from(
        rule: &Rule,
        progress: &Progress,
        catalog: &dyn Catalog,
        [first, late]: [usize; 2],
        counts_all: bool,
    ) -> Self {
        let (mut walk, mut progress, mut rows) = (Self::default(), progress.clone(), 1.0_f64);
        let mut next = Some(Move::of(rule, first, &progress, catalog, counts_all));
        let mut is_early = true;
        while let Some(Move { literal, fan_out, sort_cost, is_crossed, is_witnessed }) = next {
            is_early &= literal != late;
            if is_early && literal != first && !is_crossed {
                let atom = rule.body[literal].condition.plain_join().filter(|atom| atom.needs.is_empty());
                let unloaded = atom.and_then(|atom| catalog.unloaded(atom.relation));
                walk.asks_early |= unloaded.is_some_and(|id| !catalog.prefers_load(id, rows as usize));
            }
            rows *= fan_out.unwrap_or(1.0);
            walk.cost += fan_out.map_or(0.0, |_| rows + sort_cost);
            walk.crossed.extend(is_crossed.then_some(literal));
            walk.witnessed.extend(is_witnessed.then_some(literal));
            progress.complete(rule, literal);
            rule.body[literal].condition.each_var(|var| {
                if !progress.bound[var] {
                    progress.bind(var);
                }
            });
            progress.settle_aliases(rule);
            let ready = progress.pending.iter().filter(|&&at| progress.is_ready(&rule.body[at].condition));
            let rank = |own: &Move| own.fan_out.map_or(0.0, |rows| rows + if own.literal == late { 0.5 } else { 0.0 });
            next = ready
                .map(|&at| Move::of(rule, at, &progress, catalog, counts_all))
                .min_by(|a, b| rank(a).total_cmp(&rank(b)));
        }
        walk
    }
}

impl Move {
    fn of(rule: &Rule, literal: usize, progress: &Progress, catalog: &dyn Catalog, counts_all: bool) -> Self {
        let condition = &rule.body[literal].condition;
        let is_crossed = match condition {
            Condition::Join(atom, _) => !is_keyed(atom, progress),
            Condition::Between(.., var) if !progress.bound[*var] => true,
            _ => return Self { literal, ..Self::default() },
        };
        let rows = if is_crossed || counts_all { fan_out(condition, progress, catalog, counts_all) } else { 1.0 };
        let searched = condition.plain_join().filter(|atom| !catalog.is_growing(atom.relation));
        let search = searched.and_then(|atom| search(rule, atom, progress, catalog.constants()));
        Self {
            literal,
            fan_out: Some(search.as_ref().map_or(rows, |search| search.fan_out(rows)).max(1.0)),
            sort_cost: if is_crossed && search.is_some() { SORT_COST * rows } else { 0.0 },
            is_crossed,
            is_witnessed: search.is_some_and(|search| search.order.wanted != Wanted::All),
        }
    }
}
