//! Imports that do more than add rows: reloads, and replays of a table's system time.

use whilom_core::{Error, ErrorCode, Guard, Interval, Message, Result, Rows, Time, Warning, hinted};
use whilom_store::{Load, LoadError, Reload, TableHistory, Tx, View};

use super::execute::check_may_backdate;
use super::{Writing, receipt};
use crate::call::cache::Cache;
use crate::options::limits::checked_time;
use crate::{ImportOptions, Options, Report, SnapshotAt};

/// Fails unless the options name at most one way for rows to meet their relation, and the caller may use it.
pub(super) fn check_options(import: &ImportOptions, options: &Options) -> Result<()> {
    let replay = if import.tx_from.is_some() { "<tx_from>" } else { "<tx_to>" };
    let ways = [
        (import.snapshot_at.is_some(), "<snapshot_at>"),
        (import.replace, "<replace>"),
        (import.merge, "<merge>"),
        (import.replays(), replay),
    ];
    let mut given = ways.into_iter().filter_map(|(is_given, name)| is_given.then_some(name));
    let dated = (import.replays() && options.tx_time.is_some()).then_some("<tx_time>");
    if let (Some(first), Some(second)) = (given.next(), given.next().or(dated)) {
        return Err(refusal(hinted("", first).hint(" and ").hint(second).hint(" exclude each other: leave one out")));
    }
    if import.snapshot_at.is_some() && (import.valid_from.is_some() || import.valid_to.is_some()) {
        return Err(dated_snapshot());
    }
    if import.replays() { check_may_backdate(replay, options) } else { Ok(()) }
}

/// Fails if the options are for a store, as a script in memory has none.
pub(crate) fn refuse_reloads(import: &ImportOptions) -> Result<()> {
    if import.snapshot_at.is_some() || import.replace || import.merge || import.replays() {
        return Err(refusal(
            "a script that runs in memory has nothing to reload or replay: import into a store".into(),
        ));
    }
    Ok(())
}

/// Adds to the report of a replay's last transaction the counts of those before it.
pub(super) fn add_earlier_counts(report: &mut Report, last: Tx, latest: &View, guard: &Guard) -> Result<()> {
    for earlier in latest.log((last + 1).saturating_sub(report.transactions)..=last - 1, guard)? {
        let own = receipt::read(&earlier)?;
        (report.asserted, report.retracted) = (report.asserted + own.asserted, report.retracted + own.retracted);
    }
    Ok(())
}

fn refusal(message: Message) -> Error {
    Error::new(ErrorCode::Input, message)
}

fn dated_snapshot() -> Error {
    let fix = "<snapshot_at> dates every row itself, so use <replace> for rows with their own validity, or leave \
               those columns out";
    refusal(hinted("these rows say when they hold: ", fix))
}

impl Writing<'_> {
    /// The reload that the options ask for, of rows that are `dated` or not.
    pub(super) fn reload_for(&self, options: &ImportOptions, are_dated: bool) -> Result<Option<Reload>> {
        Ok(match options.snapshot_at {
            Some(_) if are_dated => return Err(dated_snapshot()),
            Some(SnapshotAt::Now) => Some(Reload::Snapshot(self.call.now)),
            Some(SnapshotAt::Time(Time::INF)) => {
                return Err(refusal(hinted("no row can start at inf: ", "give <snapshot_at> an instant")));
            }
            Some(SnapshotAt::Time(time)) => Some(Reload::Snapshot(checked_time(time)?)),
            None if options.replace => Some(Reload::Replace),
            None => options.merge.then_some(Reload::Merge),
        })
    }

    /// Checks a table whose rows were believed in these periods, and keeps it for [`Writing::replay`].
    pub(super) fn plan_history(
        &mut self,
        relation: &str,
        rows: &Rows,
        periods: &[Interval],
        load: Load,
    ) -> Result<(), LoadError> {
        for (row, period) in periods.iter().enumerate().filter(|(_, period)| !period.is_empty()) {
            let mut ends = [period.from, period.to].into_iter().filter(|end| *end != Time::INF);
            ends.try_for_each(|end| self.writer.check_backdate(end))
                .map_err(|error| LoadError { error, rows: vec![row] })?;
        }
        self.histories.push(self.writer.plan_history(relation, rows, periods, &self.call.dictionary, load)?);
        let empty = periods.iter().filter(|period| period.is_empty()).count();
        if empty > 0 {
            let rows = if empty == 1 { "1 row".into() } else { format!("{empty} rows") };
            let message = format!("left out {rows} of {relation} whose system time ends where it starts");
            self.report.warnings.push(Warning::new(message, None));
        }
        Ok(())
    }

    /// Makes one transaction of each instant at which a row of the tables came or went, and commits all or none.
    ///
    /// Each has its own beliefs and constraints seen to. The report is their sum, under the last one's number.
    pub(super) fn replay(mut self) -> Result<Report> {
        let mut histories = std::mem::take(&mut self.histories);
        let next_instant = |all: &[TableHistory]| all.iter().filter_map(TableHistory::next_instant).min();
        // The tables have their own cells. No cache may outlive these transactions, as they may never commit.
        (self.call.dictionary, self.report.transactions) = (Default::default(), 1);
        let (duties, mut total) = (Cache::default(), None::<Report>);
        let mut instant = next_instant(&histories);
        loop {
            if let Some(time) = instant {
                self.writer.backdate(time)?;
                (self.report.time, self.call.now) = (time, time);
            }
            for history in &mut histories {
                let loaded = self.writer.write_history(history)?;
                self.count(loaded);
            }
            self.finish(Some(&duties)).map_err(|mut error| {
                error.message.insert_str(0, &format!("at system time {}: ", self.report.time.short()));
                error
            })?;
            let next = Report { transactions: 1, ..Report::new(None, self.report.time) };
            let own = std::mem::replace(&mut self.report, next);
            let (asserted, retracted, entry) = (own.asserted, own.retracted, receipt::write(&own, false));
            let sum = match total.take() {
                Some(earlier) => earlier.followed_by(own),
                None => own,
            };
            instant = next_instant(&histories);
            if instant.is_none() {
                drop(histories);
                // The log has each transaction's own counts, and a retry adds them up again.
                self.report = Report { asserted, retracted, ..sum.clone() };
                return Ok(Report { tx: self.commit()?.tx, ..sum });
            }
            total = Some(sum);
            self.writer.begin_next(&entry)?;
        }
    }
}

impl Report {
    /// The report of these transactions of a replay, and then of that one.
    fn followed_by(mut self, next: Self) -> Self {
        self.time = next.time;
        self.transactions += next.transactions;
        self.asserted += next.asserted;
        self.retracted += next.retracted;
        self.extended += next.extended;
        if let Some(change) = next.beliefs {
            let beliefs = self.beliefs.get_or_insert_default();
            (beliefs.gained, beliefs.lost) = (beliefs.gained + change.gained, beliefs.lost + change.lost);
        }
        let room = |listed: usize| Self::MAX_LISTED.saturating_sub(listed);
        self.warnings.extend(next.warnings.into_iter().take(room(self.warnings.len())));
        self.violations.extend(next.violations.into_iter().take(room(self.violations.len())));
        self
    }
}
