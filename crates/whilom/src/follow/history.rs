//! Each row of a goal over both clocks.

use whilom_core::{Charge, Code, Result, Rows, Validity, Value};
use whilom_store::{Tx, View};

use super::agenda::Agenda;
use super::{Carried, Follower, Text};
use crate::call::Call;
use crate::change::{Difference, Footprint, Input, Tracked, Transition, Tuples};
use crate::{Answer, Database, Options, Row};

/// About what one tuple's open run takes.
const RUN_BYTES: usize = 96;

/// What a goal's rows were in every transaction.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "crate::output::HistoryJson"))]
pub struct History {
    /// A row for each run, in the goal's order and then by transaction. Its `tx` is the last transaction that was read.
    pub answer: Answer,
}

/// Consecutive transactions in which a row had the same validity.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    /// The values and the validity.
    pub row: Row<'a>,
    /// The first of the transactions.
    pub first: u64,
    /// The first transaction after them, if there is one.
    pub end: Option<u64>,
}

impl History {
    /// The runs, in order.
    pub fn runs(&self) -> impl ExactSizeIterator<Item = Run<'_>> + Clone {
        let Answer { table, columns, shown, .. } = &self.answer;
        shown.clone().zip(self.answer.rows()).map(|(position, row)| {
            let tx = |column| match *table.value(position, columns.len() + column) {
                Value::Int(tx) => u64::try_from(tx).ok(),
                _ => None,
            };
            Run { row, first: tx(0).unwrap_or(0), end: tx(1) }
        })
    }
}

impl Database {
    /// Each row that a goal has had, over the whole timeline. Each transaction has its own rules.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// db.execute("job(alice, acme) from 2020-01-01.")?;
    /// db.execute("job(bob, acme).")?;
    /// db.execute("retract job(alice, acme) from 2022-06-01.")?;
    /// let history = db.history("job(alice, C)")?;
    /// assert_eq!(history.runs().map(|run| (run.first, run.end)).collect::<Vec<_>>(), [(1, Some(3)), (3, None)]);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn history(&self, text: &str) -> Result<History> {
        self.history_with(text, &Options::new())
    }

    /// [`Database::history`], with options. It ends at their `as_of`.
    pub fn history_with(&self, text: &str, options: &Options) -> Result<History> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let last = reading.view();
        let programs = last.changing_transactions("sys_program", 0, &guard)?;
        let text = Text::new(self, text, options, &reading, programs.iter().rev().copied(), 0)?;
        text.check_fixed_rules(last, 0)?;
        let mut follower = Follower::new(Call::new(options, &guard, reading.now), &text)?;
        follower.footprint = (!options.from_scratch).then(|| Footprint::new(last.clone(), &guard));
        let closed = Rows::new(text.goal.columns.len() + 2, false);
        let mut replay = Replay { follower, last, open: Tuples::default(), closed, charge: guard.no_charge() };
        replay.all(&text.turning_points(last, &programs)?)?;
        let answer = replay.follower.answer(replay.closed.into(), last)?;
        Ok(History { answer: Answer { warnings: text.warnings(last, 0)?, ..answer } })
    }
}

/// A walk through the transactions that can affect a goal.
struct Replay<'a> {
    follower: Follower<'a>,
    last: &'a View,
    /// The answer so far, and the transaction since which each tuple has had that validity.
    open: Tuples<(Validity, Tx)>,
    /// The runs that have ended, with their first transaction and their end as two more columns.
    closed: Rows,
    charge: Charge<'a>,
}

