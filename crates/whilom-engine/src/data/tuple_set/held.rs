//! New instants that are kept from the next round, since their tuple is likely to grow further first.

use whilom_core::Interval;

use crate::data::NONE;
use crate::data::timed_set::Candidate;

/// Rows of a delta, each with the number of its tuple. A row keeps its position while it is held, so that its tuple can
/// find it and widen it.
#[derive(Default)]
pub(super) struct Held {
    /// A free position has the number [`NONE`].
    rows: Vec<(Candidate, u32)>,
    free: Vec<u32>,
}

impl Held {
    /// Returns the row's position.
    #[inline]
    pub fn add(&mut self, row: (Candidate, u32)) -> u32 {
        let Some(at) = self.free.pop() else {
            self.rows.push(row);
            return self.rows.len() as u32 - 1;
        };
        self.rows[at as usize] = row;
        at
    }

    /// The interval at a position, if it is that of this tuple.
    #[inline]
    pub fn get(&mut self, at: u32, number: u32) -> Option<&mut Interval> {
        self.rows.get_mut(at as usize).filter(|row| row.1 == number).map(|row| &mut row.0.span)
    }

    #[inline]
    pub fn remove(&mut self, at: u32) {
        self.rows[at as usize].1 = NONE;
        self.free.push(at);
    }

    /// Moves to `delta` each row that is not within `inner`.
    pub fn release(&mut self, inner: Option<Interval>, delta: &mut Vec<(Candidate, u32)>) {
        for at in (0..self.rows.len()).rev() {
            let row @ (new, number) = self.rows[at];
            if number != NONE && !inner.is_some_and(|inner| inner.covers(new.span)) {
                delta.push(row);
                self.remove(at as u32);
            }
        }
        // The few that are left lose their positions, which costs at most one more row for each.
        if 8 * self.free.len() > 7 * self.rows.len() {
            self.rows.retain(|row| row.1 != NONE);
            self.rows.shrink_to_fit();
            self.free = Vec::new();
        }
    }

    pub fn bytes(&self) -> usize {
        self.rows.capacity() * size_of::<(Candidate, u32)>() + self.free.capacity() * size_of::<u32>()
    }
}
