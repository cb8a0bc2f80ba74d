//! Which literal to run next: filters first, then the join that is likely to yield the fewest rows.

use smallvec::SmallVec;
use whilom_core::{Result, Rows};
use whilom_plan::{Atom, Condition, Expr, Rule, Term, Timing, Var};

use super::{Operands, Progress};
use crate::data::index::Shape;
use crate::join::distinct_keys;
use crate::loader::FIRST_ALLOWANCE;
use crate::scope::Scope;

/// With fewer rows than this, the side that a join indexes is not worth choosing.
const PASS_FROM: usize = 1024;

/// The kinds of literal, in the order in which to run them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    CompareCodes,
    Compute,
    FilterAtHand,
    /// Ordered among themselves by their fan-out.
    Join,
    /// A value that only the head uses, and would be carried through every join.
    Result,
    /// A range whose variable a join can bind, so that it becomes a mere test.
    UnknownRange,
}

/// The next literal, and about how many rows it yields for each that it gets.
pub(super) fn next(rule: &Rule, progress: &Progress, scope: &Scope) -> Option<(usize, f64)> {
    let ranked: Vec<(Rank, usize)> =
        progress.pending.iter().filter_map(|&l| Some((rank(rule, l, progress, scope)?, l))).collect();
    let best = ranked.iter().min()?.0;
    let candidates = ranked.iter().filter(|(rank, _)| *rank == best);
    let has_choice = best == Rank::Join && candidates.clone().count() > 1;
    let costed =
        candidates.map(|&(_, literal)| (literal, fan_out(&rule.body[literal].condition, progress, scope, has_choice)));
    costed.min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The join whose relation should be read from end to end as the rule's first rows, if there is one.
pub(crate) fn first_scan(rule: &Rule, progress: &mut Progress, scope: &mut Scope) -> Result<Option<usize>> {
    progress.settle_aliases(rule);
    let Some((literal, _)) = next(rule, progress, scope) else { return Ok(None) };
    let Condition::Join(atom, Timing::Same) = &rule.body[literal].condition else { return Ok(None) };
    let has_key = atom.terms.iter().any(|term| term.is_bound(&progress.bound));
    if has_key {
        return Ok(scope.load_for(atom.target, 1)?.then_some(literal));
    }
    Ok(Some(larger_partner(rule, literal, atom, scope)?.unwrap_or(literal)))
}

/// In a join of just two relations that must both be read whole, a pass over the larger costs less than an index on it.
fn larger_partner(rule: &Rule, literal: usize, atom: &Atom, scope: &mut Scope) -> Result<Option<usize>> {
    if rule.body.len() != 2 {
        return Ok(None);
    }
    let other = 1 - literal;
    let Condition::Join(partner, Timing::Same) = &rule.body[other].condition else { return Ok(None) };
    let is_shared =
        |&column: &usize| partner.terms[column].var().is_some() && atom.terms.contains(&partner.terms[column]);
    let keys: SmallVec<[usize; 4]> = (0..partner.terms.len()).filter(is_shared).collect();
    let is_plain = partner.needs.is_empty() && !partner.terms.iter().any(|term| matches!(term, Term::Constant(_)));
    if !is_plain || keys.is_empty() || scope.size_and_timing(atom.target).0 < PASS_FROM {
        return Ok(None);
    }
    let own = scope.load(atom.target)?;
    let column = atom.terms.iter().position(|&term| term == partner.terms[keys[0]]).unwrap_or(0);
    if scope.unloaded(partner.target).is_some() && !scope.load_for(partner.target, own.distinct(column) as usize)? {
        return Ok(None);
    }
    let larger = scope.finished(partner.target).filter(|partner| partner.len > own.len);
    Ok(larger.is_some_and(|larger| larger.take_pass(&keys)).then_some(other))
}

/// Where `chosen` asks a recursion for the keys in `input` and another join could too, no estimate tells which
/// answer is the smaller. So each is tried within an allowance that grows, and the first to end is taken.
pub(super) fn shortest_walk(
    rule: &Rule,
    chosen: usize,
    progress: &Progress,
    input: &[&Rows],
    scope: &mut Scope,
) -> Result<usize> {
    let context = scope.context;
    let walk = |literal: usize| {
        let Condition::Join(atom, Timing::Same) = &rule.body[literal].condition else { return None };
        let id = scope
            .unloaded(atom.target)
            .filter(|&id| context.is_recursive(id) && progress.is_ready(&rule.body[literal].condition))?;
        let keys: SmallVec<_> = (0..atom.terms.len()).filter(|&c| atom.terms[c].is_bound(&progress.bound)).collect();
        let operands = Operands::from_iter(keys.iter().map(|&c| progress.operand(atom.terms[c], &context.constants)));
        let shape = Shape { keys, values: wanted(atom, progress).map(|(column, _)| column).collect(), timed: true };
        (!shape.keys.is_empty() && !context.plan.for_keys(id, &shape.keys).is_empty())
            .then_some((literal, id, shape, operands))
    };
    let Some(first) = (progress.pending.len() > 1 && context.settings.demand).then(|| walk(chosen)).flatten() else {
        return Ok(chosen);
    };
    let walks = Vec::from_iter(
        [first].into_iter().chain(progress.pending.iter().filter(|&&l| l != chosen).filter_map(|&l| walk(l))),
    );
    let Some(loader) = scope.loader.as_mut().filter(|_| walks.len() > 1) else { return Ok(chosen) };
    let first = FIRST_ALLOWANCE * input.iter().map(|rows| rows.len).sum::<usize>().max(1);
    loader.in_turns(walks[0].1, walks.len(), first, |loader, at, allowed| {
        let (literal, id, shape, operands) = &walks[at];
        let keys = distinct_keys(input, operands, context.guard)?;
        Ok(loader.try_ahead(context, *id, shape, keys, allowed)?.then_some(*literal))
    })
}

fn rank(rule: &Rule, literal: usize, progress: &Progress, scope: &Scope) -> Option<Rank> {
    let condition = Some(&rule.body[literal].condition).filter(|condition| progress.is_ready(condition))?;
    if let Some(atom) = condition.atom() {
        return Some(match scope.unloaded(atom.target) {
            None if wanted(atom, progress).next().is_none() => Rank::FilterAtHand,
            _ => Rank::Join,
        });
    }
    match (condition, condition.assignment(&progress.bound)) {
        (_, Some((var, _))) if progress.is_episode_end(rule, var) => None,
        (_, Some((var, _))) => {
            let in_head = progress.head.iter().filter(|&&term| term == Term::Var(var)).count();
            Some(if progress.uses(var) as usize > in_head + 1 { Rank::Compute } else { Rank::Result })
        }
        (&Condition::Between(ref low, ref high, var), _) if !progress.bound[var] => {
            let binds = |&other: &usize| matches!(&rule.body[other].condition, Condition::Join(atom, _) if atom.terms.contains(&Term::Var(var)));
            let can_wait = range_size(low, high, progress, scope).is_none() && progress.pending.iter().any(binds);
            Some(if can_wait { Rank::UnknownRange } else { Rank::Join })
        }
        _ => Some(if condition.can_fail() { Rank::Compute } else { Rank::CompareCodes }),
    }
}

/// The columns of `atom` whose variables it would bind and something else uses.
pub(super) fn wanted(atom: &Atom, progress: &Progress) -> impl Iterator<Item = (usize, Var)> {
    let vars = atom.terms.iter().enumerate().filter_map(|(column, term)| Some((column, term.var()?)));
    vars.filter(|&(_, var)| !progress.bound[var] && progress.uses(var) > 1)
}

/// Counts distinct values only where there is a choice to make.
fn fan_out(condition: &Condition, progress: &Progress, scope: &Scope, has_choice: bool) -> f64 {
    let atom = match condition {
        Condition::Join(atom, _) => atom,
        Condition::Between(low, high, var) if !progress.bound[*var] => {
            return range_size(low, high, progress, scope).unwrap_or(100.0);
        }
        _ => return 1.0,
    };
    let rows = scope.size_and_timing(atom.target).0 as f64;
    let keys = (0..atom.terms.len()).filter(|&column| atom.terms[column].is_bound(&progress.bound));
    if keys.clone().next().is_none()
        && (scope.unloaded(atom.target).is_some() || wanted(atom, progress).next().is_some())
    {
        return rows;
    } else if wanted(atom, progress).next().is_none() {
        return 0.5;
    }
    match scope.finished(atom.target).filter(|_| has_choice) {
        Some(relation) => keys.fold(rows, |rows, column| rows / relation.distinct(column)).max(rows.min(1.0)),
        // A first column tends to name the subject, and so to select more than another does.
        None => keys.fold(rows, |rows, column| if column == 0 { rows.sqrt().sqrt() } else { rows.sqrt() }),
    }
}

fn range_size(low: &Expr, high: &Expr, progress: &Progress, scope: &Scope) -> Option<f64> {
    let integer = |end: &Expr| scope.context.integer(progress.resolve(end.term()?));
    Some((integer(high)? - integer(low)? + 1.0).max(0.0))
}