impl Replay<'_> {
    /// The rules may have changed at each of the `turning_points`.
    fn all(&mut self, turning_points: &[Tx]) -> Result<()> {
        let (text, last) = (self.follower.text, self.last);
        let (mut tracked, mut start) = (text.under(&last.as_of(0)?, last)?, 0);
        self.evaluate(&tracked, 0)?;
        for &tx in turning_points {
            self.follower.call.guard.check(0)?;
            let next = text.under(&last.as_of(tx)?, last)?;
            if !next.is_like(&tracked) {
                self.under_one_version(&tracked, start, tx - 1)?;
                self.evaluate(&next, tx)?;
                (tracked, start) = (next, tx);
            }
        }
        self.under_one_version(&tracked, start, last.tx())?;
        std::mem::take(&mut self.open).into_iter().for_each(|(tuple, run)| self.close(&tuple, &run, None));
        Ok(())
    }

    fn under_one_version(&mut self, tracked: &Tracked, since: Tx, until: Tx) -> Result<()> {
        let (view, guard) = (self.last.as_of(until)?, self.follower.call.guard);
        let mut agenda = Agenda::new(tracked, &view, since);
        self.follower.carried = Carried::new(tracked);
        while let Some((tx, written)) = self.next_due(tracked, &mut agenda)? {
            guard.check(1)?;
            let mut transition = Transition::new(view.as_of(tx - 1)?, view.as_of(tx)?, guard);
            if !self.can_matter(tracked, &mut transition, written.iter().copied())? {
                continue;
            }
            match self.follower.seeded([tracked; 2], &mut transition)? {
                Some(difference) => self.apply(&difference, tx)?,
                None => self.evaluate(tracked, tx)?,
            }
        }
        Ok(())
    }

    fn next_due<'t>(&mut self, tracked: &Tracked, agenda: &mut Agenda<'t>) -> Result<Option<(Tx, Vec<&'t Input>)>> {
        let Follower { call, footprint, .. } = &mut self.follower;
        match footprint {
            Some(footprint) => footprint.fresh.drain(..).try_for_each(|asked| agenda.add(&asked, call)),
            None => (0..tracked.inputs.len()).try_for_each(|input| agenda.add_all(input, call)),
        }?;
        Ok(agenda.take())
    }

    /// Whether a transaction wrote a row that the answer so far depends on, or too many to look at.
    fn can_matter<'i>(
        &mut self,
        tracked: &Tracked,
        transition: &mut Transition,
        written: impl Iterator<Item = &'i Input> + Clone,
    ) -> Result<bool> {
        let Follower { call, footprint: Some(footprint), .. } = &mut self.follower else { return Ok(true) };
        if tracked.searches() || (transition.size(written.clone())? >= Transition::LARGE && tracked.is_bound()) {
            return Ok(true);
        }
        for input in written {
            let difference = transition.difference(input, &mut call.dictionary)?;
            if difference.is_some_and(|difference| footprint.meets(input, &difference)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes the answer in one transaction from a whole evaluation.
    fn evaluate(&mut self, tracked: &Tracked, tx: Tx) -> Result<()> {
        let mut held = Rows::new(self.follower.text.goal.columns.len(), false);
        for (tuple, (valid, _)) in &self.open {
            valid.intervals().iter().for_each(|&span| held.push(tuple.iter().copied(), span));
        }
        let rows = self.follower.in_full(tracked, &self.last.as_of(tx)?)?;
        self.apply(&Difference::between(held, rows, self.follower.call.guard)?, tx)
    }

    fn apply(&mut self, difference: &Difference, tx: Tx) -> Result<()> {
        difference.each_tuple(self.follower.call.guard, |tuple, [gained, lost]| {
            let run = self.open.remove(tuple).unwrap_or_default();
            self.close(tuple, &run, Some(tx));
            let valid = run.0.subtract(&lost).union(&gained);
            self.open.extend((!valid.is_empty()).then(|| (tuple.into(), (valid, tx))));
            Ok(())
        })?;
        self.charge.set(self.closed.bytes() + self.open.len() * RUN_BYTES + self.follower.call.dictionary.bytes())
    }

    fn close(&mut self, tuple: &[Code], (valid, first): &(Validity, Tx), end: Option<Tx>) {
        let value = |tx: Option<Tx>| tx.map_or(Value::Bool(false), |tx| Value::Int(tx.cast_signed()));
        let ends = [Some(*first), end].map(|tx| self.follower.call.dictionary.intern(&value(tx)));
        valid.intervals().iter().for_each(|&span| self.closed.push(tuple.iter().copied().chain(ends), span));
    }
}
