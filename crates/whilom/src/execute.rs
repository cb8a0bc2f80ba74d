//! The course of a transaction: take the writer's turn, write, check, answer, commit.

use whilom_core::{Error, ErrorCode, Guard, Name, Result, Value, Warning};
use whilom_lang::Parsed;
use whilom_store::{Transaction, View};

use crate::call::Call;
use crate::catalog::Catalog;
use crate::limits::checked_value;
use crate::state::{NO_TABLES, State};
use crate::write::{Writing, Written, receipt};
use crate::{Database, Options, Outcome, Report, When};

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
        let script = reading.check(parsed, &self.cache().rules(reading.rules_view())?)?;
        let mut call = Call::new(options, guard, reading.now);
        call.check_parameters(&script.parameters)?;
        let state = State { view, rules: &script.rules, tables: &NO_TABLES, guard };
        let answers =
            call.answer_all(state, reading.version(options)?.believes, &script.goals, view.tx(), When::Now)?;
        Ok(Outcome { report: None, answers, warnings: script.warnings, ..Outcome::default() })
    }

    /// Commits a script's writes. Its goals are answered first, so that an error in one keeps nothing.
    pub(crate) fn write_script(&self, parsed: Parsed, options: &Options, guard: &Guard) -> Result<Written> {
        if parsed.errors().is_err() {
            // It cannot commit, so it waits for no writer; the check finds the rest of its errors.
            let reading = self.reading(&Options::new())?;
            reading.check(parsed.clone(), &self.cache().rules(reading.view())?)?;
        }
        let mut writing = match self.take_turn(options, guard)? {
            Turn::Open(writing) => writing,
            Turn::Repeated(transaction, view) => return self.repeat(parsed, &transaction, &view, options, guard),
        };
        let script = writing.check(parsed)?;
        writing.apply_script(&script)?;
        writing.finish(Some(self.cache()))?;
        let tx = writing.tx() - u64::from(options.dry_run);
        let answers = writing.answer(&script, tx, When::Now)?;
        Ok(Written { report: writing.commit()?, answers })
    }

    /// Commits whatever `apply` writes.
    pub(crate) fn write(&self, options: &Options, apply: impl FnOnce(&mut Writing) -> Result<()>) -> Result<Report> {
        let guard = options.guard()?;
        let mut writing = match self.take_turn(options, &guard)? {
            Turn::Open(writing) => writing,
            Turn::Repeated(transaction, _) => return receipt::read(&transaction),
        };
        apply(&mut writing)?;
        writing.finish(Some(self.cache()))?;
        writing.commit()
    }

    fn take_turn<'a>(&self, options: &'a Options, guard: &'a Guard) -> Result<Turn<'a>> {
        let meta = checked_meta(options)?;
        let mut writer = self.store().writer(self.clock(), options.patience(), guard)?;
        // A retry must find its own commit before `if_tx` does.
        if let Some(request_id) = &options.request_id
            && let Some(transaction) = writer.before().request(request_id)?
        {
            return Ok(Turn::Repeated(Box::new(transaction), writer.before().clone()));
        }
        check_if_tx(writer.before().tx(), options)?;
        writer.describe(meta, options.request_id.clone());
        let rules = self.cache().rules(writer.before())?;
        Ok(Turn::Open(Box::new(Writing::new(writer, rules, options, guard))))
    }

    /// The report of a transaction, and the script's goals answered as they were in it.
    fn repeat(
        &self,
        parsed: Parsed,
        first: &Transaction,
        latest: &View,
        options: &Options,
        guard: &Guard,
    ) -> Result<Written> {
        let mut report = receipt::read(first)?;
        let (before, after) = (latest.as_of(first.tx - 1)?, latest.as_of(first.tx)?);
        let Ok(script) = Catalog::new(&before, &self.cache().rules(&before)?, None).check(parsed) else {
            let message =
                format!("another script made transaction {} with this request id; this one was not run", first.tx);
            report.warnings.push(Warning::new(message, None));
            return Ok(Written { report, answers: Vec::new() });
        };
        let mut call = Call::new(options, guard, first.time);
        call.bound
            .extend(report.statements.iter().map(|(name, id)| (format!("#{name}").into(), Value::Statement(*id))));
        if !script.goals.is_empty() {
            call.check_parameters(&script.parameters)?;
        }
        let state = State { view: &after, rules: &script.rules, tables: &NO_TABLES, guard };
        Ok(Written { answers: call.answer_all(state, true, &script.goals, first.tx, When::Now)?, report })
    }
}

/// A write's metadata, unless its options are no write's.
pub(crate) fn checked_meta(options: &Options) -> Result<Vec<(Name, Value)>> {
    if options.asks_for_the_past() {
        let message = "a write applies to the latest state and rules: leave out --as-of and --rules-as-of, \
                           and date a fact with `from` and `to`";
        return Err(Error::new(ErrorCode::Input, message));
    }
    if options.request_id.as_deref() == Some("") {
        return Err(Error::new(ErrorCode::Input, "the request id is empty: give each request its own, or none"));
    }
    let meta =
        options.meta.iter().map(|(key, value)| Ok((key.as_str().into(), checked_value(&Value::from(&**value))?)));
    meta.collect()
}

pub(crate) fn check_if_tx(latest: u64, options: &Options) -> Result<()> {
    match options.if_tx {
        Some(expected) if expected != latest => {
            let message = format!(
                "the store is at transaction {latest}, not {expected}: read it again, and retry with --if-tx {latest}"
            );
            Err(Error::new(ErrorCode::Conflict, message))
        }
        _ => Ok(()),
    }
}
