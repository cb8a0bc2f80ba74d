//! Whether a request whose id has committed before is a retry, or another request that must be refused.

pub(crate) mod fingerprint;

use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result, Value, Warning};
use whilom_store::{Fingerprint, Record, Store, Transaction, Tx, View};

use self::fingerprint::Hasher;
use crate::call::catalog::load_rules;
use crate::write::{Writing, receipt, reload};
use crate::{Options, Report};

/// The report of `first`, which has the request's id, if the request is the one that made it. Otherwise `conflict`.
///
/// `apply` makes the request's writes. It is called only if the log has no fingerprint, and then on a copy.
pub(crate) fn first_report(
    first: &Transaction,
    latest: &View,
    fingerprint: Option<Fingerprint>,
    options: &Options,
    guard: &Guard,
    apply: impl FnOnce(&mut Writing) -> Result<()>,
) -> Result<Report> {
    let (tx, mut report) = (first.tx, receipt::read(first)?);
    reload::add_earlier_counts(&mut report, tx, latest, guard)?;
    if first.fingerprint.is_some() || first.is_erasure {
        return if first.fingerprint == fingerprint { Ok(report) } else { Err(another_request(tx)) };
    }
    match has_same_effect(first, &report, latest, options, guard, apply) {
        Ok(true) => {
            let message = format!(
                "transaction {tx} has this request id and made the same changes, so this counts as its retry; the log \
                 has no fingerprint to compare their texts by"
            );
            report.warnings.push(Warning::new(message, None));
            Ok(report)
        }
        Err(error) if matches!(error.code, ErrorCode::Cancelled | ErrorCode::Corrupt | ErrorCode::Io) => Err(error),
        _ => {
            let message = format!(
                "transaction {tx} has this request id, and what the log keeps of it does not show that this is the \
                 same request, so nothing was written: if this is a retry, it has committed already; if it is a new \
                 request, "
            );
            Err(Error::new(ErrorCode::Conflict, message).hint("give it a new <request_id>"))
        }
    }
}

pub(crate) fn another_request(tx: Tx) -> Error {
    let message =
        format!("transaction {tx} has this request id, with other text, parameters or data, so nothing was written: ");
    Error::new(ErrorCode::Conflict, message).hint("give each new request a new <request_id>")
}

/// Whether the request, run in the place of `first` on a copy of the history before it, changes just what that did.
fn has_same_effect(
    first: &Transaction,
    report: &Report,
    latest: &View,
    options: &Options,
    guard: &Guard,
    apply: impl FnOnce(&mut Writing) -> Result<()>,
) -> Result<bool> {
    // Many requests change nothing, so an empty effect tells nothing.
    let Some(expected) = effect(&latest.as_of(first.tx)?, guard)? else { return Ok(false) };
    let (copy, mut charge, mut bytes) = (Store::memory(), guard.no_charge(), 0);
    let mut replay = copy.replay(latest.last_statement(), guard)?;
    latest.as_of(first.tx - 1)?.history(guard, &mut |record| {
        bytes += size_of::<Record>();
        charge.set(bytes)?;
        replay.apply(record)
    })?;
    replay.finish()?;
    let mut writer = copy.writer(&|| first.time, Duration::ZERO, guard)?;
    writer.set_clock(first.clock.unwrap_or(first.time));
    let rules = load_rules(writer.before())?;
    let mut writing = Writing::new(writer, rules, options, guard);
    apply(&mut writing)?;
    writing.writer.commit(&[])?;
    let has_same_counts = (writing.report.asserted, writing.report.retracted) == (report.asserted, report.retracted);
    Ok(has_same_counts && effect(&copy.snapshot()?, guard)? == Some(expected))
}

/// A digest of what a view's own transaction changed, if it changed anything. Its new statements count by their order,
/// since a copy gives them other ids.
fn effect(view: &View, guard: &Guard) -> Result<Option<Fingerprint>> {
    let (mut hasher, mut is_own, mut last_earlier_id, mut new_ids) = (None, false, 0, Vec::new());
    view.history(guard, &mut |mut record| {
        match &mut record {
            Record::Transaction(transaction) => {
                is_own = transaction.tx == view.tx();
                return Ok(());
            }
            Record::Version { id, .. } if !is_own => last_earlier_id = last_earlier_id.max(*id),
            Record::Version { id, values, .. } => {
                new_ids.extend(Some(*id).filter(|id| *id > last_earlier_id));
                let cited = values
                    .iter_mut()
                    .filter_map(|value| if let Value::Statement(id) = value { Some(id) } else { None });
                for id in cited.chain([id]) {
                    *id = new_ids.binary_search(id).map_or(*id, |position| u64::MAX - position as u64);
                }
            }
            Record::Relation(..) | Record::Dropped(_) | Record::End(..) => {}
        }
        if is_own {
            hasher.get_or_insert_with(Hasher::default).text(&format!("{record:?}"));
        }
        Ok(())
    })?;
    Ok(hasher.map(Hasher::finish))
}
