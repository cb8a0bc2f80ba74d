//! Ranked search over the statements of any transaction.
//!
//! The index has the latest state of the relations that it covers. A search starts from that, corrects it for the
//! statements that differ in the state that it reads, and reads the texts of the other relations. With no index it
//! reads them all. Each way leads to the same postings and totals, and so to the same scores.

pub mod batch;
mod bm25;
pub mod index;
pub mod postings;
pub mod rank;
mod rows;
mod spelling;
#[cfg(test)]
mod tests;
pub mod text;

use std::cmp::Reverse;

use whilom_core::{Charge, Guard, Result};
use whilom_text::{Language, query_terms};

use self::batch::{Batch, EVERY};
pub use self::bm25::UNITS;
use self::bm25::Weight;
use self::index::{Index, Searchable, Settings, Setup};
use self::postings::{List, Posting, Totals};
use self::text::{Texts, Visit};
use crate::View;
use crate::codes::check_guard;

/// A statement that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// Its id.
    pub id: u64,
    /// A whole number of millionths.
    pub score: f64,
}

impl Match {
    pub(crate) fn of((Reverse(units), id): rank::Ranked) -> Self {
        Self { id, score: units as f64 / UNITS }
    }

    /// The order of a ranking: the greatest score first, and then the least id.
    pub fn rank(&self, other: &Self) -> std::cmp::Ordering {
        other.score.total_cmp(&self.score).then(self.id.cmp(&other.id))
    }
}

/// Which of its matches a search finds.
#[derive(Clone, Copy, Debug)]
pub enum Wanted<'a> {
    /// The first so many by [`Match::rank`].
    Best(usize),
    /// Those with these ids, which ascend.
    Among(&'a [u64]),
}

impl Wanted<'_> {
    /// Every match.
    pub const ALL: Self = Self::Best(usize::MAX);
}

/// Keeps the postings that some texts have for a few terms.
struct Sieve<'a> {
    /// Sorted.
    terms: &'a [String],
    /// For each term, in no order.
    postings: Vec<Vec<Posting>>,
    totals: Totals,
    batch: Batch<'a>,
    charge: Charge<'a>,
}

impl<'a> Sieve<'a> {
    fn new(terms: &'a [String], language: Language, guard: &'a Guard) -> Self {
        let (postings, batch) = (vec![Vec::new(); terms.len()], Batch::new(language, guard));
        Self { terms, postings, totals: Totals::default(), batch, charge: guard.no_charge() }
    }

    fn add(&mut self, id: u64, text: &str) -> Result<()> {
        if self.batch.add(id, text)? { self.sift() } else { Ok(()) }
    }

    /// Brings the postings and the totals up to date with the texts so far.
    fn sift(&mut self) -> Result<()> {
        for (term, postings) in self.batch.take() {
            if *term == *EVERY {
                self.totals = self.totals.plus(Totals::of(&postings));
            } else if let Ok(at) = self.terms.binary_search_by(|own| own[..].cmp(&term)) {
                self.postings[at].extend(postings);
            }
        }
        self.charge.set(self.postings.iter().map(|own| own.capacity() * size_of::<Posting>()).sum())
    }
}

/// What the index has for some terms.
#[derive(Default)]
struct Indexed {
    /// One for each term, or none if there is no index.
    lists: Vec<List>,
    totals: Totals,
    /// The ids, ascending, that it has with a text which they do not have in the state that is read.
    hidden: Vec<u64>,
}

impl View {
    /// The live statements that share a term with a query, in order of id. Each is scored by BM25 over all the live
    /// ones, whatever their validity.
    pub(crate) fn search_words(&self, query: &str, wanted: Wanted, guard: &Guard) -> Result<Vec<Match>> {
        let language = self.language()?;
        let terms = query_terms(query, language);
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let (mut came, mut went) = (Sieve::new(&terms, language, guard), Sieve::new(&terms, language, guard));
        let (usable, read) = (self.usable_index(language)?, |(index, settings)| {
            self.read_index(index, settings, [&mut went, &mut came], guard)
        });
        let indexed = usable.map(read).transpose()?.unwrap_or_default();
        let _charge = guard.charge(indexed.lists.iter().map(List::footprint).sum())?;
        self.each_text_outside(usable, guard, &mut |id, text| came.add(id, text))?;
        came.sift()?;
        went.sift()?;

        let totals = indexed.totals.plus(came.totals).minus(went.totals);
        let weights = Vec::from_iter((0..terms.len()).map(|at| {
            let in_index = indexed.lists.get(at).map_or(0, |list| list.totals.statements);
            let having = in_index.saturating_sub(went.postings[at].len() as u64);
            Weight::new(having.saturating_add(came.postings[at].len() as u64), totals)
        }));
        came.postings.iter_mut().for_each(|own| own.sort_unstable_by_key(|posting| posting.id));
        let others = came.postings.iter().map(|own| List::of(own)).collect::<Result<Vec<_>>>()?;
        let score =
            |lists: &[List], hidden| rank::score(lists.iter().zip(weights.iter().copied()), hidden, wanted, guard);
        let mut found = score(&indexed.lists, &indexed.hidden)?;
        found.extend(score(&others, &[])?);
        found.sort_by_key(|(_, id)| *id);
        if let Wanted::Best(most) = wanted {
            rank::keep_best(&mut found, most);
        }
        Ok(found.into_iter().map(Match::of).collect())
    }

