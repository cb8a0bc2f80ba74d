//! One comparison: transactions, local rules and goals.

use whilom_engine::Tuning;

use crate::oracle::instants::Instants;
use crate::oracle::parse;
use crate::oracle::store::Permits;
use crate::oracle::syntax::{Formula, Item};
use crate::oracle::value::NOW;
use crate::oracle::world::Bounds;

/// The valid time that a goal shows, in milliseconds since the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// No option: `now` against a store, and the whole timeline in `run`.
    Default,
    /// `--ever`.
    Ever,
    /// `--at`.
    At(i64),
    /// `--from` and `--to`.
    During(i64, i64),
}

impl View {
    pub(crate) fn instant(self, in_store: bool) -> Option<i64> {
        match self {
            Self::At(instant) => Some(instant),
            Self::Default if in_store => Some(NOW),
            _ => None,
        }
    }

    pub(crate) fn shown(self, in_store: bool) -> Instants {
        match self {
            Self::During(from, to) => Instants::between(from, to),
            _ => self.instant(in_store).map_or(Instants::ALWAYS, Instants::only),
        }
    }
}

/// Scripts to commit in order, and goals to ask after each. In their text, an instant is written `time(N)`.
#[derive(Clone)]
pub struct Case {
    pub(crate) scripts: Vec<(Vec<Item>, Permits)>,
    pub(crate) local: Vec<Item>,
    pub(crate) goals: Vec<(Formula, View)>,
    pub(crate) bounds: Bounds,
    pub(crate) follows_changes: bool,
    /// If each goal is also asked with an order, the seed of those.
    pub(crate) orders: Option<u64>,
    pub(crate) tuning: Option<&'static Tuning>,
}

impl Default for Case {
    fn default() -> Self {
        let (scripts, local, goals) = Default::default();
        Self { scripts, local, goals, bounds: Self::SMALL, follows_changes: false, orders: None, tuning: None }
    }
}

impl Case {
    pub(crate) const SMALL: Bounds = Bounds { rows: 200, solutions: 600, horizon: 45 };

    /// An empty case on which the oracle will follow a recursion much further.
    pub fn large() -> Self {
        Self { bounds: Bounds { rows: 500_000, solutions: usize::MAX, horizon: 20_000 }, ..Self::default() }
    }

    /// The same case with a reopening before every commit, and with its beliefs, diffs and histories checked too.
    #[must_use]
    pub fn following_changes(self) -> Self {
        Self { follows_changes: true, ..self }
    }

    /// The same case, where each goal is also asked with a random `order by` and `limit`.
    #[must_use]
    pub fn ordered(self, seed: u64) -> Self {
        Self { orders: Some(seed), ..self }
    }

    /// The same case with other thresholds for the engine.
    #[must_use]
    pub fn tuned(self, tuning: Tuning) -> Self {
        Self { tuning: Some(Box::leak(Box::new(tuning))), ..self }
    }

    /// Adds a transaction.
    pub fn write(&mut self, script: &str) -> &mut Self {
        self.write_with(script, Permits::default())
    }

    pub(crate) fn write_with(&mut self, script: &str, permits: Permits) -> &mut Self {
        self.scripts.push((parse::script(script), permits));
        self
    }

    /// Adds rules that serve the goals only.
    pub fn suppose(&mut self, rules: &str) -> &mut Self {
        self.local.extend(parse::script(rules));
        self
    }

    /// Adds a goal.
    pub fn ask(&mut self, goal: &str, view: View) -> &mut Self {
        self.goals.push((parse::goal(goal), view));
        self
    }
}
