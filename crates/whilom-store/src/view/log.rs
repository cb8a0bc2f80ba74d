//! Transactions by number, by time and by request id.

use std::ops::RangeInclusive;

use whilom_core::{Error, ErrorCode, Guard, Name, Result, Time, Value, hinted};
use whilom_tree::bytes::{Reader, damaged};

use super::View;
use crate::codes::check_guard;
use crate::layout::{Kind, LogRecord, cell, number_field};
use crate::{Transaction, Tx};

impl View {
    /// The instant of the transaction that it sees; `-inf` for transaction 0.
    pub fn time(&self) -> Result<Time> {
        self.time_of(self.tx)
    }

    /// The time that its transaction took for `now`.
    pub fn clock(&self) -> Result<Time> {
        if self.tx == 0 { self.time() } else { Ok(self.dates(self.tx)?.clock) }
    }

    /// The last transaction after `since` whose clock was behind its instant, and read `time` or earlier.
    pub fn last_clocked_by(&self, time: Time, since: Tx) -> Result<Option<Tx>> {
        let mut last = None;
        self.each_log_record(since + 1..=self.tx, &Guard::default(), |tx, record| {
            last = record.clock.filter(|clock| *clock < record.time && *clock <= time).map(|_| tx).or(last);
            Ok(())
        })?;
        Ok(last)
    }

    /// Fails unless the next transaction, made while the clock reads `clock`, can have the instant `time`.
    pub fn check_tx_time(&self, time: Time, clock: Time) -> Result<()> {
        let (last, shown) = (self.time()?, time.short());
        let message = if Time::from_millis(time.0).is_none() {
            format!("a transaction cannot be dated {shown}; give an instant")
        } else if time < last {
            format!(
                "a transaction cannot be dated {shown}, before transaction {} at {}; load history oldest first, and \
                 date the writes before it too, declarations among them",
                self.tx,
                last.short()
            )
        } else if time > clock {
            format!(
                "a transaction cannot be dated {shown}, which is in the future; give a time up to {}",
                clock.short()
            )
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorCode::Input, message))
    }

    fn time_of(&self, tx: Tx) -> Result<Time> {
        match tx {
            0 => Ok(Time::NEG_INF),
            _ if tx == self.latest() => Ok(self.latest.head.time),
            _ => Ok(self.dates(tx)?.time),
        }
    }

    /// The last transaction at or before `time`. A time before transaction 1 is an error.
    pub fn tx_at(&self, time: Time) -> Result<Tx> {
        let (mut at_or_before, mut after) = (0, self.latest() + 1);
        while after - at_or_before > 1 {
            let middle = at_or_before.midpoint(after);
            *if self.time_of(middle)? <= time { &mut at_or_before } else { &mut after } = middle;
        }
        if at_or_before > 0 {
            return Ok(at_or_before);
        }
        let first = match self.latest() {
            0 => "it has no transaction yet".into(),
            _ => format!("its first transaction was at {}", self.time_of(1)?),
        };
        let time = time.short();
        let fix = "<as_of> asks what the store believed then; to ask what held in the world then, use <at> ";
        let message = hinted(format!("the store knew nothing as of {time}: {first}. "), fix).and(time);
        Err(Error::new(ErrorCode::Input, message))
    }

    /// The entries of the log with these numbers, up to this view's.
    pub fn log(&self, range: RangeInclusive<Tx>, guard: &Guard) -> Result<Vec<Transaction>> {
        let mut log = Vec::new();
        self.each_log_record(range, guard, |tx, record| self.transaction(tx, record).map(|entry| log.push(entry)))?;
        Ok(log)
    }

    /// The transaction that committed with this request id.
    pub fn request(&self, request_id: &str) -> Result<Option<Transaction>> {
        let tx = self.lookup().first(Kind::Request.space(), &cell::of_text(request_id), 0, |tx, _| Ok(tx))?;
        tx.filter(|tx| *tx <= self.tx).map(|tx| self.transaction(tx, self.lookup().log_record(tx)?)).transpose()
    }

    pub(super) fn each_log_record(
        &self,
        range: RangeInclusive<Tx>,
        guard: &Guard,
        mut visit: impl FnMut(Tx, LogRecord) -> Result<()>,
    ) -> Result<()> {
        let (space, first) = (Kind::Log.space(), 1.max(*range.start()));
        let (prefix, mut cursor) = (space.key(&[]), self.lookup().cursor(space));
        cursor.seek(&space.key(&first.to_be_bytes()))?;
        for (count, tx) in (first..=self.tx.min(*range.end())).enumerate() {
            check_guard(guard, count)?;
            let (_, record) = cursor.next(&prefix)?.ok_or_else(|| damaged("a transaction is missing"))?;
            visit(tx, LogRecord::read(Reader(record))?)?;
        }
        Ok(())
    }

    fn transaction(&self, tx: Tx, record: LogRecord) -> Result<Transaction> {
        let lookup = self.lookup();
        let request_id = cell::each(&record.request_id).next().map(|cell| lookup.text(cell)).transpose()?;
        Ok(Transaction {
            tx,
            time: record.time,
            clock: record.clock,
            fingerprint: record.fingerprint,
            is_erasure: record.is_erasure,
            meta: self.meta(&record)?,
            request_id: request_id.map(|id| id.to_string()),
            report: lookup.chunks(Kind::Report.space(), &number_field(tx))?,
            relations: self.table_names(record.tables)?,
        })
    }

    pub(super) fn meta(&self, record: &LogRecord) -> Result<Vec<(Name, Value)>> {
        let cells: Vec<_> = cell::each(&record.meta).collect();
        let pair = |[key, value]: &[&[u8]; 2]| Ok((self.lookup().text(key)?, self.lookup().value(value)?));
        cells.as_chunks().0.iter().map(pair).collect()
    }

    /// The relations of some tables, in order of name.
    pub(super) fn table_names(&self, tables: impl IntoIterator<Item = u64>) -> Result<Vec<Name>> {
        let mut names = tables.into_iter().map(|table| self.lookup().table_name(table)).collect::<Result<Vec<_>>>()?;
        names.sort();
        names.dedup();
        Ok(names)
    }
}
