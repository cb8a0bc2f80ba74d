//! The course of a transaction: take the writer's turn, write, check, answer, commit.

use std::cell::Cell;

use whilom_core::{Error, ErrorCode, Guard, Name, Result, Time, Value, hinted};
use whilom_lang::Parsed;
use whilom_store::{Fingerprint, Transaction, View};

use crate::call::Call;
use crate::call::catalog::Catalog;
use crate::call::clock;
use crate::call::state::{NO_TABLES, State};
use crate::options::limits::checked_value;
use crate::write::retry;
use crate::write::{Writing, Written};
use crate::{Answer, Database, Options, Outcome, Report, When};

/// What a write finds when its turn comes.
enum Turn<'a> {
    Open(Box<Writing<'a>>),
    /// Its request id has committed before, as this transaction of this state.
    Repeated(Box<Transaction>, View),
}

impl Database {
    /// Answers the goals of a script that has no write, and so takes no number.
    pub(crate) fn read_script(&self, parsed: Parsed, options: &Options, guard: &Guard) -> Result<Outcome> {
        let reading = self.reading(options)?;
        let view = reading.view();
        check_if_tx(view.latest(), options)?;
        let script = reading.check(parsed, &self.rules(reading.rules_view())?, options)?;
        let mut call = Call::new(options, guard, reading.now);
        call.check_parameters(&script.parameters)?;
        let state = State { view, rules: &script.rules, tables: &NO_TABLES, guard };
        let answers =
            call.answer_all(state, reading.version(options)?.believes, &script.goals, view.tx(), When::Now)?;
        Ok(Outcome::new(None, answers, script.warnings))
    }

    /// Commits a script's writes. Its goals are answered first, so that an error in one keeps nothing.
    pub(crate) fn write_script(
        &self,
        parsed: Parsed,
        fingerprint: Option<Fingerprint>,
        options: &Options,
        guard: &Guard,
    ) -> Result<Written> {
        if parsed.errors().is_err() {
            // It cannot commit, so it waits for no writer; the check finds the rest of its errors.
            let reading = self.reading(&Options::new())?;
            reading.check(parsed.clone(), &self.rules(reading.view())?, options)?;
        }
        let mut writing = match self.take_turn(fingerprint, options, guard)? {
            Turn::Open(writing) => writing,
            Turn::Repeated(first, latest) => {
                let apply =
                    |writing: &mut Writing| writing.check(parsed.clone()).and_then(|it| writing.apply_script(&it));
                let report = retry::first_report(&first, &latest, fingerprint, options, guard, apply)?;
                let answers = self.answer_again(parsed, &report, &latest.as_of(first.tx)?, options, guard)?;
                return Ok(Written { report, answers });
            }
        };
        let script = writing.check(parsed)?;
        writing.apply_script(&script)?;
        writing.finish(Some(&self.0.caches.duties))?;
        let tx = writing.tx() - u64::from(options.dry_run);
        let answers = writing.answer(&script, tx, When::Now)?;
        Ok(Written { report: writing.commit()?, answers })
    }

    /// Commits whatever `apply` writes.
    pub(crate) fn write(
        &self,
        fingerprint: Option<Fingerprint>,
        options: &Options,
        guard: &Guard,
        apply: impl FnOnce(&mut Writing) -> Result<()>,
    ) -> Result<Report> {
        let mut writing = match self.take_turn(fingerprint, options, guard)? {
            Turn::Open(writing) => writing,
            Turn::Repeated(first, latest) => {
                return retry::first_report(&first, &latest, fingerprint, options, guard, apply);
            }
        };
        apply(&mut writing)?;
        if !writing.histories.is_empty() {
            return writing.replay();
        }
        writing.finish(Some(&self.0.caches.duties))?;
        writing.commit()
    }

