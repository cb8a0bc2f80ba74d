//! Which accepted value each was computed from. A chain of those that keeps returning to one group is a cycle along
//! which values improve without end.

use foldhash::HashMap;
use whilom_core::{Code, Interval};

/// Going round a cycle of no length may break a tie once or twice, as when a value holds the node before it.
const MOST_RETURNS: usize = 3;

/// A member of the recursion, and the number of one of its keys.
pub(super) type Group = (u32, u32);

struct Accepted {
    group: Group,
    cause: Code,
    /// How many causes lie behind it.
    depth: u32,
}

/// The accepted values by their numbers. Number 0 stands for no cause.
pub(super) struct Causes {
    all: Vec<Accepted>,
    /// The one with the longest chain, and when it holds. All of its chain held then too.
    deepest: (Code, Interval),
    /// The depth at which to follow that chain again.
    due: u32,
}

impl Causes {
    pub fn new() -> Self {
        Self { all: vec![Accepted { group: (0, 0), cause: 0, depth: 0 }], deepest: (0, Interval::ALWAYS), due: 8 }
    }

    /// Returns the value's number.
    pub fn accept(&mut self, group: Group, cause: Code, span: Interval) -> Code {
        let (number, depth) = (self.all.len() as Code, self.all[cause as usize].depth + 1);
        if depth > self.all[self.deepest.0 as usize].depth {
            self.deepest = (number, span);
        }
        self.all.push(Accepted { group, cause, depth });
        number
    }

    /// The groups of such a cycle and some instants at which it is one, if the longest chain shows it. That chain is
    /// followed only when it has grown by half, so this costs a constant for each value.
    pub fn cycle(&mut self) -> Option<(Vec<Group>, Interval)> {
        let (deepest, span) = self.deepest;
        let depth = self.all[deepest as usize].depth;
        if depth < self.due {
            return None;
        }
        self.due = depth + depth / 2;
        let numbers = std::iter::successors(Some(deepest), |&number| Some(self.all[number as usize].cause));
        let (mut chain, mut visits) = (Vec::new(), HashMap::<Group, (usize, usize)>::default());
        for group in numbers.take_while(|&number| number > 0).map(|number| self.all[number as usize].group) {
            let (returns, last) = visits.entry(group).or_default();
            if *returns == MOST_RETURNS {
                return Some((chain.drain(*last..).rev().collect(), span));
            }
            (*returns, *last) = (*returns + 1, chain.len());
            chain.push(group);
        }
        None
    }

    pub fn bytes(&self) -> usize {
        self.all.capacity() * size_of::<Accepted>()
    }
}
