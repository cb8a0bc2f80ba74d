//! Block 0, which says what the store is and where its tree is.

use whilom_core::{Error, ErrorCode, Result, Time};
use whilom_tree::Root;
use whilom_tree::bytes::{Put, Reader, damaged};
use whilom_tree::kv::{Batch, KvRead};
use xxhash_rust::xxh3::xxh3_64;

use crate::Tx;

const MAGIC: &[u8] = b"whilom";

/// The version of the format that this code writes.
const FORMAT: u64 = 2;

/// The state after the latest transaction.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub tx: Tx,
    pub time: Time,
    /// The last transaction that changed a relation's schema or a program.
    pub schema_tx: Tx,
    /// The greatest statement id that was ever given.
    pub last_statement: u64,
    /// The greatest table number that was ever given.
    pub last_table: u64,
    pub root: Root,
    /// The last erasure, or 0.
    pub erasure_tx: Tx,
    /// Whether it has yet to wipe what it took from the file's free space.
    pub needs_wipe: bool,
}

impl Head {
    /// The block that holds it.
    pub const BLOCK: u64 = 0;

    /// The head of an empty store.
    pub const EMPTY: Self = Self {
        tx: 0,
        time: Time::NEG_INF,
        schema_tx: 0,
        last_statement: 0,
        last_table: 0,
        root: Root { id: 0, checksum: 0, last_id: 0 },
        erasure_tx: 0,
        needs_wipe: false,
    };

    /// A batch that commits this head with some blocks.
    pub fn with_blocks(&self, mut batch: Batch) -> Batch {
        batch.push((Self::BLOCK, Some(self.encode())));
        batch.sort_unstable_by_key(|(id, _)| *id);
        batch
    }

    pub fn encode(&self) -> Vec<u8> {
        let Self { tx, time, schema_tx, last_statement, last_table, root, erasure_tx, needs_wipe } = *self;
        let mut out = MAGIC.to_vec();
        let fields = [FORMAT, tx, time.0 as u64, schema_tx, last_statement, last_table];
        fields.into_iter().chain([root.id, root.checksum, root.last_id]).for_each(|field| out.fixed(field));
        if erasure_tx > 0 {
            [erasure_tx, needs_wipe.into()].into_iter().for_each(|field| out.fixed(field));
        }
        out.fixed(xxh3_64(&out));
        out
    }

    /// Its block in a snapshot.
    #[inline]
    pub fn block(blocks: &dyn KvRead) -> Result<Vec<u8>> {
        blocks.get(Self::BLOCK)?.ok_or_else(|| damaged("its head is missing"))
    }

    pub fn decode(block: &[u8]) -> Result<Self> {
        match Self::with_format(block)? {
            (FORMAT, head) => Ok(head),
            _ => Err(Error::new(ErrorCode::Input, "the store has format 1; open it again to upgrade it")),
        }
    }

    /// The head, if the store has yet to be upgraded.
    #[cfg(feature = "files")]
    pub fn of_format_1(block: &[u8]) -> Result<Option<Self>> {
        Self::with_format(block).map(|(format, head)| (format == 1).then_some(head))
    }

    /// Every format starts with the magic and its number and ends with the checksum, so a newer one is told from damage.
    fn with_format(block: &[u8]) -> Result<(u64, Self)> {
        let checked = block.split_last_chunk().filter(|(body, sum)| xxh3_64(body) == u64::from_be_bytes(**sum));
        let body = checked.and_then(|(body, _)| body.strip_prefix(MAGIC));
        let mut body = Reader(body.ok_or_else(|| damaged("its head fails its checksum"))?);
        let mut field = || body.fixed();
        let format = field()?;
        if !(1..=FORMAT).contains(&format) {
            let message = format!("the store has format {format}, newer than this whilom's {FORMAT}; upgrade whilom");
            return Err(Error::new(ErrorCode::Input, message));
        }
        let head = Self {
            tx: field()?,
            time: Time(field()? as i64),
            schema_tx: field()?,
            last_statement: field()?,
            last_table: field()?,
            root: Root { id: field()?, checksum: field()?, last_id: field()? },
            erasure_tx: field().unwrap_or(0),
            needs_wipe: field().is_ok_and(|flag| flag != 0),
        };
        Ok((format, head))
    }
}
