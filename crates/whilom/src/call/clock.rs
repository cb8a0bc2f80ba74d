//! What `now` is, where the clock and the log disagree.
//!
//! A transaction's instant is never before the last one's, so one commit under a fast clock dates all later ones in
//! the future. `now` must not follow them there.
//!
//! A backdated commit records its clock too, but that reading is after its instant, and nothing here goes by it.

use whilom_core::{Result, Time, Warning};
use whilom_store::{Tx, View};

/// Clocks that are in order differ by less than this many milliseconds.
const MOST_SKEW: i64 = 60_000;

/// Whether `time` is too far ahead of `clock` for both to be right.
pub(crate) fn is_ahead(time: Time, clock: Time) -> bool {
    time.0 > clock.0.saturating_add(MOST_SKEW)
}

/// The time that a call takes for `now`, and a warning if the latest transaction is too far ahead of it.
///
/// A clock that is only a little behind gives way, so that what was just written `from now` holds.
pub(crate) fn now(latest: &View, clock: Time) -> Result<(Time, Option<Warning>)> {
    let instant = latest.time()?;
    if !is_ahead(instant, clock) {
        return Ok((clock.max(instant), None));
    }
    let last = latest.clock()?;
    let now = if is_ahead(last, clock) { clock } else { clock.max(last) };
    Ok((now, Some(disagreement(latest.tx(), instant, "`now` is the clock"))))
}

pub(crate) fn disagreement(tx: Tx, time: Time, consequence: &str) -> Warning {
    let message = format!(
        "the store and the clock disagree: transaction {tx} is dated {time}, over a minute ahead of the clock, and \
         {consequence}. If the clock is wrong, set it"
    );
    Warning::new(message, None)
}

/// The last transaction at or before `time`. One that is dated in the future counts by its own clock, if it has one.
pub(crate) fn tx_at(latest: &View, time: Time, clock: Time) -> Result<Tx> {
    let by_instant = latest.tx_at(time);
    if !is_ahead(latest.time()?, clock) {
        return by_instant;
    }
    let horizon = time.max(Time(clock.0.saturating_add(MOST_SKEW)));
    let since = if latest.as_of(1)?.time()? > horizon { 0 } else { latest.tx_at(horizon)? };
    latest.last_clocked_by(time, since)?.map_or(by_instant, Ok)
}
