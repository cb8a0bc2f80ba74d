//! Frees the indexes of a relation once all that reads it has been derived.
//!
//! An index only saves work. If something does ask for it again, as a condensed plan may, it is made again.

use std::sync::Arc;

use super::Loader;

impl Loader<'_, '_> {
    /// To be called when a stratum has been loaded.
    pub(super) fn release_indexes(&mut self) {
        let (context, relations) = (self.context, &self.context.plan.relations);
        // This walks the whole plan, so it waits until the call has taken enough new memory to make that worthwhile.
        if context.env.guard.held() < self.held_at_release + context.env.tuning.release_after_bytes * relations.len() {
            return;
        }
        let (mut is_read, mut pending) = (vec![false; relations.len()], vec![context.plan.goal]);
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_read[id], true) && context.loaded[id].get().is_none() {
                pending.extend(relations[id].inputs().chain(relations[id].bulk).chain(context.stand_in(id)));
            }
        }
        // A relation that only copies another shares its indexes, so they stay while either is read.
        let loaded = || context.loaded.iter().zip(&is_read).filter_map(|(own, &is_read)| Some((own.get()?, is_read)));
        let live = foldhash::HashSet::from_iter(loaded().filter(|own| own.1).map(|(own, _)| Arc::as_ptr(own)));
        loaded().filter(|(own, _)| !live.contains(&Arc::as_ptr(own))).for_each(|(own, _)| own.drop_indexes());
        self.held_at_release = context.env.guard.held();
    }
}
