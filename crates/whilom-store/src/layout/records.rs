//! The values of the entries that are not indexes.

use std::sync::Arc;

use whilom_core::{Name, Result, Time, Type, Validity};
use whilom_tree::bytes::{Bytes, Put, Reader, damaged, unzigzag, utf8, zigzag};

use super::{cell, intervals};
use crate::table::MAX_HOT_COLUMNS;
use crate::{Beliefs, Column, Fingerprint, MAX_ARITY, Relation, Tx};

const DECLARED: u8 = 1;
const KEYED: u8 = 2;
const HAS_STORED: u8 = 4;
const HAS_COPIES: u8 = 8;
// Each is added to the number of a column's type.
const NULLABLE: u8 = 0x80;
const HAS_HAD_NULL: u8 = 0x40;
const IN_KEY: u8 = 0x20;

fn read_arity(bytes: &mut Reader) -> Result<usize> {
    Some(bytes.size()?).filter(|arity| *arity <= MAX_ARITY).ok_or_else(|| damaged("a relation is too wide"))
}

/// A relation's entry in the catalog, as of one transaction.
#[derive(Clone, Debug)]
pub struct TableSchema {
    pub relation: Arc<Relation>,
    /// The number of its indexes, which changes when it is altered.
    pub table: u64,
    /// The transaction that gave it that number.
    pub table_tx: Tx,
    /// The last transaction that replaced or ended one of its statements.
    pub replaced_tx: Tx,
    /// Whether it has had a statement, and so has its inferred types.
    pub has_stored: bool,
    /// The columns by which retractions have searched wastefully, in the order in which they first did.
    pub hot: Vec<HotColumns>,
}

/// Some columns that a pattern binds. Their values are a *hot key* if it has a timeline of its own.
#[derive(Clone, Debug)]
pub struct HotColumns {
    /// Ascending.
    pub columns: Vec<usize>,
    /// How many searches by them were wasteful.
    pub searches: u8,
}

impl HotColumns {
    /// Whether a key may have a timeline. Building one costs about as much as this many searches without it.
    pub fn has_timelines(&self) -> bool {
        self.searches >= if cfg!(test) { 1 } else { 8 }
    }

    fn read(bytes: &mut Reader, arity: usize) -> Result<Self> {
        let (searches, columns) = (bytes.byte()?, Vec::from_iter(bytes.sized()?.iter().map(|&at| usize::from(at))));
        let is_sound = columns.is_sorted_by(|a, b| a < b) && columns.last().is_none_or(|&last| last < arity);
        is_sound.then_some(Self { columns, searches }).ok_or_else(|| damaged("a timeline has impossible columns"))
    }
}

impl TableSchema {
    /// The counts come late, so that one transaction's entry shares most of its bytes with the next one's.
    pub fn put(&self, out: &mut Vec<u8>) {
        let Relation { columns, declared, key, first_tx, null_columns, statements, timed, .. } = &*self.relation;
        out.byte(
            u8::from(*declared) * DECLARED
                + u8::from(key.is_some()) * KEYED
                + u8::from(self.has_stored) * HAS_STORED
                + u8::from(self.relation.has_copies) * HAS_COPIES,
        );
        out.varint(columns.len() as u64);
        for (at, Column { name, kind, nullable }) in columns.iter().enumerate() {
            let nulls = u8::from(*nullable) * NULLABLE + u8::from(null_columns.contains(&at)) * HAS_HAD_NULL;
            let in_key = u8::from(key.as_ref().is_some_and(|key| key.contains(&at))) * IN_KEY;
            out.byte(kind.map_or(0, |kind| kind as u8 + 1) + nulls + in_key);
            out.byte(u8::from(name.is_some()));
            name.iter().for_each(|name| out.sized(name.as_bytes()));
        }
        for number in [self.table, self.table_tx, *first_tx, self.replaced_tx, *timed, *statements] {
            out.varint(number);
        }
        for HotColumns { columns, searches } in &self.hot {
            out.byte(*searches);
            out.sized(&Vec::from_iter(columns.iter().map(|&column| column as u8)));
        }
    }

