//! The log, against the head, the versions and the request ids; and the long values, against their digests.

use whilom_core::{Guard, Result, Time};
use whilom_tree::bytes::Bytes;

use super::{MultisetHash, ensure};
use crate::View;
use crate::codes::check_guard;
use crate::history::written_runs;
use crate::layout::{Head, Kind, LogRecord, Lookup, cell};

/// `written` has the table, id and transaction of every version.
pub fn check(view: &View, written: &MultisetHash, guard: &Guard) -> Result<()> {
    let (lookup, head) = (view.lookup(), view.latest.head);
    let (mut listed, mut requests, mut versions, mut seen) =
        (MultisetHash::default(), MultisetHash::default(), lookup.versions(0), 0);
    let definitions = view.definitions(guard)?;
    let mut last = Head { tx: 0, time: Time::NEG_INF, schema_tx: 0, erasure_tx: 0, ..head };
    lookup.each(Kind::Log.space(), &[], |_, tx, bytes| {
        let record = LogRecord::read(bytes)?;
        ensure(tx == last.tx + 1, || format!("transaction {} is missing", last.tx + 1))?;
        ensure(record.time >= last.time, || format!("transaction {tx} is earlier than the one before it"))?;
        let is_dated = record.schema_tx == tx || (record.schema_tx == last.schema_tx && !definitions.contains_key(&tx));
        ensure(is_dated, || format!("transaction {tx} misdates the last change to the catalog"))?;
        lookup.values(&record.meta).and(lookup.values(&record.request_id))?;
        requests.add((!record.request_id.is_empty()).into(), &record.request_id, tx);
        for &table in &record.tables {
            for id in written_runs(lookup, &[table], tx)?.into_iter().flatten() {
                // A statement may also have passed through a table within the transaction.
                let came_or_went = match versions.written(id, tx)? {
                    Some(Some(version)) if version.table == table => true,
                    Some(_) => versions.get(id, tx - 1)?.is_some_and(|old| old.table == table),
                    None => false,
                };
                listed.add_numbers(came_or_went.into(), [table, id, tx]);
                seen += 1;
                check_guard(guard, seen)?;
            }
        }
        let erasure_tx = if record.is_erasure { tx } else { last.erasure_tx };
        last = Head { tx, time: record.time, schema_tx: record.schema_tx, erasure_tx, ..head };
        guard.check(1)
    })?;
    ensure(last.encode() == head.encode(), || "its head disagrees with its log".into())?;
    ensure(listed == *written, || "the log lists other statements than were written".into())?;
    lookup.each(Kind::Request.space(), &[], |id, tx, _| {
        requests.add(-1, id, tx);
        guard.check(0)
    })?;
    ensure(requests == MultisetHash::default(), || "the index of request ids disagrees with the log".into())?;
    check_texts(lookup, guard)
}

fn check_texts(lookup: Lookup, guard: &Guard) -> Result<()> {
    let mut last = Bytes::new();
    lookup.each(Kind::Text.space(), &[], |digest, _, _| {
        if *digest != *last {
            last = digest.into();
            let spilled = lookup.chunks(Kind::Text.space(), digest)?;
            ensure(cell::digest(&spilled) == digest, || "a long value fails its digest".into())?;
        }
        guard.check(0)
    })
}
