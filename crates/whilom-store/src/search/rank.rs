//! Finding the best statements without scoring all that match: MaxScore, with a bound for each block.
//!
//! Ids are taken a window at a time. Once enough statements are found, the worst of them is a floor that any other must
//! pass. The terms whose bounds in a window cannot pass it even together are *optional*: they are read only to complete
//! the scores of statements that have another term. A window with no other term is skipped.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use whilom_core::{Guard, Result};

use super::Wanted;
use super::bm25::Weight;
use super::postings::{Block, List, Posting};

/// How many ids a window has, in words of 64. Its sums fit the processor's first cache.
const WINDOW_WORDS: usize = if cfg!(test) { 1 } else { 32 };
const WINDOW: u64 = 64 * WINDOW_WORDS as u64;

/// A block that spans more ids than this is decoded to find its next id, as most of its windows are empty.
const SPARSE_SPAN: u64 = 16 * WINDOW;

/// Lists with no more postings than this are scored whole. They would have a window for nearly each posting.
const FEW_POSTINGS: u64 = if cfg!(test) { 8 } else { 1024 };

/// A score and an id. The least is the best: it has the greatest score, and then the least id.
pub type Ranked = (Reverse<u64>, u64);

/// One term's place in its list.
struct Term<'a> {
    list: &'a List,
    weight: Weight,
    /// The greatest score in each block.
    peaks: Vec<u64>,
    /// The first block that has not been passed.
    next: usize,
    /// The block that was decoded last, and its ids with their scores.
    decoded: Option<usize>,
    scores: Vec<(u64, u64)>,
    /// The greatest score that it may have in the window.
    bound: u64,
}

impl<'a> Term<'a> {
    fn new(list: &'a List, weight: Weight) -> Result<Self> {
        let peak = |block| list.peak(block, |count, length| weight.score(count, length));
        let peaks = list.blocks.iter().map(peak).collect::<Result<_>>()?;
        Ok(Self { list, weight, peaks, next: 0, decoded: None, scores: Vec::new(), bound: 0 })
    }

    /// Passes the ids below `from`, and returns one that is not above its next.
    fn advance(&mut self, from: u64) -> Result<Option<u64>> {
        let blocks = &self.list.blocks;
        self.next += blocks[self.next..].iter().take_while(|block| block.last < from).count();
        Ok(match blocks.get(self.next) {
            Some(block) if block.first < from && block.last - block.first > SPARSE_SPAN => {
                self.scores_from(self.next, from)?.first().map(|(id, _)| *id)
            }
            block => block.map(|block| block.first.max(from)),
        })
    }

    /// The blocks that reach into a window, with their positions.
    fn blocks_in(&self, window: &Window) -> impl Iterator<Item = (usize, &'a Block)> + use<'a> {
        let last = window.last();
        (self.next..).zip(&self.list.blocks[self.next..]).take_while(move |(_, block)| block.first <= last)
    }

    fn scores_from(&mut self, at: usize, from: u64) -> Result<&[(u64, u64)]> {
        if self.decoded.replace(at) != Some(at) {
            let Self { list, weight, scores, .. } = self;
            scores.clear();
            list.each(&list.blocks[at], |own| scores.push((own.id, weight.score(own.count, own.length))))?;
        }
        Ok(&self.scores[self.scores.partition_point(|(id, _)| *id < from)..])
    }

    /// The offsets in a window of the ids of one block, with their scores.
    fn scores_in(&mut self, at: usize, first: u64) -> Result<impl Iterator<Item = (usize, u64)>> {
        let offsets = self.scores_from(at, first)?.iter().map(move |&(id, score)| (id - first, score));
        Ok(offsets.take_while(|(offset, _)| *offset < WINDOW).map(|(offset, score)| (offset as usize, score)))
    }
}

/// The statements of a window that may yet pass the floor.
struct Window {
    first: u64,
    /// A bit for each of them.
    candidates: [u64; WINDOW_WORDS],
    /// Their scores so far, and 0 for any other id.
    sums: [u64; WINDOW as usize],
}

impl Window {
    fn last(&self) -> u64 {
        self.first.saturating_add(WINDOW - 1)
    }

    /// Makes candidates of the statements that have a term, but for the blocks whose peak is at most `least`.
    fn admit(&mut self, term: &mut Term, least: u64) -> Result<()> {
        for (at, _) in term.blocks_in(self) {
            if term.peaks[at] > least {
                for (offset, score) in term.scores_in(at, self.first)? {
                    self.sums[offset] += score;
                    self.candidates[offset / 64] |= 1 << (offset % 64);
                }
            }
        }
        Ok(())
    }

    /// Adds a term's scores to the candidates.
    fn complete(&mut self, term: &mut Term) -> Result<()> {
        for (at, block) in term.blocks_in(self) {
            let word = |id: u64| (id.clamp(self.first, self.last()) - self.first) as usize / 64;
            if self.candidates[word(block.first)..=word(block.last)].iter().any(|bits| *bits != 0) {
                for (offset, score) in term.scores_in(at, self.first)? {
                    self.sums[offset] += if self.sums[offset] > 0 { score } else { 0 };
                }
            }
        }
        Ok(())
    }

