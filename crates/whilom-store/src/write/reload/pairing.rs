//! Which of one tuple's statements stay, change or end, and which are new.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use whilom_core::{Interval, Time, Validity};

use crate::layout::intervals::hull;

/// A live statement.
pub(super) struct Live {
    pub id: u64,
    pub copy: u32,
    pub valid: Validity,
}

/// A statement that the relation is to have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wanted {
    pub copy: u32,
    pub span: Interval,
    /// The caller's name for it.
    pub source: usize,
}

/// One difference between what is held and what is wanted.
pub(super) enum Edit {
    /// A statement gets this validity, and ends if that is empty. It then stands for the wanted one with this source.
    Revise {
        id: u64,
        valid: Validity,
        source: Option<usize>,
    },
    Add(Wanted),
}

/// Finds the edits that leave just the `wanted` statements.
///
/// A statement whose intervals are all wanted stays as it is. Any other keeps its id if it overlaps a wanted one that
/// is left over, as when a row has been given an end.
pub(super) fn replace(held: &mut [Live], wanted: &mut [Wanted], edits: &mut Vec<Edit>) {
    held.sort_unstable_by_key(|held| (held.copy, hull(held.valid.intervals()), held.id));
    wanted.sort_unstable();
    let (mut is_met, mut changed) = (vec![false; wanted.len()], Vec::new());
    for held in &*held {
        let position = |span: &Interval| {
            let found = wanted.binary_search_by_key(&(held.copy, *span), |wanted| (wanted.copy, wanted.span));
            found.ok().filter(|&at| !is_met[at])
        };
        match held.valid.intervals().iter().map(position).collect::<Option<SmallVec<[_; 1]>>>() {
            Some(positions) => positions.into_iter().for_each(|at| is_met[at] = true),
            None => changed.push(held),
        }
    }
    let mut left = wanted.iter().zip(is_met).filter(|(_, is_met)| !is_met).map(|(wanted, _)| *wanted).peekable();
    for Live { id, copy, valid } in changed {
        let Interval { from, to } = hull(valid.intervals());
        let is_earlier = |wanted: &Wanted| (wanted.copy, wanted.span.to) <= (*copy, from);
        edits.extend(std::iter::from_fn(|| left.next_if(is_earlier)).map(Edit::Add));
        let heir = left.next_if(|wanted| wanted.copy == *copy && wanted.span.from < to);
        let valid = heir.map(|heir| heir.span.into()).unwrap_or_default();
        edits.push(Edit::Revise { id: *id, valid, source: heir.map(|heir| heir.source) });
    }
    edits.extend(left.map(Edit::Add));
}

/// Renumbers each statement that differs from a wanted one only in its copy number, so that it keeps its id.
pub(super) fn renumber(held: &mut [Live], wanted: &[Wanted], renumbered: &mut Vec<(u64, u32)>) {
    if held.iter().all(|held| held.copy == 0) && wanted.iter().all(|wanted| wanted.copy == 0) {
        return;
    }
    let all = BTreeSet::from_iter(wanted.iter().map(|wanted| (wanted.span, wanted.copy)));
    let mut unmet = all.clone();
    each_span(held).for_each(|(copy, span)| _ = unmet.remove(&(span, copy)));
    for held in held {
        if let &[span] = held.valid.intervals()
            && !all.contains(&(span, held.copy))
            && let Some(&(_, copy)) = unmet.range((span, 0)..=(span, u32::MAX)).next()
        {
            unmet.remove(&(span, copy));
            held.copy = copy;
            renumbered.push((held.id, copy));
        }
    }
}

/// Whether the tuple holds as often at each instant either way, however that is cut into statements.
pub(super) fn says_the_same(held: &[Live], wanted: &[Wanted]) -> bool {
    if let ([held], [wanted]) = (held, wanted) {
        return held.valid.intervals() == [wanted.span];
    }
    let changes = |spans: &mut dyn Iterator<Item = (u32, Interval)>| {
        let spans = by_copy(spans).into_iter().flat_map(|(_, valid)| valid.intervals().to_vec());
        let mut steps: Vec<_> = spans.flat_map(|span| [(span.from, 1), (span.to, -1)]).collect();
        steps.sort_unstable();
        let net = |steps: &[(Time, i64)]| (steps[0].0, steps.iter().map(|(_, step)| step).sum::<i64>());
        Vec::from_iter(steps.chunk_by(|a, b| a.0 == b.0).map(net).filter(|(_, step)| *step != 0))
    };
    changes(&mut each_span(held)) == changes(&mut wanted.iter().map(|wanted| (wanted.copy, wanted.span)))
}

fn each_span(held: &[Live]) -> impl Iterator<Item = (u32, Interval)> {
    held.iter().flat_map(|held| held.valid.intervals().iter().map(|span| (held.copy, *span)))
}

/// When each copy holds, in order of their numbers.
fn by_copy(spans: impl Iterator<Item = (u32, Interval)>) -> SmallVec<[(u32, Validity); 1]> {
    let mut spans: SmallVec<[_; 2]> = spans.collect();
    spans.sort_unstable();
    let union = |own: &[(u32, Interval)]| (own[0].0, own.iter().map(|(_, span)| *span).collect());
    spans.chunk_by(|a, b| a.0 == b.0).map(union).collect()
}

/// Finds the edits after which the tuple holds once for each of `wanted` from `time` on, and before that as it did.
///
/// If the tuple starts or ends after `time`, it returns the last instant at which it does, and makes no edit.
pub(super) fn snapshot(held: &mut [Live], wanted: &[Wanted], time: Time, edits: &mut Vec<Edit>) -> Option<Time> {
    let (onward, copies) = (Interval::new(time, Time::INF), by_copy(each_span(held)));
    let ends = copies.iter().flat_map(|(_, valid)| valid.overlapping(onward)).flat_map(|span| [span.from, span.to]);
    if let Some(last) = ends.filter(|end| time < *end && *end != Time::INF).max() {
        return Some(last);
    }
    let holding: SmallVec<[_; 2]> = copies.iter().filter(|(_, valid)| valid.contains(time)).map(|own| own.0).collect();
    if let Some(first_to_end) = holding.get(wanted.len()) {
        let ending =
            held.iter().filter(|held| held.copy >= *first_to_end && !held.valid.overlapping(onward).is_empty());
        let end = |held: &Live| Edit::Revise { id: held.id, valid: held.valid.subtract(&onward.into()), source: None };
        edits.extend(ending.map(end));
    } else if holding.len() < wanted.len() {
        // A statement that ends just then goes on, so that a snapshot can correct an earlier one of the same instant.
        let ends_then = |held: &Live| hull(held.valid.intervals()).to == time;
        held.sort_unstable_by_key(|held| (held.copy, !ends_then(held), held.id));
        let free = (0..).filter(|copy| holding.binary_search(copy).is_err());
        for (copy, wanted) in free.zip(&wanted[holding.len()..]) {
            let first = held.get(held.partition_point(|held| held.copy < copy));
            edits.push(match first.filter(|held| held.copy == copy && ends_then(held)) {
                Some(held) => Edit::Revise { id: held.id, valid: held.valid.union(&onward.into()), source: None },
                None => Edit::Add(Wanted { copy, span: onward, ..*wanted }),
            });
        }
    }
    None
}