    /// About how many statements a search finds. It counts none that it would have to read, as reading them costs more
    /// than whatever is then done with them.
    pub fn count_matches(&self, query: &str) -> Result<u64> {
        if self.meaning.is_some() {
            return Ok(self.last_statement());
        }
        let language = self.language()?;
        let Some((index, _)) = self.usable_index(language)? else { return Ok(0) };
        let count = |term: &String| Ok(index.list(self.lookup(), term, index.last_id)?.totals.statements);
        query_terms(query, language)
            .iter()
            .map(count)
            .try_fold(0_u64, |sum, own: Result<_>| Ok(sum.saturating_add(own?)))
    }

    /// The index and the relations that it covers, if it has the terms of a language.
    fn usable_index(&self, language: Language) -> Result<Option<(&Index, &Settings)>> {
        let Setup { settings, index, .. } = self.search_setup()?;
        Ok(index.as_ref().filter(|index| index.recipe == settings.recipe(language)).map(|index| (index, settings)))
    }

    /// Visits the texts of the relations that an index does not cover.
    fn each_text_outside(&self, index: Option<(&Index, &Settings)>, guard: &Guard, visit: Visit) -> Result<()> {
        match index {
            Some((_, settings)) if settings.covers_all() => Ok(()),
            _ => self.each_text(|name| !index.is_some_and(|(_, settings)| settings.covers(name)), guard, visit),
        }
    }

    /// Reads the terms of the sieves from the index. Of the statements that have another text there than here, `went`
    /// gets the one and `came` the other.
    fn read_index(
        &self,
        index: &Index,
        settings: &Settings,
        [went, came]: [&mut Sieve; 2],
        guard: &Guard,
    ) -> Result<Indexed> {
        let (theirs, mut hidden) = (self.as_of(index.tx)?, Vec::new());
        let (mut last_id, mut totals) = (index.last_id, index.totals);
        let changed = if self.tx() < index.tx {
            // Ids are given in order, so what was added later is left out by its id alone.
            last_id = self.last_id()?;
            totals = index.list(self.lookup(), EVERY, last_id)?.totals;
            self.ids_replaced_by(&theirs, last_id, guard)?
        } else if self.tx() > index.tx {
            self.all_written_ids(index.tx, guard)?
        } else {
            Vec::new()
        };
        theirs.each_text_unlike(self, &changed, settings, guard, &mut |id, text| {
            hidden.push(id);
            went.add(id, text)
        })?;
        self.each_text_unlike(&theirs, &changed, settings, guard, &mut |id, text| came.add(id, text))?;
        let lists =
            came.terms.iter().map(|term| guard.check(1).and_then(|()| index.list(self.lookup(), term, last_id)));
        Ok(Indexed { lists: lists.collect::<Result<_>>()?, totals, hidden })
    }

    /// Of the statements with these ascending ids, visits those that are live and to be indexed, unless they have the
    /// same fact in the state `other`.
    pub(crate) fn each_text_unlike(
        &self,
        other: &Self,
        ids: &[u64],
        settings: &Settings,
        guard: &Guard,
        visit: Visit,
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let (mut versions, mut texts) = (self.lookup().versions(0), Texts::new(self.lookup()));
        for (count, &id) in ids.iter().enumerate() {
            check_guard(guard, count)?;
            let Some(own) = versions.get(id, self.tx())? else { continue };
            let theirs = if own.added > other.tx() { None } else { versions.get(id, other.tx())? };
            if theirs.is_none_or(|theirs| (theirs.table, &theirs.tuple) != (own.table, &own.tuple))
                && let Some(text) = texts.of_version(&own, |relation| settings.covers(relation))?
            {
                visit(id, text)?;
            }
        }
        Ok(())
    }

    /// The language by which its words are stemmed.
    pub fn language(&self) -> Result<Language> {
        if self.tx() == self.latest() {
            Ok(self.search_setup()?.language)
        } else {
            index::language(self.lookup(), self.tx())
        }
    }

    /// The relations that the latest programs have asked to index.
    pub fn searchable(&self) -> Result<Searchable> {
        Ok(self.search_setup()?.settings.searchable.clone())
    }

    /// Whether every relation is indexed, whatever the programs say.
    pub fn indexes_everything(&self) -> Result<bool> {
        Ok(self.search_setup()?.settings.everything)
    }
}
