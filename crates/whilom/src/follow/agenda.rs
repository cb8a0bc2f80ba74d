//! The transactions that a history has yet to look at.

use std::collections::BTreeSet;

use whilom_core::{Interval, Result};
use whilom_store::{Selection, Tx, View};

use crate::call::Call;
use crate::change::{Asked, Input, Tracked};

/// The writes, up to a view's transaction, of the keys that a goal's evaluations have asked for.
pub(super) struct Agenda<'a> {
    tracked: &'a Tracked,
    view: &'a View,
    /// The last transaction that was taken.
    tx: Tx,
    /// A transaction, and the position of an input that it wrote.
    due: BTreeSet<(Tx, usize)>,
    /// For each input, what looking keys up may still cost; `None` once all its writes are due.
    allowances: Vec<Option<u64>>,
}

impl<'a> Agenda<'a> {
    pub fn new(tracked: &'a Tracked, view: &'a View, since: Tx) -> Self {
        // Past one step for each transaction, it is cheaper to look at them all.
        let allowances = vec![Some(view.tx() - since); tracked.inputs.len()];
        Self { tracked, view, tx: since, due: BTreeSet::new(), allowances }
    }

    /// Makes the later writes of some keys due.
    pub fn add(&mut self, Asked { relation, tag, columns, keys }: &Asked, call: &Call) -> Result<()> {
        let Some(at) = self.tracked.position(relation, *tag) else { return Ok(()) };
        let Some(left) =
            self.allowances[at].and_then(|left| left.checked_sub(keys.len as u64)).filter(|_| !columns.is_empty())
        else {
            return self.add_all(at, call);
        };
        let Input { name, part, arity } = &self.tracked.inputs[at];
        let read = Selection { relation: name, arity: *arity, part: *part, window: Interval::ALWAYS, uses: &[] };
        let writes = self.view.writes_of_keys(read, (columns, keys), self.tx, &call.dictionary, call.guard)?;
        self.allowances[at] = Some(left.saturating_sub(writes.len() as u64));
        let later = self.tx + 1..=self.view.tx();
        self.due.extend(writes.into_iter().filter(|tx| later.contains(tx)).map(|tx| (tx, at)));
        Ok(())
    }

    /// Makes every later write of an input due.
    pub fn add_all(&mut self, at: usize, call: &Call) -> Result<()> {
        if self.allowances[at].take().is_some() {
            let writes = self.view.changing_transactions(&self.tracked.inputs[at].name, self.tx, call.guard)?;
            self.due.extend(writes.into_iter().map(|tx| (tx, at)));
        }
        Ok(())
    }

    /// The next transaction that is due, and the inputs for which it is.
    pub fn take(&mut self) -> Option<(Tx, Vec<&'a Input>)> {
        self.tx = self.due.first()?.0;
        let mut inputs = Vec::new();
        while self.due.first().is_some_and(|&(tx, _)| tx == self.tx) {
            inputs.extend(self.due.pop_first().map(|(_, at)| &self.tracked.inputs[at]));
        }
        Some((self.tx, inputs))
    }
}
