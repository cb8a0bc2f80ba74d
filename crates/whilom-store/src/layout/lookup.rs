//! Looking records up.

use whilom_core::{Name, Result, Value};
use whilom_tree::bytes::{Put, Reader, damaged};
use whilom_tree::{Cursor, Pending, Tree};

use super::cell::{self, Decoded};
use super::{BeliefSchema, KeySpace, Kind, LogRecord, TableSchema, Version, newest_first, number_field, number_of};
use crate::{Origin, Tx};

/// Looks up records in a tree. A writer's lookups also see its pending changes.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub tree: &'a Tree,
    pub pending: Option<&'a Pending>,
}

impl<'a> Lookup<'a> {
    /// A cursor for the keys of one space.
    pub fn cursor(self, space: KeySpace) -> Cursor<'a> {
        Cursor::new(self.tree, self.pending.and_then(|pending| pending.range(space.range())))
    }

    /// Reads the first entry with these fields whose number is at least `from`.
    pub fn first<T>(
        self,
        space: KeySpace,
        fields: &[u8],
        from: u64,
        read: impl FnOnce(u64, Reader) -> Result<T>,
    ) -> Result<Option<T>> {
        first(&mut self.cursor(space), space, fields, from, read)
    }

    /// Visits each entry of a space whose fields start with `fields`, with all its fields and its number.
    pub fn each(
        self,
        space: KeySpace,
        fields: &[u8],
        mut visit: impl FnMut(&[u8], u64, Reader) -> Result<()>,
    ) -> Result<()> {
        let (prefix, mut cursor) = (space.key(fields), self.cursor(space));
        cursor.seek(&prefix)?;
        while let Some((key, value)) = cursor.next(&prefix)? {
            let fields = key.get(prefix.len() - fields.len()..key.len() - 8).unwrap_or_default();
            visit(fields, number_of(key), Reader(value))?;
        }
        Ok(())
    }

    /// What [`KeySpace::write_chunks`] stored.
    pub fn chunks(self, space: KeySpace, fields: &[u8]) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        self.each(space, fields, |_, _, chunk| {
            all.bytes(chunk.0);
            Ok(())
        })?;
        Ok(all)
    }

    /// A cell's value.
    pub fn value(self, cell: &[u8]) -> Result<Value> {
        match cell::read(cell)? {
            Decoded::Value(value) => Ok(value),
            Decoded::Text(text) => Ok(text.into()),
            Decoded::Digest(digest) => match &self.chunks(Kind::Text.space(), digest)?[..] {
                [] => Err(damaged("a long value is missing")),
                spilled => cell::read_spilled(cell, spilled),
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
    pub fn schema(self, name: &str, tx: Tx) -> Result<Option<TableSchema>> {
        Ok(self.catalog_entry(name, tx)?.and_then(|(_, schema)| schema))
    }

    /// The last transaction up to `tx` that wrote a name's entry, and its schema, unless that took the name away.
    pub fn catalog_entry(self, name: &str, tx: Tx) -> Result<Option<(Tx, Option<TableSchema>)>> {
        let read = |number, bytes: Reader| Ok((newest_first(number), TableSchema::read_entry(name.into(), bytes)?));
        self.first(Kind::Catalog.space(), &cell::of_text(name), newest_first(tx), read)
    }

    /// Where a relation's beliefs are.
    pub fn belief_schema(self, name: &str) -> Result<Option<BeliefSchema>> {
        self.first(Kind::BeliefCatalog.space(), &cell::of_text(name), 0, |_, bytes| {
            BeliefSchema::read(name.into(), bytes)
        })
    }

    /// The relation whose statements a table holds.
    pub fn table_name(self, table: u64) -> Result<Name> {
        let name = self.first(Kind::TableName.space(), &number_field(table), 0, |_, bytes| {
            self.text(cell::split(bytes.0, 1)?.0)
        })?;
        name.ok_or_else(|| damaged("a table has no name"))
    }

    /// What a table was altered from, which follows its name.
    pub fn origin(self, table: u64) -> Result<Option<Origin>> {
        let read = |_, bytes: Reader| {
            let (_, rest) = cell::split(bytes.0, 1)?;
            if rest.is_empty() {
                return Ok(None);
            }
            let (name, rest) = cell::split(rest, 1)?;
            let mut rest = Reader(rest);
            let columns = std::iter::from_fn(|| (!rest.0.is_empty()).then(|| Ok(rest.size()?.checked_sub(1))));
            Ok(Some(Origin { columns: columns.collect::<Result<_>>()?, relation: self.text(name)? }))
        };
        Ok(self.first(Kind::TableName.space(), &number_field(table), 0, read)?.flatten())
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
    space: KeySpace,
    fields: &[u8],
    from: u64,
    read: impl FnOnce(u64, Reader) -> Result<T>,
) -> Result<Option<T>> {
    let mut key = space.key(fields);
    key.fixed(from);
    cursor.seek(&key)?;
    cursor.next(&key[..key.len() - 8])?.map(|(key, value)| read(number_of(key), Reader(value))).transpose()
}

/// Reads versions by id, most quickly when the ids ascend.
pub struct Versions<'a> {
    space: KeySpace,
    cursor: Cursor<'a>,
}

impl Versions<'_> {
    /// A statement's version as of a transaction, if it was live then.
    pub fn get(&mut self, id: u64, tx: Tx) -> Result<Option<Version>> {
        let read = |number, bytes: Reader| Version::read(id, newest_first(number), bytes);
        Ok(first(&mut self.cursor, self.space, &number_field(id), newest_first(tx), read)?.flatten())
    }

    /// What a transaction did to a statement, if anything: the version that it made, or else the end.
    pub fn written(&mut self, id: u64, tx: Tx) -> Result<Option<Option<Version>>> {
        let read =
            |number, bytes: Reader| (newest_first(number) == tx).then(|| Version::read(id, tx, bytes)).transpose();
        Ok(first(&mut self.cursor, self.space, &number_field(id), newest_first(tx), read)?.flatten())
    }

    /// Whether the first statement whose id is at least `id` had been added by a transaction.
    pub fn was_next_added_by(&mut self, id: u64, tx: Tx) -> Result<bool> {
        let prefix = self.space.key(&[]);
        self.cursor.seek(&self.space.key(&number_field(id)))?;
        let Some((key, _)) = self.cursor.next(&prefix)? else { return Ok(false) };
        let id = number_field(Reader(&key[prefix.len()..]).counted()?);
        Ok(first(&mut self.cursor, self.space, &id, newest_first(tx), |_, _| Ok(()))?.is_some())
    }

    /// The statement that another became one with, if `tx` ended it so.
    pub fn heir(&mut self, id: u64, tx: Tx) -> Result<Option<u64>> {
        let read = |_, bytes: Reader| Version::read_heir(bytes);
        Ok(first(&mut self.cursor, self.space, &number_field(id), newest_first(tx), read)?.flatten())
    }

    /// A statement's version as of a transaction, where an index says that there is one.
    pub fn indexed(&mut self, id: u64, tx: Tx) -> Result<Version> {
        self.get(id, tx)?.ok_or_else(|| damaged("an index names a statement that is missing"))
    }
}
