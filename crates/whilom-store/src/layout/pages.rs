//! Looking records up.

use whilom_core::{Name, Result, Value};

use super::cell::{self, Held};
use super::{BeliefShape, Kind, LogRecord, Shape, Space, Version, newest_first, number_of, stem};
use crate::Tx;
use crate::bytes::{Put, Reader, damaged, utf8};
use crate::tree::{Cursor, Pending, Tree};

/// What reads see: a tree, under a writer's pending changes if they are a writer's own.
#[derive(Clone, Copy)]
pub struct Pages<'a> {
    pub tree: &'a Tree,
    pub pending: Option<&'a Pending>,
}

impl<'a> Pages<'a> {
    /// A cursor for the keys of one space.
    pub fn cursor(self, space: Space) -> Cursor<'a> {
        Cursor::new(self.tree, self.pending.and_then(|pending| pending.range(space.range())))
    }

    /// Reads the first entry under a stem whose number is at least `from`.
    pub fn first<T>(
        self,
        space: Space,
        stem: &[u8],
        from: u64,
        read: impl FnOnce(u64, Reader) -> Result<T>,
    ) -> Result<Option<T>> {
        first(&mut self.cursor(space), space, stem, from, read)
    }

    /// Visits each entry of a space whose stem starts with `stem`, with its whole stem and its number.
    pub fn each(
        self,
        space: Space,
        stem: &[u8],
        mut visit: impl FnMut(&[u8], u64, Reader) -> Result<()>,
    ) -> Result<()> {
        let (prefix, mut cursor) = (space.key(stem), self.cursor(space));
        cursor.seek(&prefix)?;
        while let Some((key, value)) = cursor.next(&prefix)? {
            let stem = key.get(prefix.len() - stem.len()..key.len() - 8).unwrap_or_default();
            visit(stem, number_of(key), Reader(value))?;
        }
        Ok(())
    }

    /// What [`Space::write_chunks`] stored.
    pub fn chunks(self, space: Space, stem: &[u8]) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        self.each(space, stem, |_, _, chunk| {
            all.bytes(chunk.0);
            Ok(())
        })?;
        Ok(all)
    }

    /// A cell's value.
    pub fn value(self, cell: &[u8]) -> Result<Value> {
        match cell::read(cell)? {
            Held::Value(value) => Ok(value),
            Held::Text(text) => Ok(text.into()),
            Held::Digest => match utf8(&self.chunks(Kind::Text.space(), cell)?)? {
                "" => Err(damaged("a long string is missing")),
                text => Ok(text.into()),
            },
        }
    }

    /// The values of a run of cells.
    pub fn values(self, cells: &[u8]) -> Result<Vec<Value>> {
        cell::each(cells).map(|cell| self.value(cell)).collect()
    }

    /// The string in a cell.
    pub fn text(self, cell: &[u8]) -> Result<Name> {
        if let Value::String(text) = self.value(cell)? { Ok(text) } else { Err(damaged("a name is not a string")) }
    }

    /// A relation's entry in the catalog as of a transaction.
    pub fn shape(self, name: &str, tx: Tx) -> Result<Option<Shape>> {
        let read = |_, bytes: Reader| Shape::read(name.into(), bytes);
        self.first(Kind::Shape.space(), &cell::of_text(name), newest_first(tx), read)
    }

    /// Where a relation's beliefs are.
    pub fn belief_shape(self, name: &str) -> Result<Option<BeliefShape>> {
        self.first(Kind::BeliefShape.space(), &cell::of_text(name), 0, |_, bytes| BeliefShape::read(name.into(), bytes))
    }

    /// The relation whose statements a table holds.
    pub fn table_name(self, table: u64) -> Result<Name> {
        let name = self.first(Kind::TableName.space(), &stem(table), 0, |_, cell| self.text(cell.0))?;
        name.ok_or_else(|| damaged("a table has no name"))
    }

    /// A transaction's entry in the log.
    pub fn log_record(self, tx: Tx) -> Result<LogRecord> {
        let record = self.first(Kind::Log.space(), &[], tx, |_, bytes| LogRecord::read(bytes))?;
        record.ok_or_else(|| damaged("a transaction is missing"))
    }

    /// A reader of statements by id, or with a table's number, of its beliefs by serial number.
    pub fn versions(self, table: u64) -> Versions<'a> {
        let space = Kind::Version.of(table, 0);
        Versions { space, cursor: self.cursor(space) }
    }
}

fn first<T>(
    cursor: &mut Cursor,
    space: Space,
    stem: &[u8],
    from: u64,
    read: impl FnOnce(u64, Reader) -> Result<T>,
) -> Result<Option<T>> {
    let mut key = space.key(stem);
    key.fixed(from);
    cursor.seek(&key)?;
    cursor.next(&key[..key.len() - 8])?.map(|(key, value)| read(number_of(key), Reader(value))).transpose()
}

/// Reads versions by id, most quickly when the ids ascend.
pub struct Versions<'a> {
    space: Space,
    cursor: Cursor<'a>,
}

impl Versions<'_> {
    /// A statement's version as of a transaction, if it was live then.
    pub fn get(&mut self, id: u64, tx: Tx) -> Result<Option<Version>> {
        let read = |number, bytes: Reader| Version::read(id, newest_first(number), bytes);
        Ok(first(&mut self.cursor, self.space, &stem(id), newest_first(tx), read)?.flatten())
    }

    /// What a transaction did to a statement, if anything: the version that it made, or else the end.
    pub fn written(&mut self, id: u64, tx: Tx) -> Result<Option<Option<Version>>> {
        let read =
            |number, bytes: Reader| (newest_first(number) == tx).then(|| Version::read(id, tx, bytes)).transpose();
        Ok(first(&mut self.cursor, self.space, &stem(id), newest_first(tx), read)?.flatten())
    }

    /// A statement's version as of a transaction, where an index says that there is one.
    pub fn indexed(&mut self, id: u64, tx: Tx) -> Result<Version> {
        self.get(id, tx)?.ok_or_else(|| damaged("an index names a statement that is missing"))
    }
}