    fn take_turn<'a>(
        &self,
        fingerprint: Option<Fingerprint>,
        options: &'a Options,
        guard: &'a Guard,
    ) -> Result<Turn<'a>> {
        let (meta, time) = (checked_meta(options)?, Cell::new(Time::NEG_INF));
        let read_clock = || {
            time.set(self.clock()());
            time.get()
        };
        let mut writer = self.store().writer(&read_clock, options.patience(), guard)?;
        // A retry must find its own commit before `if_tx` does.
        if let Some(request_id) = &options.request_id
            && let Some(transaction) = writer.before().request(request_id)?
        {
            return Ok(Turn::Repeated(Box::new(transaction), writer.before().clone()));
        }
        check_if_tx(writer.before().tx(), options)?;
        let (now, warning) = clock::now(writer.before(), time.get())?;
        writer.describe(meta, options.request_id.clone());
        writer.set_fingerprint(fingerprint);
        writer.set_clock(now);
        options.tx_time.map_or(Ok(()), |time| writer.backdate(time))?;
        let rules = self.rules(writer.before())?;
        let mut writing = Box::new(Writing::new(writer, rules, options, guard));
        writing.report.warnings.extend(warning);
        Ok(Turn::Open(writing))
    }

    /// A retried script's goals, answered as they were in its transaction, which `after` sees.
    fn answer_again(
        &self,
        parsed: Parsed,
        report: &Report,
        after: &View,
        options: &Options,
        guard: &Guard,
    ) -> Result<Vec<Answer>> {
        if !parsed.has_goals() {
            return Ok(Vec::new());
        }
        let before = after.as_of(after.tx() - 1)?;
        let mut call = Call::new(options, guard, after.clock()?);
        let script = Catalog::new(&before, &self.rules(&before)?, None).reading(call.past(&before)).check(parsed)?;
        call.bound
            .extend(report.statements.iter().map(|(name, id)| (format!("#{name}").into(), Value::Statement(*id))));
        call.check_parameters(&script.parameters)?;
        let state = State { view: after, rules: &script.rules, tables: &NO_TABLES, guard };
        call.answer_all(state, true, &script.goals, after.tx(), When::Now)
    }
}

/// A write's metadata, unless its options are no write's.
pub(crate) fn checked_meta(options: &Options) -> Result<Vec<(Name, Value)>> {
    if options.asks_for_the_past() {
        let fix = "leave out <as_of> and <rules_as_of>, and date a fact with `from` and `to`";
        let message = hinted("a write applies to the latest state and rules: ", fix);
        return Err(Error::new(ErrorCode::Input, message));
    }
    if options.now.is_some() {
        return Err(Error::new(ErrorCode::Input, "in a write, `now` is the commit's instant").hint(": leave out <now>"));
    }
    if options.tx_time.is_some() {
        check_may_backdate("<tx_time>", options)?;
    }
    if options.request_id.as_deref() == Some("") {
        return Err(Error::new(ErrorCode::Input, "the request id is empty: give each request its own, or none"));
    }
    let meta =
        options.meta.iter().map(|(key, value)| Ok((key.as_str().into(), checked_value(&Value::from(&**value))?)));
    meta.collect()
}

/// Whoever can date a transaction can forge what the store believed in the past. `option` is a hint that names one.
pub(crate) fn check_may_backdate(option: &'static str, options: &Options) -> Result<()> {
    if options.keep_constraints {
        let message = hinted("", option).hint(" changes what the store believed in the past, so it needs <admin>");
        return Err(Error::new(ErrorCode::Input, message));
    }
    Ok(())
}

pub(crate) fn check_if_tx(latest: u64, options: &Options) -> Result<()> {
    match options.if_tx {
        Some(expected) if expected != latest => {
            let message = hinted(
                format!("the store is at transaction {latest}, not {expected}: "),
                "read it again, and retry with <if_tx> ",
            )
            .and(latest);
            Err(Error::new(ErrorCode::Conflict, message))
        }
        _ => Ok(()),
    }
}
