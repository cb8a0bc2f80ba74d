//! The open-addressing hash table behind the dictionary, the engine's keys and an import's texts.

/// What an [`OpenTable`] holds. One value stands for a free slot.
pub trait Slot: Copy {
    /// A free slot.
    const FREE: Self;

    /// Whether this one is free.
    fn is_free(&self) -> bool;
}

impl Slot for u64 {
    const FREE: Self = 0;

    #[inline(always)]
    fn is_free(&self) -> bool {
        *self == 0
    }
}

/// A hash table with linear probing, which its owner keeps at most half full. Only the high 32 bits of a hash count.
///
/// It is not a library's table because of [`OpenTable::home`]. A batch of lookups first reads the home slot of each
/// key, with no branch on what is there, so that their cache misses overlap. That makes a large table several times
/// faster.
///
/// ```
/// let (mut table, hash) = (whilom_core::OpenTable::<u64>::default(), |key: &u64| key << 40);
/// if table.is_full() {
///     table.grow(16, hash);
/// }
/// let at = table.probe(hash(&7), |slot| *slot == 7);
/// table.fill(at, 7);
/// assert_eq!(table[table.probe(hash(&7), |slot| *slot == 7)], 7);
/// ```
#[derive(Clone)]
pub struct OpenTable<S> {
    slots: Vec<S>,
    used: usize,
}

impl<S> Default for OpenTable<S> {
    fn default() -> Self {
        Self { slots: Vec::new(), used: 0 }
    }
}

impl<S: Slot> OpenTable<S> {
    /// A table with `count` free slots.
    pub fn with_slots(count: usize) -> Self {
        Self { slots: vec![S::FREE; count], used: 0 }
    }

    /// How many slots are in use.
    #[inline(always)]
    pub fn used(&self) -> usize {
        self.used
    }

    /// Whether it must [grow](OpenTable::grow) before it takes another key.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        2 * self.used >= self.slots.len()
    }

    /// The slot at which the search for `hash` starts.
    #[inline(always)]
    pub fn home(&self, hash: u64) -> &S {
        &self.slots[self.home_position(hash)]
    }

    /// The position of the first slot for `hash` that is wanted or free. The table must have slots.
    #[inline(always)]
    pub fn probe(&self, hash: u64, is_wanted: impl Fn(&S) -> bool) -> usize {
        let mut at = self.home_position(hash);
        while !self.slots[at].is_free() && !is_wanted(&self.slots[at]) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    /// Fills the free slot that [`OpenTable::probe`] found.
    #[inline(always)]
    pub fn fill(&mut self, at: usize, slot: S) {
        self.slots[at] = slot;
        self.used += 1;
    }

    /// Doubles the number of slots, and makes it at least `least`.
    #[cold]
    pub fn grow(&mut self, least: usize, hash: impl Fn(&S) -> u64) {
        let larger = Self::with_slots((2 * self.slots.len()).max(least));
        for slot in std::mem::replace(self, larger).slots.iter().filter(|slot| !slot.is_free()) {
            self.fill(self.probe(hash(slot), |_| false), *slot);
        }
    }

    #[inline(always)]
    fn home_position(&self, hash: u64) -> usize {
        ((u128::from(hash >> 32) * self.slots.len() as u128) >> 32) as usize
    }
}

/// All the slots, free or not.
impl<S> std::ops::Deref for OpenTable<S> {
    type Target = [S];

    #[inline(always)]
    fn deref(&self) -> &[S] {
        &self.slots
    }
}
