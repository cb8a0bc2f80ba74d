//! The aggregates that go by place, and the `order by` and `limit` of a goal.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

use super::{Generator, Kind, Scope};
use crate::oracle::ranking::Order;
use crate::oracle::syntax::{Expr, Formula};

impl Generator {
    /// An aggregate, what it ranges over, and the kind of its result.
    pub(super) fn ranked(&mut self, scope: &Scope) -> (&'static str, (String, Kind)) {
        let function =
            self.pick(&["median", "median", "collect", "collect", "top[1]", "top[2]", "bottom[1]", "bottom[3]"]);
        let number = self.aggregated("sum", scope).0;
        let value = match (function, scope.last().cloned()) {
            ("median", Some(own @ (_, Kind::Time | Kind::Duration))) => own,
            ("median", _) => (number, Kind::Number),
            _ if self.nested_lists && self.chance(30) => {
                (format!("[{number}, {}]", self.term(Kind::Number, scope)), Kind::List)
            }
            _ => (number, Kind::List),
        };
        (function, value)
    }
}

/// An order for a goal, which is the same whenever the seed and the goal are. No key can fail.
pub fn order(seed: u64, goal: &Formula) -> Order {
    let mut hasher = DefaultHasher::new();
    (seed, goal.to_string()).hash(&mut hasher);
    let (mut random, variables) = (Rng::with_seed(hasher.finish()), Vec::from_iter(goal.visible()));
    let count = if variables.is_empty() { 0 } else { [0, 1, 1, 1, 2, 2][random.usize(..6)] };
    let key = |_| {
        let [a, b] = [(); 2].map(|()| Expr::Var(variables[random.usize(..variables.len())]));
        let key = match random.u8(..6) {
            0 => Expr::Apply("[]".into(), vec![a, b]),
            1 => Expr::Apply("coalesce".into(), vec![a, b]),
            _ => a,
        };
        (key, ["desc", "desc", "asc", ""][random.usize(..4)])
    };
    let keys = Vec::from_iter((0..count).map(key));
    let limit =
        (keys.is_empty() || random.u8(..4) > 0).then(|| ([0, 1, 1, 2, 2, 3, 3, 5][random.usize(..8)], random.bool()));
    Order { keys, limit }
}
