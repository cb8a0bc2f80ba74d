//! Keeping the search index: a commit brings it up to date with all that the transaction wrote.

use whilom_core::Result;
use whilom_text::Language;
use whilom_tree::Op;
use whilom_tree::bytes::{Put, damaged};

use super::Writer;
use crate::layout::{KeySpace, Lookup, newest_first, number_of};
use crate::search::batch::{Batch, EVERY};
use crate::search::index::{
    self, INDEX, Index, LANGUAGES, RECENT, SETTINGS, SETTLED, Settings, block_key, term_field, term_in,
};
use crate::search::postings::{BLOCK_POSTINGS, Posting, Totals, put_block, read_block};
use crate::search::text::Visit;
use crate::{Searchable, Tx, View};

/// Once so many ids are recent, their small blocks are joined. Until then each costs a search a step of its own.
const MOST_RECENT_IDS: u64 = if cfg!(test) { 8 } else { 4096 };

/// What is done with the postings of some statements.
#[derive(Clone, Copy, PartialEq)]
enum Edit {
    Remove,
    /// Their ids lie among those that the index has.
    Insert,
    /// Their ids come after those.
    Append,
}

impl Writer<'_> {
    /// Sets the language of the transactions from `since` on, up to any later one that has its own.
    pub fn set_language(&mut self, since: Tx, language: Language) -> Result<()> {
        if index::language(self.lookup(), since)? != language {
            let name = |out: &mut Vec<u8>| out.bytes(language.name().as_bytes());
            LANGUAGES.write(&mut self.pending, Op::Put, |_| {}, newest_first(since), name);
        }
        Ok(())
    }

    /// Says which relations the programs ask to index. The commit builds the index.
    pub fn set_searchable(&mut self, searchable: Searchable) -> Result<()> {
        self.change_settings(|settings| settings.searchable = searchable)
    }

    /// Has every relation indexed from now on, whatever the programs say.
    pub fn index_everything(&mut self) -> Result<()> {
        self.change_settings(|settings| settings.everything = true)
    }

    fn change_settings(&mut self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let old = Settings::read(self.lookup())?;
        let mut new = old.clone();
        change(&mut new);
        if new == old {
            return Ok(());
        }
        let op = if new == Settings::default() { Op::Delete } else { Op::Put };
        SETTINGS.write(&mut self.pending, op, |_| {}, 0, |out| new.put(out));
        if op == Op::Delete { self.attempt(Self::drop_index) } else { Ok(()) }
    }

    /// Makes the index, if there is to be one, that of the statements as they stand. All changes must be flushed, and
    /// they are again when it ends.
    pub(super) fn update_index(&mut self) -> Result<()> {
        let settings = Settings::read(self.lookup())?;
        if settings == Settings::default() {
            return Ok(());
        }
        let (after, guard) = (self.flushed_view(), self.guard);
        let language = after.language()?;
        let recipe = settings.recipe(language);
        let known = Index::read(self.lookup())?.filter(|index| index.recipe == recipe);
        let (mut index, ids) = match known {
            Some(index) => (index, after.all_written_ids(index.tx, guard)?),
            None => {
                (self.drop_index().map(|()| Index { recipe, ..Index::default() })?, after.all_written_ids(0, guard)?)
            }
        };
        let (before, _charge) = (after.as_of(index.tx)?, guard.charge(size_of_val(&ids[..]))?);
        let (old, new) = ids.split_at(ids.partition_point(|id| *id <= index.last_id));
        let edit = |writer: &mut Self, edit, index: &mut Index, [own, other]: [&View; 2], ids: &[u64]| {
            writer.edit(edit, index, language, |visit| own.each_text_unlike(other, ids, &settings, guard, visit))
        };
        edit(self, Edit::Remove, &mut index, [&before, &after], old)?;
        edit(self, Edit::Insert, &mut index, [&after, &before], old)?;
        (index.tx, index.last_id) = (after.tx(), after.last_statement());
        if index.last_id.saturating_sub(index.settled_id) >= MOST_RECENT_IDS {
            self.settle_recent()?;
            index.settled_id = index.last_id;
        }
        edit(self, Edit::Append, &mut index, [&after, &before], new)?;
        INDEX.write(&mut self.pending, Op::Put, |_| {}, 0, |out| index.put(out));
        self.flush()
    }

    /// Makes one kind of edit for each text that `texts` visits, in order of id.
    fn edit(
        &mut self,
        edit: Edit,
        index: &mut Index,
        language: Language,
        texts: impl FnOnce(Visit) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Batch::new(language, self.guard);
        texts(&mut |id, text| if batch.add(id, text)? { self.edit_batch(edit, index, &mut batch) } else { Ok(()) })?;
        self.edit_batch(edit, index, &mut batch)
    }

    fn edit_batch(&mut self, edit: Edit, index: &mut Index, batch: &mut Batch) -> Result<()> {
        for (term, postings) in batch.take() {
            if *term == *EVERY {
                let change = if edit == Edit::Remove { Totals::minus } else { Totals::plus };
                index.totals = change(index.totals, Totals::of(&postings));
            }
            let (settled, recent) = postings.split_at(postings.partition_point(|own| own.id <= index.settled_id));
            for (space, postings) in [(SETTLED, settled), (RECENT, recent)] {
                match edit {
                    Edit::Append => self.write_blocks(space, &term, postings)?,
                    _ => self.rewrite_blocks(space, &term, edit, postings)?,
                }
            }
        }
        // The next batch reads the blocks as this one leaves them.
        if edit == Edit::Append { Ok(()) } else { self.flush() }
    }

    fn write_blocks(&mut self, space: KeySpace, term: &str, postings: &[Posting]) -> Result<()> {
        for block in postings.chunks(BLOCK_POSTINGS) {
            let (term, last) = (|out: &mut Vec<u8>| out.bytes(&term_field(term)), block[block.len() - 1].id);
            space.write(&mut self.pending, Op::Insert, term, last, |out| put_block(out, block));
            self.step()?;
        }
        Ok(())
    }

    /// Removes postings from the blocks of a term, or inserts them.
    fn rewrite_blocks(&mut self, space: KeySpace, term: &str, edit: Edit, mut postings: &[Posting]) -> Result<()> {
        let (tree, field) = (self.tree.clone(), term_field(term));
        let (prefix, mut cursor) = (space.key(&field), Lookup { tree: &tree, pending: None }.cursor(space));
        while let Some(first) = postings.first() {
            cursor.seek(&block_key(space, term, first.id))?;
            let (mut block, mut last) = (Vec::new(), u64::MAX);
            if let Some((key, bytes)) = cursor.next(&prefix)? {
                last = number_of(key);
                block = read_block(last, bytes)?;
                space.write(&mut self.pending, Op::Delete, |out| out.bytes(&field), last, |_| {});
            }
            let (own, size);
            ((own, postings), size) = (postings.split_at(postings.partition_point(|own| own.id <= last)), block.len());
            if edit == Edit::Remove {
                block.retain(|posting| own.binary_search_by_key(&posting.id, |own| own.id).is_err());
                if block.len() + own.len() != size {
                    return Err(damaged("its search index lacks a statement"));
                }
            } else {
                block.extend(own);
                block.sort_unstable_by_key(|posting| posting.id);
            }
            self.write_blocks(space, term, &block)?;
        }
        Ok(())
    }

    /// Joins each term's recent blocks, and moves them to the settled ones.
    fn settle_recent(&mut self) -> Result<()> {
        let (tree, mut term, mut postings) = (self.tree.clone(), String::new(), Vec::new());
        Lookup { tree: &tree, pending: None }.each(RECENT, &[], |fields, last, block| {
            if term != term_in(fields)? {
                self.write_blocks(SETTLED, &term, &std::mem::take(&mut postings))?;
                term_in(fields)?.clone_into(&mut term);
            }
            postings.extend(read_block(last, block.0)?);
            RECENT.write(&mut self.pending, Op::Delete, |out| out.bytes(fields), last, |_| {});
            self.step()
        })?;
        self.write_blocks(SETTLED, &term, &postings)
    }

    fn drop_index(&mut self) -> Result<()> {
        let tree = self.tree.clone();
        for space in [INDEX, SETTLED, RECENT] {
            Lookup { tree: &tree, pending: None }.each(space, &[], |fields, number, _| {
                space.write(&mut self.pending, Op::Delete, |out| out.bytes(fields), number, |_| {});
                self.step()
            })?;
        }
        self.flush()
    }
}