    /// An empty entry says that the relation was dropped or renamed.
    pub fn read_entry(name: Name, bytes: Reader) -> Result<Option<Self>> {
        (!bytes.0.is_empty()).then(|| Self::read(name, bytes)).transpose()
    }

    pub fn read(name: Name, mut bytes: Reader) -> Result<Self> {
        let (flags, arity) = (bytes.byte()?, read_arity(&mut bytes)?);
        let (mut null_columns, mut key) = (Vec::new(), Vec::new());
        let column = |at| {
            let number = bytes.byte()?;
            null_columns.extend((number & HAS_HAD_NULL != 0).then_some(at));
            key.extend((number & IN_KEY != 0).then_some(at));
            let kind = Type::ALL.get(usize::from(number % IN_KEY).wrapping_sub(1)).copied();
            let name = if bytes.byte()? == 0 { None } else { Some(utf8(bytes.sized()?)?.into()) };
            Ok(Column { name, kind, nullable: number & NULLABLE != 0 })
        };
        let columns = (0..arity).map(column).collect::<Result<_>>()?;
        let mut number = || bytes.varint();
        let key = (flags & KEYED != 0).then_some(key);
        let (table, table_tx, first_tx, replaced_tx) = (number()?, number()?, number()?, number()?);
        let (timed, statements, declared) = (number()?, number()?, flags & DECLARED != 0);
        let relation = Arc::new(Relation {
            name,
            columns,
            declared,
            key,
            first_tx,
            null_columns,
            has_copies: flags & HAS_COPIES != 0,
            statements,
            timed,
        });
        let hot = std::iter::from_fn(|| (!bytes.0.is_empty()).then(|| HotColumns::read(&mut bytes, arity)));
        let hot = hot.take(MAX_HOT_COLUMNS).collect::<Result<_>>()?;
        Ok(Self { relation, table, table_tx, replaced_tx, has_stored: flags & HAS_STORED != 0, hot })
    }
}

/// Where a relation's beliefs are.
#[derive(Clone, Debug)]
pub struct BeliefSchema {
    pub beliefs: Beliefs,
    pub table: u64,
    /// The greatest serial number given to a row. Only a wide relation's rows have them.
    pub last_serial: u64,
}

impl BeliefSchema {
    pub fn put(&self, out: &mut Vec<u8>) {
        let Beliefs { arity, rows, timed, .. } = self.beliefs;
        [arity as u64, self.table, self.last_serial, timed, rows].into_iter().for_each(|number| out.varint(number));
    }

    pub fn read(name: Name, mut bytes: Reader) -> Result<Self> {
        let (arity, table, last_serial) = (read_arity(&mut bytes)?, bytes.varint()?, bytes.varint()?);
        Ok(Self { beliefs: Beliefs { name, arity, timed: bytes.varint()?, rows: bytes.varint()? }, table, last_serial })
    }
}

/// One version of a statement, with its values still as cells.
#[derive(Clone, Debug)]
pub struct Version {
    pub id: u64,
    pub table: u64,
    pub tuple: Bytes,
    pub valid: Validity,
    /// See [`Statement::copy`](crate::Statement::copy).
    pub copy: u32,
    pub added: Tx,
    pub since: Tx,
}

impl Version {
    #[inline]
    pub fn put(&self, out: &mut Vec<u8>, arity: usize) {
        out.varint(self.table);
        out.varint(self.since - self.added);
        out.varint(arity as u64);
        self.put_fact(out);
    }

    /// Appends the tuple, the validity and the copy number.
    #[inline]
    pub fn put_fact(&self, out: &mut Vec<u8>) {
        out.bytes(&self.tuple);
        intervals::put(out, intervals::hull(self.valid.intervals()));
        intervals::put_copy(out, self.copy);
        intervals::put_lengths(out, self.valid.intervals());
    }

