//! Which literal to run next: filters first, then the join that is likely to yield the fewest rows.

use smallvec::SmallVec;
use whilom_plan::{Atom, Condition, Expr, Rule, Term, Var};

use super::lookahead::better_join;
use super::{Catalog, Progress};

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
pub(super) fn next(rule: &Rule, progress: &Progress, catalog: &dyn Catalog) -> Option<(usize, f64)> {
    let ranked: Vec<(Rank, usize)> =
        progress.pending.iter().filter_map(|&l| Some((rank(rule, l, progress, catalog)?, l))).collect();
    let best = ranked.iter().min()?.0;
    let candidates = ranked.iter().filter(|(rank, _)| *rank == best);
    let has_choice = best == Rank::Join && candidates.clone().count() > 1;
    let costed = candidates
        .map(|&(_, literal)| (literal, fan_out(&rule.body[literal].condition, progress, catalog, has_choice)));
    let chosen = costed.clone().min_by(|a, b| a.1.total_cmp(&b.1))?;
    has_choice.then(|| better_join(rule, progress, catalog, chosen, costed)).flatten().or(Some(chosen))
}

/// The join whose relation should be scanned as the rule's first rows, if there is one.
pub(crate) fn first_scan<'r>(
    rule: &'r Rule,
    progress: &mut Progress,
    catalog: &dyn Catalog,
) -> Option<(usize, &'r Atom)> {
    progress.settle_aliases(rule);
    let (literal, _) = next(rule, progress, catalog)?;
    let atom = rule.body[literal].condition.plain_join()?;
    let has_key = atom.terms.iter().any(|term| term.is_bound(&progress.bound));
    let is_probed = has_key && catalog.unloaded(atom.relation).is_some_and(|id| !catalog.prefers_load(id, 1));
    (!is_probed).then_some((literal, atom))
}

/// In a join of just two relations, the one that could be scanned in place of `atom`, with the columns in which it
/// meets `atom`. If both must be read whole, a scan of the larger costs less than an index on it.
pub(crate) fn partner_to_scan<'r>(
    rule: &'r Rule,
    literal: usize,
    atom: &Atom,
    catalog: &dyn Catalog,
) -> Option<(&'r Atom, SmallVec<[usize; 4]>)> {
    if rule.body.len() != 2 || catalog.rows(atom.relation) < catalog.tuning().scan_larger_from {
        return None;
    }
    let partner = rule.body[1 - literal].condition.plain_join()?;
    let is_plain =
        |atom: &Atom| atom.needs.is_empty() && !atom.terms.iter().any(|term| matches!(term, Term::Constant(_)));
    let is_shared =
        |&column: &usize| partner.terms[column].var().is_some() && atom.terms.contains(&partner.terms[column]);
    let keys: SmallVec<_> = (0..partner.terms.len()).filter(is_shared).collect();
    (is_plain(atom) && is_plain(partner) && !keys.is_empty()).then_some((partner, keys))
}

fn rank(rule: &Rule, literal: usize, progress: &Progress, catalog: &dyn Catalog) -> Option<Rank> {
    let condition = Some(&rule.body[literal].condition).filter(|condition| progress.is_ready(condition))?;
    if let Some(atom) = condition.atom() {
        return Some(match catalog.unloaded(atom.relation) {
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
            let binds = |&other: &usize| match &rule.body[other].condition {
                Condition::Join(atom, _) => atom.terms.contains(&Term::Var(var)),
                _ => false,
            };
            let can_wait = range_size(low, high, progress, catalog).is_none() && progress.pending.iter().any(binds);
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

/// About how many rows a literal yields for each that it gets. Counting distinct values takes a pass over the relation,
/// so that is done only where there is a choice to make.
pub(super) fn fan_out(condition: &Condition, progress: &Progress, catalog: &dyn Catalog, has_choice: bool) -> f64 {
    let atom = match condition {
        Condition::Join(atom, _) => atom,
        Condition::Between(low, high, var) if !progress.bound[*var] => {
            return range_size(low, high, progress, catalog).unwrap_or(100.0);
        }
        _ => return 1.0,
    };
    let rows = catalog.rows(atom.relation) as f64;
    let keys = (0..atom.terms.len()).filter(|&column| atom.terms[column].is_bound(&progress.bound));
    if keys.clone().next().is_none()
        && (catalog.unloaded(atom.relation).is_some() || wanted(atom, progress).next().is_some())
    {
        // The guesses that it is up against are rough, and every row of a cross product may become a key to ask for.
        return if progress.layout.is_empty() { rows } else { rows * rows.min(8.0) };
    } else if wanted(atom, progress).next().is_none() {
        return 0.5;
    }
    let selected = |rows: f64, column| Some(rows / catalog.distinct(atom.relation, column)?);
    match has_choice.then(|| keys.clone().try_fold(rows, selected)).flatten() {
        Some(selected) => selected.max(rows.min(1.0)),
        // A first column tends to name the subject, and so to select more than another does.
        None => {
            // A cross product counts double, so that it loses to a join with the same guess.
            let is_apart = !progress.layout.is_empty() && !atom.terms.iter().any(|&term| progress.is_column(term));
            let guess = keys.fold(rows, |rows, column| if column == 0 { rows.sqrt().sqrt() } else { rows.sqrt() });
            if is_apart { 2.0 * guess } else { guess }
        }
    }
}

fn range_size(low: &Expr, high: &Expr, progress: &Progress, catalog: &dyn Catalog) -> Option<f64> {
    let integer = |end: &Expr| catalog.integer(progress.resolve(end.term()?));
    Some((integer(high)? - integer(low)? + 1.0).max(0.0))
}
