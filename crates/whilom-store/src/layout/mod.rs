//! What the tree's keys and values mean. `lat.md/store.md` gives the format byte by byte.
//!
//! Every key has three parts: the prefix of a [`KeySpace`], some *fields*, and a number of eight bytes. In the live index
//! on the first column of `job`, statement 7, `job(alice, acme) from 2020-01-01`, has the key
//!
//! ```text
//! Live, job's table, column 0 | alice, acme, the interval's key | 7
//! ```

pub mod cell;
mod head;
pub mod intervals;
mod lookup;
mod records;

pub use self::head::Head;
pub use self::lookup::{Lookup, Versions};
pub use self::records::{BeliefSchema, HotColumns, LogRecord, TableSchema, Version};
use whilom_tree::bytes::{Bytes, Put};
use whilom_tree::{Op, Pending};

use crate::Tx;

/// The first byte of a key. The numbers are part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Transactions by number.
    Log = 1,
    /// Their reports, in chunks.
    Report = 2,
    /// Transactions by request id.
    Request = 3,
    /// The catalog, by name and transaction.
    Catalog = 4,
    /// Each table's relation.
    TableName = 5,
    /// The relations that have beliefs.
    BeliefCatalog = 6,
    /// The spilled bytes of long strings and lists, by digest, in chunks.
    Text = 7,
    /// Every version of every statement, by id; or a wide relation's beliefs, by serial number.
    Version = 8,
    /// The ids that each transaction wrote in a table.
    Changed = 9,
    /// A table's live versions, led by one column.
    Live = 10,
    /// Its replaced versions, by one column and the transactions in which they were live.
    Past = 11,
    /// Its live intervals, by key and valid time. Column 0 is for the relation's key, and the later ones for hot keys.
    Timeline = 12,
    /// The summaries of the groups that a table of beliefs lists, by group, node and time.
    Summary = 13,
    /// The language of each transaction, which relations are searchable, and what their index is of.
    Search = 14,
    /// That index: the statements that have each term.
    Postings = 15,
    /// Embeddings, by model and text, in chunks.
    Embedding = 16,
}

/// A range of keys that share a prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeySpace {
    pub kind: Kind,
    /// 0 for a range that belongs to the whole store.
    pub table: u64,
    pub column: u8,
}

/// Four chunks of this size fill a leaf, even if they do not compress.
const CHUNK_BYTES: usize = 960;

impl Kind {
    /// The range of this kind that belongs to a table.
    pub const fn of(self, table: u64, column: usize) -> KeySpace {
        KeySpace { kind: self, table, column: column as u8 }
    }

    /// The range of this kind that belongs to the whole store.
    pub fn space(self) -> KeySpace {
        self.of(0, 0)
    }
}

impl KeySpace {
    /// A number that sorts as the prefix does.
    #[inline]
    fn range(self) -> u64 {
        (self.kind as u64) << 56 | self.table << 8 | u64::from(self.column)
    }

    #[inline]
    fn put(self, out: &mut impl Put) {
        out.byte(self.kind as u8);
        out.counted(0, self.table);
        out.byte(self.column);
    }

    /// The prefix, followed by `fields`.
    #[inline]
    pub fn key(self, fields: &[u8]) -> Bytes {
        let mut key = Bytes::new();
        self.put(&mut key);
        key.bytes(fields);
        key
    }

    /// Changes the entry whose key is the prefix, then what `fields` appends, then `number`.
    #[inline]
    pub fn write(
        self,
        pending: &mut Pending,
        op: Op,
        fields: impl FnOnce(&mut Vec<u8>),
        number: u64,
        value: impl FnOnce(&mut Vec<u8>),
    ) {
        let key = |out: &mut Vec<u8>| {
            self.put(out);
            fields(out);
            out.fixed(number);
        };
        pending.push(self.range(), op, key, |out| {
            if op != Op::Delete {
                value(out);
            }
        });
    }

    /// Stores bytes of any length under fields that have none yet.
    pub fn write_chunks(self, pending: &mut Pending, fields: &[u8], bytes: &[u8]) {
        for (chunk, number) in bytes.chunks(CHUNK_BYTES).zip(0..) {
            self.write(pending, Op::Insert, |out| out.bytes(fields), number, |out| out.bytes(chunk));
        }
    }
}

/// A number as a field that sorts as it does.
#[inline]
pub fn number_field(number: u64) -> Bytes {
    let mut field = Bytes::new();
    field.counted(0, number);
    field
}

/// Turns a transaction into the number that ends a key, so that the newest comes first; and back again.
#[inline]
pub fn newest_first(tx: Tx) -> u64 {
    !tx
}

/// The number that ends a key.
#[inline]
pub fn number_of(key: &[u8]) -> u64 {
    key.last_chunk().map_or(0, |number| u64::from_be_bytes(*number))
}