    /// Keeps the candidates whose id and score `stays` accepts, which it is asked in order of id.
    fn retain(&mut self, mut stays: impl FnMut(u64, u64) -> bool) {
        for (word, bits) in self.candidates.iter_mut().enumerate() {
            let mut left = *bits;
            while left != 0 {
                let bit = left.trailing_zeros() as usize;
                left &= left - 1;
                if !stays(self.first + (64 * word + bit) as u64, self.sums[64 * word + bit]) {
                    self.sums[64 * word + bit] = 0;
                    *bits &= !(1 << bit);
                }
            }
        }
    }
}

/// Scores at least the `wanted` statements that are in any list, but for the ascending ids `hidden`. They come in order
/// of id.
pub fn score<'a>(
    lists: impl Iterator<Item = (&'a List, Weight)> + Clone,
    hidden: &[u64],
    wanted: Wanted,
    guard: &Guard,
) -> Result<Vec<Ranked>> {
    let postings = lists.clone().fold(0_u64, |sum, (list, _)| sum.saturating_add(list.totals.statements));
    match wanted {
        Wanted::Best(most) if postings > FEW_POSTINGS.max(most as u64) => best(lists, hidden, most, guard),
        Wanted::Best(_) => each(lists, hidden, None, guard),
        Wanted::Among(ids) => each(lists, hidden, Some(ids), guard),
    }
}

/// Scores every statement of the lists, or those `among` some ascending ids.
fn each<'a>(
    lists: impl Iterator<Item = (&'a List, Weight)>,
    hidden: &[u64],
    among: Option<&[u64]>,
    guard: &Guard,
) -> Result<Vec<Ranked>> {
    let (mut found, mut charge) = (Vec::<Ranked>::new(), guard.no_charge());
    for (list, weight) in lists {
        for block in &list.blocks {
            let within =
                |ids: &[u64]| ids.partition_point(|id| *id < block.first)..ids.partition_point(|id| *id <= block.last);
            let among = among.map(|ids| &ids[within(ids)]);
            if among.is_none_or(|ids| !ids.is_empty()) {
                list.each(block, |Posting { id, count, length }| {
                    if among.is_none_or(|ids| ids.binary_search(&id).is_ok()) && hidden.binary_search(&id).is_err() {
                        found.push((Reverse(weight.score(count, length)), id));
                    }
                })?;
            }
        }
        charge.set(2 * found.capacity() * size_of::<Ranked>())?;
        guard.check(list.blocks.len())?;
    }
    // The stable sort merges the lists, which are each in order already.
    found.sort_by_key(|(_, id)| *id);
    found.dedup_by(|(Reverse(part), id), (Reverse(sum), kept)| {
        *sum += if id == kept { *part } else { 0 };
        id == kept
    });
    Ok(found)
}

/// Scores the `most` best statements of the lists.
pub fn best<'a>(
    lists: impl Iterator<Item = (&'a List, Weight)>,
    hidden: &[u64],
    most: usize,
    guard: &Guard,
) -> Result<Vec<Ranked>> {
    let lists = lists.filter(|(list, _)| !list.blocks.is_empty());
    let mut terms = lists.map(|(list, weight)| Term::new(list, weight)).collect::<Result<Vec<_>>>()?;
    let mut window = Window { first: 0, candidates: [0; WINDOW_WORDS], sums: [0; WINDOW as usize] };
    let (mut found, mut from, mut charge) = (BinaryHeap::<Ranked>::new(), Some(0), guard.no_charge());
    let floor_of =
        |found: &BinaryHeap<Ranked>| found.peek().filter(|_| found.len() == most).map_or(0, |worst| worst.0.0);
    while let Some(first) = from.map_or(Ok(None), |from| next_id(&mut terms, from))? {
        window.first = first;
        from = window.last().checked_add(1);
        for term in &mut terms {
            term.bound = term.blocks_in(&window).map(|(at, _)| term.peaks[at]).max().unwrap_or(0);
        }
        let (mut floor, total) = (floor_of(&found), terms.iter().map(|term| term.bound).sum::<u64>());
        if total <= floor {
            continue;
        }
        terms.sort_unstable_by_key(|term| term.bound);
        let (mut optional, mut rest) = (0, 0);
        while rest + terms[optional].bound <= floor {
            (optional, rest) = (optional + 1, rest + terms[optional].bound);
        }
        for term in &mut terms[optional..] {
            window.admit(term, floor.saturating_sub(total - term.bound))?;
        }
        for term in terms[..optional].iter_mut().rev().filter(|term| term.bound > 0) {
            window.retain(|_, sum| sum + rest > floor);
            window.complete(term)?;
            rest -= term.bound;
        }
        window.retain(|id, sum| {
            // Ids ascend, so a tie with the floor comes after it.
            if sum > floor && hidden.binary_search(&id).is_err() {
                found.push((Reverse(sum), id));
                if found.len() > most {
                    found.pop();
                }
                floor = floor_of(&found);
            }
            false
        });
        charge.set(found.capacity() * size_of::<Ranked>())?;
        guard.check(terms.len())?;
    }
    let mut found = found.into_vec();
    found.sort_unstable_by_key(|(_, id)| *id);
    Ok(found)
}

/// Keeps the `most` best of some statements, which are in order of id and stay so.
pub fn keep_best(found: &mut Vec<Ranked>, most: usize) {
    if found.len() > most {
        found.select_nth_unstable(most);
        found.truncate(most);
        found.sort_unstable_by_key(|(_, id)| *id);
    }
}

/// An id from `from` on, before which no term has one.
fn next_id(terms: &mut [Term], from: u64) -> Result<Option<u64>> {
    terms.iter_mut().try_fold(None, |least, term| Ok(term.advance(from)?.into_iter().chain(least).min()))
}
