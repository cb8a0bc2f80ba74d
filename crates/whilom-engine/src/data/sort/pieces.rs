//! A comparison sort that can stop at the deadline, which the standard library's cannot.

use std::cmp::Ordering;

use whilom_core::Result;

use crate::data::{Env, batches};

/// A pivot is the median of this many items.
const SAMPLE: usize = 63;

/// Sorts `items`, with equal ones in any order. A long slice is first split around pivots, as a quicksort does, into
/// pieces that take little time each.
#[inline]
pub(crate) fn sort_by<T>(items: &mut [T], compare: &impl Fn(&T, &T) -> Ordering, env: Env) -> Result<()> {
    if items.len() > env.tuning.sort_piece {
        return sort_in_pieces(items, compare, 2 * items.len().ilog2(), env);
    }
    items.sort_unstable_by(compare);
    Ok(())
}

/// After `depth` splits the pivots have been unlucky, and the library's sort keeps the rest from being quadratic.
fn sort_in_pieces<T>(items: &mut [T], compare: &impl Fn(&T, &T) -> Ordering, depth: u32, env: Env) -> Result<()> {
    env.guard.check(0)?;
    if items.len() <= env.tuning.sort_piece || depth == 0 || items.is_sorted_by(|a, b| compare(a, b).is_le()) {
        items.sort_unstable_by(compare);
        return Ok(());
    }
    let sample = SAMPLE.min(items.len());
    let stride = items.len() / sample;
    (0..sample).for_each(|at| items.swap(at, at * stride));
    items[..sample].sort_unstable_by(compare);
    items.swap(0, sample / 2);
    let (pivot, rest) = items.split_at_mut(1);
    let less = move_ahead(rest, |item| compare(item, &pivot[0]).is_lt(), env)?;
    // A pivot with few items below it may have many equals, which must not all go to one side.
    let is_low = less < rest.len() / 8;
    let equal = if is_low { move_ahead(&mut rest[less..], |item| compare(item, &pivot[0]).is_eq(), env)? } else { 0 };
    items.swap(0, less);
    sort_in_pieces(&mut items[..less], compare, depth - 1, env)?;
    sort_in_pieces(&mut items[less + 1 + equal..], compare, depth - 1, env)
}

/// Moves the items that pass ahead of the others, and returns how many they are.
fn move_ahead<T>(items: &mut [T], passes: impl Fn(&T) -> bool, env: Env) -> Result<usize> {
    let mut ahead = 0;
    for batch in batches(0..items.len(), env.tuning.check_every) {
        for at in batch {
            // Swapping in either case saves a branch that could not be predicted.
            let is_ahead = passes(&items[at]);
            items.swap(ahead, at);
            ahead += usize::from(is_ahead);
        }
        env.guard.check(0)?;
    }
    Ok(ahead)
}
