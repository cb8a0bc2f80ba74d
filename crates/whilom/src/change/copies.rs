//! Relations that a history reads whole again and again, carried from one transaction to the next by their changes.
//!
//! Reading a whole relation as of the past passes every first value that it ever had, however few rows it has.

use foldhash::HashMap;
use smallvec::SmallVec;
use whilom_core::{Charge, Code, ColumnUse, Dictionary, Guard, Interval, Name, Result, Rows};
use whilom_store::{Part, Selection, Tx, View};

/// How often a relation is read before a copy is worth making.
const READS_BEFORE_COPYING: usize = 4;

/// About what one row of a copy takes.
const ROW_BYTES: usize = 64;

pub(super) struct Copies<'a> {
    all: HashMap<(Name, Part, usize, Vec<ColumnUse>), Copy<'a>>,
    guard: &'a Guard,
}

struct Copy<'a> {
    reads: usize,
    tx: Tx,
    /// How many statements say each row.
    rows: HashMap<(SmallVec<[Code; 4]>, Interval), isize>,
    charge: Charge<'a>,
}

impl<'a> Copies<'a> {
    pub fn new(guard: &'a Guard) -> Self {
        Self { all: HashMap::default(), guard }
    }

    /// At least the rows that a scan of `view` gives.
    pub fn scan(&mut self, view: &View, read: Selection, dictionary: &mut Dictionary) -> Result<Rows> {
        let new = || Copy { reads: 0, tx: 0, rows: HashMap::default(), charge: self.guard.no_charge() };
        let copy =
            self.all.entry((read.relation.into(), read.part, read.arity, read.uses.to_vec())).or_insert_with(new);
        let whole = Selection { window: Interval::ALWAYS, ..read };
        copy.reads += 1;
        if copy.reads < READS_BEFORE_COPYING {
            return view.scan(read, dictionary, self.guard);
        } else if copy.reads == READS_BEFORE_COPYING {
            copy.add(&view.scan(whole, dictionary, self.guard)?, 1)?;
        } else {
            let (later, sign) = (view.as_of(view.tx().max(copy.tx))?, if view.tx() < copy.tx { -1 } else { 1 });
            let changed = later.changed_rows(whole, view.tx().min(copy.tx), dictionary, self.guard)?;
            copy.add(&changed.came, sign)?;
            copy.add(&changed.went, -sign)?;
        }
        copy.tx = view.tx();
        let mut rows = Rows::new(read.arity, false);
        copy.rows.keys().for_each(|(tuple, span)| rows.push(tuple.iter().copied(), *span));
        Ok(rows)
    }
}

impl Copy<'_> {
    fn add(&mut self, rows: &Rows, sign: isize) -> Result<()> {
        self.charge.set((self.rows.len() + rows.len) * ROW_BYTES)?;
        for row in 0..rows.len {
            let key = (rows.tuple(row).collect(), rows.span(row));
            let count = self.rows.remove(&key).unwrap_or(0) + sign;
            self.rows.extend((count != 0).then_some((key, count)));
        }
        Ok(())
    }
}