    /// Writes the end of a statement that became one with `heir`. No table has the number 0.
    pub fn put_heir(out: &mut Vec<u8>, heir: u64) {
        [0, heir].into_iter().for_each(|number| out.varint(number));
    }

    pub fn read_heir(mut bytes: Reader) -> Result<Option<u64>> {
        (!bytes.0.is_empty() && bytes.varint()? == 0).then(|| bytes.varint()).transpose()
    }

    /// An empty value marks the end of a statement, and so does an heir.
    pub fn read(id: u64, since: Tx, mut bytes: Reader) -> Result<Option<Self>> {
        if matches!(bytes.0, [] | [0, ..]) {
            return Ok(None);
        }
        let (table, added, arity) = (bytes.varint()?, since.wrapping_sub(bytes.varint()?), read_arity(&mut bytes)?);
        let (tuple, rest) = cell::split(bytes.0, arity)?;
        let spans = intervals::Spans::read(Reader(rest))?;
        let (valid, copy) = (spans.validity()?, spans.copy()?);
        Ok(Some(Self { id, table, tuple: Bytes::from_slice(tuple), valid, copy, added, since }))
    }

    pub fn arity(&self) -> usize {
        cell::each(&self.tuple).count()
    }

    /// Whether the two say the same.
    pub fn says(&self, other: &Self) -> bool {
        self.tuple == other.tuple && self.valid == other.valid && self.copy == other.copy
    }
}

const IS_ERASURE: u8 = 1;
const HAS_FINGERPRINT: u8 = 2;
const HAS_CLOCK: u8 = 4;

/// A transaction's entry in the log, with its values still as cells.
#[derive(Clone, Debug)]
pub struct LogRecord {
    pub is_erasure: bool,
    pub time: Time,
    pub clock: Option<Time>,
    pub fingerprint: Option<Fingerprint>,
    /// The last transaction up to this one that changed a relation's schema or a program.
    pub schema_tx: Tx,
    /// One cell or none.
    pub request_id: Bytes,
    /// A key and a value in turn.
    pub meta: Bytes,
    /// The tables whose statements it wrote.
    pub tables: Vec<u64>,
}

impl LogRecord {
    pub fn put(&self, out: &mut Vec<u8>) {
        out.byte(
            u8::from(self.is_erasure) * IS_ERASURE
                + u8::from(self.fingerprint.is_some()) * HAS_FINGERPRINT
                + u8::from(self.clock.is_some()) * HAS_CLOCK,
        );
        out.varint(self.schema_tx);
        out.counted(0, zigzag(self.time.0));
        out.sized(&self.request_id);
        out.sized(&self.meta);
        self.fingerprint.iter().for_each(|fingerprint| out.bytes(&fingerprint.to_be_bytes()));
        self.clock.iter().for_each(|clock| out.counted(0, zigzag(clock.0)));
        self.tables.iter().for_each(|table| out.varint(*table));
    }

    pub fn read(mut bytes: Reader) -> Result<Self> {
        let (flags, schema_tx, time) = (bytes.byte()?, bytes.varint()?, Time(unzigzag(bytes.counted()?)));
        let (request_id, meta) = (bytes.sized()?.into(), bytes.sized()?.into());
        let mut half = || bytes.fixed().map(Fingerprint::from);
        let fingerprint = if flags & HAS_FINGERPRINT == 0 { None } else { Some(half()? << 64 | half()?) };
        let clock = if flags & HAS_CLOCK == 0 { None } else { Some(Time(unzigzag(bytes.counted()?))) };
        let tables = std::iter::from_fn(|| (!bytes.0.is_empty()).then(|| bytes.varint())).collect::<Result<_>>()?;
        Ok(Self { is_erasure: flags & IS_ERASURE != 0, time, clock, fingerprint, schema_tx, request_id, meta, tables })
    }
}
