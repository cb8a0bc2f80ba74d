//! Following a goal that ends in `order by` or `limit`.
//!
//! Its rule gives every row, with any keys that are no columns. What changes is the answer that is left of those once
//! the limit has cut them and the keys are dropped.

use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;
use whilom_core::{Charge, Code, Guard, Interval, Result, Rows, Value};
use whilom_lang::Order;

use super::Follower;
use crate::change::{Difference, Tuples};

/// About what is kept of one row, for each of its values.
const VALUE_BYTES: usize = 40;

/// The rows that a limit keeps in one state, with their keys. They are values, as a watch keeps no dictionary.
pub(super) type Leaders = Vec<(Vec<Value>, Interval)>;

/// What a follower remembers in order to cut and to sort.
pub(super) struct Ordered<'a> {
    /// Those of the last state that was looked at, if the next state's can be worked out from them.
    pub leaders: Option<Leaders>,
    /// For each tuple that was met, the keys that it last stood by.
    keys: Tuples<SmallVec<[Code; 4]>>,
    charge: Charge<'a>,
}

impl<'a> Ordered<'a> {
    pub fn new(guard: &'a Guard) -> Self {
        Self { leaders: None, keys: Tuples::default(), charge: guard.no_charge() }
    }
}

impl Follower<'_> {
    /// The answer, from all the rows of the goal's rule in one state.
    pub(super) fn cut(&mut self, rows: Rows) -> Result<Rows> {
        let Some(order) = self.call.order(&self.text.goal)? else { return Ok(rows) };
        let rows = order.first(rows, &self.call.dictionary, self.call.guard)?;
        let leader = |row| (rows.tuple(row).map(|code| self.call.dictionary.value(code)).collect(), rows.span(row));
        self.ordered.leaders =
            (order.limit.is_some() && !order.has_several_keys).then(|| (0..rows.len).map(leader).collect());
        self.without_keys(rows)
    }

    /// How the answer differs, from how the rule's rows do. `None` if that takes the rows that were cut off.
    pub(super) fn cut_difference(&mut self, difference: Difference) -> Result<Option<Difference>> {
        let (goal, guard) = (&self.text.goal, self.call.guard);
        let Some(order) = self.call.order(goal)? else { return Ok(Some(difference)) };
        if difference.is_empty() {
            return Ok(Some(Difference::none(goal.columns.len())));
        } else if order.has_several_keys {
            // A tuple that loses one key may still have another.
            return Ok(None);
        }
        let [gained, lost] = [difference.gained, difference.lost].map(Arc::unwrap_or_clone);
        let Some(limit) = order.limit else {
            return Ok(Some(Difference {
                gained: self.without_keys(gained)?.into(),
                lost: self.without_keys(lost)?.into(),
            }));
        };
        let Some(leaders) = self.ordered.leaders.take() else { return Ok(None) };
        let mut old = Rows::new(gained.columns.len(), false);
        for (values, span) in leaders {
            old.push(values.iter().map(|value| self.call.dictionary.intern(value)), span);
        }
        let mut new = Arc::unwrap_or_clone(Difference::between(lost, old.clone(), guard)?.gained);
        new.append(&gained);
        // While all the leaders stay, no row that was cut off can come back.
        let [before, after] = [&old, &new].map(tuples_of);
        if before.len() == limit && !before.is_subset(&after) {
            return Ok(None);
        }
        Difference::between(self.without_keys(old)?, self.cut(new)?, guard).map(Some)
    }

    /// Drops the keys that are no columns, and remembers them.
    fn without_keys(&mut self, mut rows: Rows) -> Result<Rows> {
        let Some(order) = self.call.order(&self.text.goal)? else { return Ok(rows) };
        let (width, arity, Ordered { leaders, keys, charge }) = (order.width, rows.columns.len(), &mut self.ordered);
        let mut first = Tuples::<SmallVec<[Code; 4]>>::default();
        for row in (0..rows.len).filter(|_| arity > width) {
            let own: SmallVec<_> = rows.tuple(row).collect();
            let known = first.entry(own[..width].into()).or_insert_with(|| own.clone());
            if order.compare(|at| own[at], known, &self.call.dictionary).is_lt() {
                *known = own;
            }
        }
        keys.extend(first.into_iter().map(|(tuple, row)| (tuple, row[width..].into())));
        charge.set((keys.len() + leaders.as_ref().map_or(0, Vec::len)) * (arity + 1) * VALUE_BYTES)?;
        rows.columns.truncate(width);
        Ok(rows)
    }

    /// Rows of a diff or a history with their keys after them, and the order in which to list them all.
    pub(super) fn with_keys(&self, rows: Arc<Rows>) -> (Arc<Rows>, Option<Order>) {
        let Some(order) = &self.text.goal.order else { return (rows, None) };
        let (width, mut order) = (self.text.goal.columns.len(), Order { limit: None, ..order.clone() });
        if order.added == 0 {
            return (rows, Some(order));
        }
        order
            .keys
            .iter_mut()
            .filter(|key| key.column >= width)
            .for_each(|key| key.column += rows.columns.len() - width);
        let mut keyed = Rows::new(rows.columns.len() + order.added, false);
        for row in 0..rows.len {
            let keys = &self.ordered.keys[&rows.tuple(row).take(width).collect::<SmallVec<_>>()];
            keyed.push(rows.tuple(row).chain(keys.iter().copied()), rows.span(row));
        }
        (keyed.into(), Some(order))
    }
}

fn tuples_of(rows: &Rows) -> HashSet<SmallVec<[Code; 4]>> {
    (0..rows.len).map(|row| rows.tuple(row).collect()).collect()
}
