//! Timelines for hot keys, which keep a retraction from reading all of its key's past.
//!
//! A live index has a key's statements in order of their other values. So `retract st(a, _) from now` passes every value
//! that `a` ever had, to find the one that holds. Once that has happened a few times, each key for which it happens gets a
//! timeline, as the keys of a keyed relation have. Other keys and other relations pay nothing for it.

use whilom_core::{Interval, Result};
use whilom_tree::Op;

use super::Writer;
use crate::layout::HotColumns;
use crate::pattern::{self, Pattern};
use crate::table::{Finder, HotKeys, MAX_HOT_COLUMNS};

/// A search is wasteful if it passes this many entries and intervals for each statement that it finds.
const WASTEFUL: usize = if cfg!(test) { 2 } else { 96 };

impl Writer<'_> {
    /// The ids of the statements that match a pattern and hold at some instant of `window`, ascending.
    pub(super) fn ids_to_retract(&mut self, place: usize, pattern: &Pattern, window: Interval) -> Result<Vec<u64>> {
        if !self.thinned.is_empty() && !self.finder(place, pattern).has_timeline(&pattern.key, window)? {
            self.settle();
        }
        let mut finder = self.finder(place, pattern);
        let (ids, passed) = pattern.ids(&mut finder, window, self.guard)?;
        let is_wasteful = passed >= WASTEFUL * ids.len().max(1) && window != Interval::ALWAYS;
        let wants_timeline = is_wasteful && !finder.has_timeline(&pattern.key, window)?;
        drop(finder);
        self.guard.check(passed)?;
        if wants_timeline {
            self.note_waste(place, pattern, passed)?;
        }
        Ok(ids)
    }

    fn finder<'a>(&'a self, place: usize, pattern: &'a Pattern) -> Finder<'a> {
        Finder::new(self.lookup(), self.relations[place].schema.table(), &pattern.columns, self.head.tx)
    }

    /// Counts a wasteful search, and gives its key a timeline if there have been enough of them.
    fn note_waste(&mut self, place: usize, pattern: &Pattern, passed: usize) -> Result<()> {
        /// About what a statement fills while its timeline is built.
        const STATEMENT_BYTES: usize = 1024;
        let open = &mut self.relations[place];
        let hot = &mut open.schema.hot;
        let at = hot.iter().position(|own| own.columns == pattern.columns).unwrap_or(hot.len());
        if at == MAX_HOT_COLUMNS {
            return Ok(());
        } else if at == hot.len() {
            hot.push(HotColumns { columns: pattern.columns.clone(), searches: 0 });
        }
        (hot[at].searches, open.is_changed) = (hot[at].searches.saturating_add(1), true);
        if !hot[at].has_timelines() || !self.guard.memory.has_room_for(passed.saturating_mul(STATEMENT_BYTES)) {
            return Ok(());
        }
        let (ids, _) = pattern.of_key().ids(&mut self.finder(place, pattern), Interval::ALWAYS, self.guard)?;
        for version in pattern::versions(self.lookup(), &ids, self.head.tx, self.guard)? {
            let table = self.relations[place].schema.table();
            table.index_hot(&mut self.pending, Op::Insert, &version, version.valid.intervals(), 1 << at);
            self.step()?;
        }
        Ok(())
    }

    /// The timelines for hot keys that a tuple belongs in.
    #[inline]
    pub(super) fn hot_keys(&self, place: usize, tuple: &[u8]) -> Result<HotKeys> {
        let schema = &self.relations[place].schema;
        if schema.hot.is_empty() { Ok(0) } else { schema.table().hot_keys(self.lookup(), tuple) }
    }
}
