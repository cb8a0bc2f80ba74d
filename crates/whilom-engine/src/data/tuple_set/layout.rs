//! Chooses the column that a wide relation keeps in sets, from the tuples that it has so far.

use std::sync::Arc;

use whilom_core::Result;

use super::{SetOptions, Shard, TupleSet};
use crate::data::distinct::Distinct;
use crate::data::{Columns, borrowed, hash_rows};

impl TupleSet<'_> {
    /// A key costs many times the time and memory of one more code in a set. So if most keys have few codes, this looks
    /// for a set column that needs far fewer keys, and moves the tuples. Returns whether it did.
    ///
    /// In `needs(Assembly, Part, Quantity)`, a pair of parts has few quantities, but many parts have the same quantity.
    pub fn improve_layout(&mut self, len: usize) -> Result<bool> {
        let (options, tuning) = (self.options, self.env.tuning);
        if options.timed || options.arity < 3 || len < self.next_review.max(tuning.review_layout_from) {
            return Ok(false);
        }
        self.next_review = if len < tuning.review_layout_to { 4 * len } else { usize::MAX };
        let keys: usize = self.shards.iter().map(|shard| shard.timeless.sets.len()).sum();
        let Some(old) = options.set_column.filter(|_| 4 * keys > len) else { return Ok(false) };
        let chunks = Vec::from_iter(self.shards.iter().map(|shard| Arc::new(shard.timeless.rows(old))));
        let count = |is_counted: &dyn Fn(usize) -> bool| {
            let mut distinct = Distinct::new(len);
            for rows in chunks.iter().filter(|rows| rows.len > 0) {
                let all = borrowed(&rows.columns);
                let counted: Columns = (0..options.arity).filter(|&at| is_counted(at)).map(|at| all[at]).collect();
                distinct.add(hash_rows(&counted, rows.len));
            }
            distinct.count() as usize
        };
        let others = |column| (0..options.arity).filter(move |&other| other != column);
        let best = others(old).map(|column| (count(&|at| at != column), column)).min();
        let Some((_, new)) = best.filter(|&(fewer, _)| 2 * fewer <= keys) else { return Ok(false) };
        tuning.note("set column changed");
        let sharded_by = others(new).max_by_key(|&column| count(&|at| at == column));
        self.options = SetOptions { set_column: Some(new), sharded_by, ..options };
        self.shards = self.shards.iter().map(|_| Shard::new(self.env)).collect();
        self.insert_all(&Vec::from_iter(chunks.into_iter().filter(|rows| rows.len > 0))).map(|_| true)
    }
}
