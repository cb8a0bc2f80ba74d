//! One score from two: a statement's words against the query's, and its embedding against the query's.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use whilom_core::{Guard, Result};

use super::Meaning;
use crate::search::UNITS;
use crate::search::rank::{Ranked, keep_best};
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
        let (mut least, mut greatest) = (f32::MAX, f32::MIN);
        for cosine in live.iter().map(|(_, row)| cosines[*row]) {
            // This is seldom true, so no step waits for the one before it.
            if cosine < least || cosine > greatest {
                (least, greatest) = (least.min(cosine), greatest.max(cosine));
            }
        }
        // Where all are equally near, all are the nearest.
        let least = if least == greatest { least - 1.0 } else { least };
        let per_cosine = (1.0 - WORDS_SHARE) / f64::from(greatest - least);

        let words = view.search_words(query, Wanted::ALL, guard)?;
        let per_bm25 = words.iter().map(|own| own.score).reduce(f64::max).map_or(0.0, |best| WORDS_SHARE / best);
        let units = |bm25: f64, cosine: Option<f32>| {
            let score = bm25 * per_bm25 + cosine.map_or(0.0, |cosine| f64::from(cosine - least) * per_cosine);
            Reverse((score * UNITS + 0.5) as u64)
        };
        let (most, among) = match wanted {
            Wanted::Best(most) => (most, None),
            Wanted::Among(ids) => (usize::MAX, Some(ids)),
        };
        let is_among = |id: &u64| among.is_none_or(|ids| ids.binary_search(id).is_ok());

        // Each of the best either has a word of the query, or is among the best by its meaning alone.
        let mut rest = &live[..];
        let mut found = Vec::from_iter(words.iter().filter(|own| is_among(&own.id)).map(|&Match { id, score }| {
            rest = &rest[rest.iter().take_while(|(own, _)| *own < id).count()..];
            (units(score, rest.first().filter(|(own, _)| *own == id).map(|(_, row)| cosines[*row])), id)
        }));
        let all = live.iter().filter(|(id, _)| is_among(id)).map(|&(id, row)| (id, cosines[row]));
        found.extend(nearest(all, most, |cosine| units(0.0, Some(cosine))));
        // The sort is stable, so a statement that is there twice keeps the score that counts its words.
        found.sort_by_key(|(_, id)| *id);
        found.dedup_by_key(|(_, id)| *id);
        keep_best(&mut found, most);
        Ok(found.into_iter().map(Match::of).collect())
    }
}

/// The `most` best of some ascending ids whose cosine is above 0, in no order. A greater cosine has no fewer `units`.
fn nearest(all: impl Iterator<Item = (u64, f32)>, most: usize, units: impl Fn(f32) -> Reverse<u64>) -> Vec<Ranked> {
    let (mut kept, mut floor) = (BinaryHeap::new(), 0.0);
    for (id, cosine) in all {
        if cosine > floor {
            kept.push(((units(cosine), id), cosine.to_bits()));
            if kept.len() > most {
                floor = kept.pop().map_or(floor, |(_, cosine)| f32::from_bits(cosine));
            }
        }
    }
    kept.into_iter().map(|(ranked, _)| ranked).collect()
}
