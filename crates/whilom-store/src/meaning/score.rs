//! One score from two: a statement's words against the query's, and its embedding against the query's.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use whilom_core::{Guard, Result};

use super::Meaning;
use crate::search::UNITS;
use crate::{Match, View};

/// What the best match by words gets for them. The nearest in meaning gets the rest of 1. On the first three
/// conversations of LoCoMo, any share from a third to a half does about as well.
const WORDS_SHARE: f64 = 0.4;

impl View {
    /// The live statements that match a query, whatever their validity: by their words, and with a model by their
    /// meaning too. The best come first, and then the least ids. With `most`, only so many are found.
    pub fn search(&self, query: &str, most: Option<usize>, guard: &Guard) -> Result<Vec<Match>> {
        match &self.meaning {
            // WebAssembly has no model, and this lets its linker see that.
            Some(meaning) if !cfg!(target_family = "wasm") => meaning.search(self, query, most, guard),
            _ => self.search_words(query, most, guard),
        }
    }
}

impl Meaning {
    /// BM25 and cosines have no common unit, so each is scaled by its range in this search before they are summed.
    fn search(&self, view: &View, query: &str, most: Option<usize>, guard: &Guard) -> Result<Vec<Match>> {
        if query.trim().is_empty() {
            return Ok(Vec::new());
        }
        let known = self.known(view);
        let live = known.live(self, view, guard)?;
        if live.is_empty() {
            return Ok(Vec::new());
        }
        let _charge = guard.charge(live.len() * 2 * size_of::<Match>())?;
        let cosines = known.cosines(self, query, guard)?;
        let widen = |(least, greatest): (f32, f32), cosine: f32| (least.min(cosine), greatest.max(cosine));
        let (least, greatest) = live.iter().map(|(_, row)| cosines[*row]).fold((f32::MAX, f32::MIN), widen);
        // Where all are equally near, all are the nearest.
        let least = if least == greatest { least - 1.0 } else { least };
        let per_cosine = (1.0 - WORDS_SHARE) / f64::from(greatest - least);

        let mut words = view.search_words(query, None, guard)?;
        let per_bm25 = words.first().map_or(0.0, |best| WORDS_SHARE / best.score);
        words.sort_unstable_by_key(|own| own.id);
        let mut words = words.into_iter().peekable();
        let scores = live.iter().map(|&(id, row)| {
            let (bm25, cosine) = (words.next_if(|own| own.id == id).map(|own| own.score), cosines[row]);
            let score = bm25.unwrap_or(0.0) * per_bm25 + f64::from(cosine - least) * per_cosine;
            // Whether a cosine is above 0 may be a toss-up, so a statement that does not match is ranked last, not skipped.
            (Reverse(select_unpredictable(bm25.is_some() | (cosine > 0.0), (score * UNITS + 0.5) as i32, -1)), id)
        });
        let best = least_of(scores, most.unwrap_or(usize::MAX)).into_iter().filter(|(Reverse(units), _)| *units >= 0);
        Ok(best.map(|(Reverse(units), id)| Match { id, score: f64::from(units) / UNITS }).collect())
    }
}

/// The `most` least items, in order.
fn least_of<T: Ord>(mut items: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut kept = BinaryHeap::from_iter(items.by_ref().take(most));
    for item in items {
        if let Some(mut greatest) = kept.peek_mut().filter(|greatest| item < **greatest) {
            *greatest = item;
        }
    }
    let mut kept = kept.into_vec();
    kept.sort_unstable();
    kept
}
