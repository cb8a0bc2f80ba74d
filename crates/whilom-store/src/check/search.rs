//! The search index, against the texts of the statements.

use whilom_core::{Guard, Result};
use whilom_tree::bytes::Put;

use super::{MultisetHash, ensure};
use crate::View;
use crate::search::batch::{Batch, EVERY};
use crate::search::index::{INDEX, Index, RECENT, SETTINGS, SETTLED, Settings, term_in};
use crate::search::postings::{Posting, Totals, put_block, read_block};

/// The postings that the index should have, less those that it has.
#[derive(Default)]
struct Balance {
    postings: MultisetHash,
    bytes: Vec<u8>,
}

impl Balance {
    fn add(&mut self, times: i64, term: &str, postings: &[Posting]) {
        for Posting { id, count, length } in postings {
            self.bytes.clear();
            self.bytes.sized(term.as_bytes());
            self.bytes.fixed(u64::from(*count) << 32 | u64::from(*length));
            self.postings.add(times, &self.bytes, *id);
        }
    }
}

pub fn check(view: &View, guard: &Guard) -> Result<()> {
    let (lookup, fault) = (view.lookup(), || "the search index disagrees with the statements".into());
    let (settings, index) = (Settings::read(lookup)?, Index::read(lookup)?);
    ensure(index.is_some() == (settings != Settings::default()), fault)?;
    for space in [SETTINGS, INDEX] {
        lookup.each(space, &[], |fields, number, _| ensure(fields.is_empty() && number == 0, fault))?;
    }
    let index = index.unwrap_or_default();
    ensure(index.tx <= view.tx() && index.settled_id <= index.last_id, fault)?;
    let (indexed, language) = (view.as_of(index.tx)?, view.as_of(index.tx)?.language()?);
    // An index that another build split the words of is never read, and the next commit replaces it.
    if settings != Settings::default() && index.recipe != settings.recipe(language) {
        return Ok(());
    }
    let (mut balance, mut totals, mut batch) = (Balance::default(), Totals::default(), Batch::new(language, guard));
    let mut expect = |batch: &mut Batch| {
        for (term, postings) in batch.take() {
            balance.add(1, &term, &postings);
            totals = if *term == *EVERY { totals.plus(Totals::of(&postings)) } else { totals };
        }
    };
    indexed.each_text(|relation| settings.covers(relation), guard, &mut |id, text| {
        batch.add(id, text).map(|is_full| is_full.then(|| expect(&mut batch))).map(drop)
    })?;
    expect(&mut batch);
    for (space, ids) in [(SETTLED, 1..=index.settled_id), (RECENT, index.settled_id.saturating_add(1)..=index.last_id)]
    {
        let (mut before, mut again) = ((Vec::new(), 0), Vec::new());
        lookup.each(space, &[], |fields, last, block| {
            let postings = read_block(last, block.0)?;
            again.clear();
            put_block(&mut again, &postings);
            let is_in_order = before.0 != fields || before.1 < postings[0].id;
            ensure(again == block.0 && is_in_order && ids.contains(&postings[0].id) && ids.contains(&last), fault)?;
            before = (fields.to_vec(), last);
            balance.add(-1, term_in(fields)?, &postings);
            guard.check(postings.len())
        })?;
    }
    ensure(balance.postings == MultisetHash::default() && totals == index.totals, fault)
}
