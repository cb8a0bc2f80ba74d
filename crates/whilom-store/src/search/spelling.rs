//! The words that statements have, for finding those that a misspelt query may have meant.

use std::collections::BTreeSet;

use whilom_core::{Guard, Result};
use whilom_text::Splitter;

use super::index::{Index, RECENT, SETTLED, block_key, term_in};
use super::postings::read_block;
use crate::View;
use crate::layout::number_of;

/// How many of a term's statements are read for a word with it. The first will do, unless it has changed since.
const STATEMENTS_A_TERM: usize = 2;

impl View {
    /// Visits words of live statements, among them some for each term that `is_near` accepts.
    ///
    /// Of the index it tries only the first `most` terms with each of `starts`. It reads whole any relation outside it.
    pub fn each_word_near(
        &self,
        (starts, most): (&BTreeSet<String>, usize),
        is_near: &dyn Fn(&str) -> bool,
        guard: &Guard,
        visit: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let (index, mut splitter) = (self.usable_index(self.language()?)?, Splitter::default());
        if let Some((index, _)) = index {
            for start in starts {
                for id in self.ids_near(index, (start, most), is_near)? {
                    self.statement(id)?.inspect(|statement| splitter.each_word(&statement.text(), &mut *visit));
                }
                guard.check(0)?;
            }
        }
        self.each_text_outside(index, guard, &mut |_, text| {
            splitter.each_word(text, &mut *visit);
            Ok(())
        })
    }

    fn ids_near(
        &self,
        index: &Index,
        (start, most): (&str, usize),
        is_near: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        for space in [SETTLED].into_iter().chain((index.settled_id < index.last_id).then_some(RECENT)) {
            let (prefix, mut cursor) = (space.key(start.as_bytes()), self.lookup().cursor(space));
            cursor.seek(&prefix)?;
            for _ in 0..most {
                let Some((key, block)) = cursor.next(&prefix)? else { break };
                let term = term_in(key.get(prefix.len() - start.len()..key.len() - 8).unwrap_or_default())?;
                if is_near(term) {
                    ids.extend(read_block(number_of(key), block)?.iter().take(STATEMENTS_A_TERM).map(|own| own.id));
                }
                let after_term = block_key(space, term, u64::MAX);
                cursor.seek(&after_term)?;
            }
        }
        Ok(ids)
    }
}
