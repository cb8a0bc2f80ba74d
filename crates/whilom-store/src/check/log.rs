//! The log, against the head, the versions and the request ids; and the long strings, against their digests.

use whilom_core::{Guard, Result, Time};

use super::{Sum, ensure};
use crate::View;
use crate::bytes::Bytes;
use crate::codes::pace;
use crate::history::written_runs;
use crate::layout::{Head, Kind, LogRecord, Pages, cell};

/// `written` has the table, id and transaction of every version.
pub fn check(view: &View, written: &Sum, guard: &Guard) -> Result<()> {
    let (pages, head) = (Pages { tree: &view.tree, pending: None }, view.latest.head);
    let (mut listed, mut requests, mut versions, mut seen) = (Sum::default(), Sum::default(), pages.versions(0), 0);
    let definitions = view.definitions(guard)?;
    let mut last = Head { tx: 0, time: Time::NEG_INF, shape_tx: 0, erasure_tx: 0, ..head };
    pages.each(Kind::Log.space(), &[], |_, tx, bytes| {
        let record = LogRecord::read(bytes)?;
        ensure(tx == last.tx + 1, || format!("transaction {} is missing", last.tx + 1))?;
        ensure(record.time >= last.time, || format!("transaction {tx} is earlier than the one before it"))?;
        let is_dated = record.shape_tx == tx || (record.shape_tx == last.shape_tx && !definitions.contains_key(&tx));
        ensure(is_dated, || format!("transaction {tx} misdates the last change to the catalog"))?;
        pages.values(&record.meta).and(pages.values(&record.request_id))?;
        requests.add((!record.request_id.is_empty()).into(), &record.request_id, tx);
        for &table in &record.tables {
            for id in written_runs(pages, &[table], tx)?.into_iter().flatten() {
                listed.add_numbers(versions.written(id, tx)?.is_some().into(), [table, id, tx]);
                seen += 1;
                pace(guard, seen)?;
            }
        }
        let erasure_tx = if record.is_erasure { tx } else { last.erasure_tx };
        last = Head { tx, time: record.time, shape_tx: record.shape_tx, erasure_tx, ..head };
        guard.check(1)
    })?;
    ensure(last.encode() == head.encode(), || "its head disagrees with its log".into())?;
    ensure(listed == *written, || "the log lists other statements than were written".into())?;
    pages.each(Kind::Request.space(), &[], |id, tx, _| {
        requests.add(-1, id, tx);
        guard.check(0)
    })?;
    ensure(requests == Sum::default(), || "the index of request ids disagrees with the log".into())?;
    check_texts(pages, guard)
}

fn check_texts(pages: Pages, guard: &Guard) -> Result<()> {
    let mut last = Bytes::new();
    pages.each(Kind::Text.space(), &[], |digest, _, _| {
        if *digest != *last {
            last = digest.into();
            ensure(cell::of_text(&pages.text(digest)?) == last, || "a long string fails its digest".into())?;
        }
        guard.check(0)
    })
}
