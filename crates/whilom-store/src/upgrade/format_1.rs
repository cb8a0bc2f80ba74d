//! Reads the history in a store of format 1. Nothing else knows that format.
//!
//! It has the same tree, keys and intervals as format 2, but other cells, and a schema has its key as a number of bits.

use std::collections::BTreeMap;

use foldhash::HashMap;
use whilom_core::{Duration, Name, Result, Time, Type, Value};
use whilom_tree::bytes::{Put, Reader, big_endian, damaged, unzigzag, utf8};

use crate::history::written_runs;
use crate::layout::intervals::Spans;
use crate::layout::{Kind, Lookup, newest_first, number_field};
use crate::relation::PROGRAMS;
use crate::{Column, Record, Relation, Transaction, Tx};

/// Visits each record of transactions 1 to `last`, in the order that [`Record`] describes.
pub fn history(lookup: Lookup, last: Tx, visit: &mut dyn FnMut(Record) -> Result<()>) -> Result<()> {
    let (mut definitions, names) = (definitions(lookup)?, table_names(lookup)?);
    let mut versions = lookup.cursor(Kind::Version.space());
    for tx in 1..=last {
        let (transaction, tables) = transaction(lookup, tx)?;
        visit(Record::Transaction(transaction))?;
        let mut relations = definitions.remove(&tx).unwrap_or_default();
        for id in written_runs(lookup, &tables, tx)?.into_iter().flatten() {
            let mut key = Kind::Version.space().key(&number_field(id));
            key.fixed(newest_first(tx));
            versions.seek(&key)?;
            let mut bytes = match versions.next(&key)? {
                None => continue,
                Some((_, [])) => {
                    visit(Record::End(id, None))?;
                    continue;
                }
                Some((_, bytes)) => Reader(bytes),
            };
            let (table, age, arity) = (bytes.varint()?, bytes.varint()?, bytes.size()?);
            if age == 0 {
                relations.drain(..).map(|own| Record::Relation(own, None)).try_for_each(&mut *visit)?;
            }
            let relation = names.get(&table).ok_or_else(|| damaged("a table has no name"))?.clone();
            let values = (0..arity).map(|_| value(lookup, &mut bytes)).collect::<Result<_>>()?;
            visit(Record::Version { id, relation, values, valid: Spans::read(bytes)?.validity()?, copy: 0 })?;
        }
        relations.into_iter().map(|own| Record::Relation(own, None)).try_for_each(&mut *visit)?;
    }
    Ok(())
}

/// An entry of the log, and the tables that its transaction wrote.
fn transaction(lookup: Lookup, tx: Tx) -> Result<(Transaction, Vec<u64>)> {
    let record = lookup.log_record(tx)?;
    let (mut request_id, mut items, mut meta) = (Reader(&record.request_id), Reader(&record.meta), Vec::new());
    while !items.0.is_empty() {
        meta.push((name(lookup, &mut items)?, value(lookup, &mut items)?));
    }
    let request_id = if request_id.0.is_empty() { None } else { Some(name(lookup, &mut request_id)?.to_string()) };
    let report = lookup.chunks(Kind::Report.space(), &number_field(tx))?;
    let (time, is_erasure, relations) = (record.time, record.is_erasure, Vec::new());
    let entry =
        Transaction { tx, time, clock: None, is_erasure, meta, request_id, fingerprint: None, report, relations };
    Ok((entry, record.tables))
}

fn table_names(lookup: Lookup) -> Result<HashMap<u64, Name>> {
    let mut names = HashMap::default();
    lookup.each(Kind::TableName.space(), &[], |table, _, mut cell| {
        names.insert(Reader(table).counted()?, name(lookup, &mut cell)?);
        Ok(())
    })?;
    Ok(names)
}

/// The relations whose columns or key each transaction set.
fn definitions(lookup: Lookup) -> Result<BTreeMap<Tx, Vec<Relation>>> {
    let mut all = Vec::<(Tx, Relation)>::new();
    lookup.each(Kind::Catalog.space(), &[], |cell, number, bytes| {
        let relation = relation(&name(lookup, &mut Reader(cell))?, bytes)?;
        // The newest entry comes first, so the last of a run of equal ones is the one that set them.
        all.pop_if(|(_, later)| *later == relation);
        all.push((newest_first(number), relation));
        Ok(())
    })?;
    let mut by_tx = BTreeMap::<_, Vec<_>>::new();
    for (tx, relation) in all.into_iter().filter(|(_, relation)| *relation.name != *PROGRAMS) {
        by_tx.entry(tx).or_default().push(relation);
    }
    Ok(by_tx)
}

fn relation(name: &str, mut bytes: Reader) -> Result<Relation> {
    let (flags, arity) = (bytes.byte()?, bytes.size()?.min(64));
    let column = |_| {
        let kind = Type::ALL.get(usize::from(bytes.byte()?).wrapping_sub(1)).copied();
        let name = if bytes.byte()? == 0 { None } else { Some(utf8(bytes.sized()?)?.into()) };
        Ok(Column { name, kind, ..Column::default() })
    };
    let (columns, key_bits) = ((0..arity).map(column).collect::<Result<_>>()?, bytes.varint()?);
    let key = (flags & 2 != 0).then(|| (0..arity).filter(|column| key_bits >> column & 1 == 1).collect());
    Ok(Relation { columns, declared: flags & 1 != 0, key, ..Relation::undeclared(name, arity, 0) })
}

fn name(lookup: Lookup, bytes: &mut Reader) -> Result<Name> {
    if let Value::String(name) = value(lookup, bytes)? { Ok(name) } else { Err(damaged("a name is not a string")) }
}

/// Reads a cell, whose first byte gives its type and its length.
fn value(lookup: Lookup, bytes: &mut Reader) -> Result<Value> {
    let (cell, tag) = (bytes.0, bytes.byte()?);
    let mut number = || bytes.bytes(usize::from(tag & 0x0F)).map(big_endian);
    Ok(match tag {
        0x00..0x10 => Value::Int(unzigzag(number()?)),
        0x10..0x20 => Time(unzigzag(number()?)).into(),
        0x20..0x30 => Duration(unzigzag(number()?)).into(),
        0x30..0x40 => Value::Statement(number()?),
        0x40..0x50 => Value::Bool(number()? != 0),
        0x58 => Value::number(f64::from_bits(number()?)).ok_or_else(|| damaged("a number is out of range"))?,
        0x60 => Value::Node(bytes.bytes(16)?.try_into().map_err(damaged)?),
        // A long string is kept under its whole cell, which is a digest of 24 bytes.
        0x61 => match bytes.bytes(24).and_then(|_| lookup.chunks(Kind::Text.space(), &cell[..25]))? {
            text if text.is_empty() => return Err(damaged("a long string is missing")),
            text => utf8(&text)?.into(),
        },
        0x80.. => utf8(bytes.bytes(usize::from(tag - 0x80))?)?.into(),
        _ => return Err(damaged("a value has an unknown type")),
    })
}
