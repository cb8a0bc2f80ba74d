//! One score from two: a statement's words against the query's, and its embedding against the query's.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use whilom_core::{Guard, Result};

use super::Meaning;
use crate::search::UNITS;
use crate::{Match, View, Wanted};

/// What the best match by words gets for them. The nearest in meaning gets the rest of 1. On the first three
/// conversations of LoCoMo, any share from a third to a half does about as well.
const WORDS_SHARE: f64 = 0.4;

impl View {
    /// The live statements that match a query, whatever their validity: by their words, and with a model by their
    /// meaning too. They come in order of id.
    pub fn search(&self, query: &str, wanted: Wanted, guard: &Guard) -> Result<Vec<Match>> {
        match &self.meaning {
            // WebAssembly has no model, and this lets its linker see that.
            Some(meaning) if !cfg!(target_family = "wasm") => meaning.search(self, query, wanted, guard),
            _ => self.search_words(query, wanted, guard),
        }
    }
}

impl Meaning {
    /// BM25 and cosines have no common unit, so each is scaled by its range in this search before they are summed.
    fn search(&self, view: &View, query: &str, wanted: Wanted, guard: &Guard) -> Result<Vec<Match>> {
        if query.trim().is_empty() {
            return Ok(Vec::new());
        }
        let known = self.known(view);
        let live = known.live(self, view, guard)?;
        if live.is_empty() && self.words_only.is_empty() {
            return Ok(Vec::new());
        }
        let _charge = guard.charge(live.len() * 2 * size_of::<Match>())?;
        let cosines = known.cosines(self, query, guard)?;
        let widen = |(least, greatest): (f32, f32), cosine: f32| (least.min(cosine), greatest.max(cosine));
        let (least, greatest) = live.iter().map(|(_, row)| cosines[*row]).fold((f32::MAX, f32::MIN), widen);
        // Where all are equally near, all are the nearest.
        let least = if least == greatest { least - 1.0 } else { least };
        let per_cosine = (1.0 - WORDS_SHARE) / f64::from(greatest - least);

        let words = view.search_words(query, Wanted::ALL, guard)?;
        let per_bm25 = words.iter().map(|own| own.score).reduce(f64::max).map_or(0.0, |best| WORDS_SHARE / best);
        let units = |score: f64| (score * UNITS + 0.5) as i32;
        let has_no_embedding = |id| !self.words_only.is_empty() && live.binary_search_by_key(&id, |own| own.0).is_err();
        let (by_words_alone, words): (Vec<_>, Vec<_>) = words.into_iter().partition(|own| has_no_embedding(own.id));
        let mut words = words.into_iter().peekable();
        let scores = live.iter().map(|&(id, row)| {
            let (bm25, cosine) = (words.next_if(|own| own.id == id).map(|own| own.score), cosines[row]);
            let score = bm25.unwrap_or(0.0) * per_bm25 + f64::from(cosine - least) * per_cosine;
            // Whether a cosine is above 0 may be a toss-up, so a statement that does not match is ranked last, not skipped.
            (Reverse(select_unpredictable(bm25.is_some() | (cosine > 0.0), units(score), -1)), id)
        });
        let scores = scores.chain(by_words_alone.iter().map(|own| (Reverse(units(own.score * per_bm25)), own.id)));
        let mut found = match wanted {
            Wanted::Best(most) if most < live.len() + by_words_alone.len() => least_of(scores, most),
            Wanted::Best(_) => scores.collect(),
            Wanted::Among(ids) => scores.filter(|(_, id)| ids.binary_search(id).is_ok()).collect(),
        };
        found.retain(|(Reverse(units), _)| *units >= 0);
        found.sort_by_key(|(_, id)| *id);
        Ok(found.into_iter().map(|(Reverse(units), id)| Match { id, score: f64::from(units) / UNITS }).collect())
    }
}

/// The `most` least items, in no order.
fn least_of<T: Ord + Copy>(mut items: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut kept = BinaryHeap::from_iter(items.by_ref().take(most));
    let Some(mut greatest) = kept.peek().copied() else { return Vec::new() };
    items.for_each(|item| {
        if item < greatest {
            kept.push(item);
            kept.pop();
            greatest = kept.peek().copied().unwrap_or(item);
        }
    });
    kept.into_vec()
}
