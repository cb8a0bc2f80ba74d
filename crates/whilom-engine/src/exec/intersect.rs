//! The kernel of the generic join, for cyclic bodies: binds one variable to the values that several relations share.

use smallvec::SmallVec;
use whilom_core::{Code, Result, Rows};

use super::{Matches, Pipeline, positions, with_columns};
use crate::data::code_set::{Bitmap, Set, words_between};
use crate::stage::Probe;

/// A bitmap with room for all the values of one index. When many rows in turn meet the same group of it, that group is
/// marked here, so that each row can test bits and need not search.
pub(super) struct Marks {
    step: usize,
    side: usize,
    bitmap: Bitmap,
}

impl Pipeline<'_, '_> {
    pub(super) fn intersect(&mut self, at: usize, batch: &Rows, probes: &[Probe]) -> Result<()> {
        let (lookups, tuning) = (&self.job.lookups[at], self.job.context.env.tuning);
        let search_cost = tuning.search_cost;
        tuning.note("intersection");
        let mut groups: Vec<Vec<u32>> = vec![Vec::new(); probes.len()];
        // Finished sides go first. Where one has nothing for most rows, the growing ones are not read for those.
        let mut order: SmallVec<[usize; 4]> = (0..probes.len()).collect();
        order.sort_by_key(|&side| lookups[side].fixed().is_none());
        let has_growing = lookups.iter().any(|lookup| lookup.fixed().is_none());
        for side in order {
            groups[side] = with_columns(batch, &probes[side].keys, |keys| lookups[side].groups(keys, batch.len));
            let (Some(index), true) = (lookups[side].fixed(), has_growing) else { continue };
            let rows = positions(batch.len, |row| !index.run(groups[side][row]).is_empty());
            if 2 * rows.len() < batch.len {
                return if rows.is_empty() { Ok(()) } else { self.intersect(at, &batch.select(&rows), probes) };
            }
        }
        let sides: Vec<Vec<Set>> =
            lookups.iter().zip(&groups).filter_map(|(lookup, groups)| lookup.sets(groups)).collect();
        let repeats = |side: &usize| groups[*side].windows(2).filter(|pair| pair[0] == pair[1]).count();
        let steady = (0..sides.len()).max_by_key(repeats).unwrap_or(0);
        let mut marks = self.take_marks(at, steady, batch.len);
        let (mut matches, mut scratch) = (Matches::new(1, false, batch.len), Default::default());
        let mut start = 0;
        for run in groups[steady].chunk_by(|a, b| a == b) {
            let marked = match (sides[steady][start], &mut marks) {
                (Set::Sorted(codes, None), Some(bitmap))
                    if run.len() > 1 && codes.len() <= 8 * search_cost * run.len() =>
                {
                    tuning.note("intersection with marks");
                    codes.iter().for_each(|&code| _ = bitmap.insert(code));
                    Some(codes)
                }
                _ => None,
            };
            for row in start..start + run.len() {
                let mut sets: SmallVec<[Set; 4]> = sides.iter().map(|side| side[row]).collect();
                if let Some(codes) = marked {
                    sets[steady] = Set::Sorted(codes, marks.as_ref());
                }
                self.spend(common(&mut sets, search_cost, &mut scratch, &mut matches.added[0]))?;
                matches.parents.resize(matches.added[0].len(), row as u32);
                self.emit_if_full(at, batch, &mut matches)?;
            }
            marked.zip(marks.as_mut()).into_iter().for_each(|(codes, bitmap)| bitmap.clear(codes));
            start += run.len();
        }
        self.marks.extend(marks.map(|bitmap| Marks { step: at, side: steady, bitmap }));
        self.emit(at, batch, &mut matches)
    }

    fn take_marks(&mut self, step: usize, side: usize, rows: usize) -> Option<Bitmap> {
        if let Some(at) = self.marks.iter().position(|marks| (marks.step, marks.side) == (step, side)) {
            return Some(self.marks.swap_remove(at).bitmap);
        }
        let (low, high) = self.job.lookups[step][side].fixed()?.bitmaps().range?;
        let most_words = self.job.context.env.tuning.mark_words.min(256 * rows);
        (words_between(low, high) <= most_words).then(|| Bitmap::covering(low, high))
    }
}

/// Appends the codes that all `sets` hold, starting from the one that costs least. Returns the work done.
#[inline]
fn common(
    sets: &mut [Set],
    search_cost: usize,
    [candidates, passed]: &mut [Vec<Code>; 2],
    out: &mut Vec<Code>,
) -> usize {
    // Starting from a set with no bitmap saves searching it.
    let cost = |set: &Set| set.len() * if set.bitmap().is_some() { search_cost } else { 1 };
    let first = (0..sets.len()).min_by_key(|&side| cost(&sets[side])).unwrap_or(0);
    sets.swap(0, first);
    match *sets {
        [Set::Sorted(codes, _), other] => other.filter(codes, out),
        [first, ref middle @ .., last] => {
            candidates.clear();
            first.list(candidates);
            for set in middle {
                passed.clear();
                set.filter(candidates, passed);
                std::mem::swap(candidates, passed);
            }
            last.filter(candidates, out);
        }
        _ => {}
    }
    sets[0].len()
}
