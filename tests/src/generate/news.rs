//! Writes that repeat a row, or bring later news of a live statement.

use super::{Generator, Kind, Relation};
use crate::oracle::parse::spelling;
use crate::oracle::store::{State, Statement};
use crate::oracle::value::{INF, NEG_INF, Value};

fn fact(statement: &Statement) -> String {
    format!("{}({})", statement.relation, Vec::from_iter(statement.tuple.iter().map(spelling)).join(", "))
}

impl Generator {
    /// A relation that rows can be loaded into. The counted graph and the keyed one come up most.
    fn loadable(&mut self) -> Relation {
        let fits = |relation: &&Relation| {
            relation.stored && !relation.columns.is_empty() && !relation.columns.contains(&Kind::Statement)
        };
        let weighted =
            |relation: &Relation| vec![relation.clone(); if relation.key > 0 || relation.name == "e0" { 5 } else { 1 }];
        self.pick(&Vec::from_iter(self.relations.iter().filter(fits).flat_map(weighted)))
    }

    /// The tuple of a live statement and the start of one of its intervals, with that end, another or none.
    fn restated(&mut self, relation: &Relation, state: &State) -> Option<String> {
        let mut live = Vec::from_iter(state.live().filter(|statement| statement.relation == relation.name));
        let is_endless = |statement: &&Statement| statement.valid.intervals().iter().any(|span| span.1 == INF);
        if live.iter().any(is_endless) && self.chance(50) {
            live.retain(is_endless);
        }
        let statement = self.random.choice(live)?;
        let (from, to) = self.random.choice(statement.valid.intervals())?;
        let later = if from == NEG_INF { self.instant() } else { from + self.random.i64(1..9) };
        let to = match self.random.u8(..10) {
            0..2 => None,
            2..6 if relation.key > 0 && to != INF => None,
            2..4 => Some(to).filter(|to| *to != INF),
            6 => Some(INF),
            _ => Some(later),
        };
        let to = to.map_or(String::new(), |to| format!(" to {}", spelling(&Value::Time(to))));
        Some(format!("{} from {}{to}", fact(statement), spelling(&Value::Time(from))))
    }

    /// A fact about a live statement, which a rule may derive, or the retraction of a copy.
    pub(super) fn news(&mut self, state: &State) -> Option<String> {
        let copies = Vec::from_iter(state.live().filter(|statement| statement.copy == 1));
        if let Some(copy) = self.random.choice(copies).filter(|_| self.chance(30)) {
            let first = state.live().find(|other| {
                (&other.relation, &other.tuple, &other.valid) == (&copy.relation, &copy.tuple, &copy.valid)
            })?;
            return Some(format!(
                "retract #{}{}.",
                first.id,
                if self.chance(50) { self.validity() } else { String::new() }
            ));
        }
        let relation = self.loadable();
        let fact = self.restated(&relation, state)?;
        Some(if self.chance(25) { format!("assert {fact} :- 1 = 1.") } else { format!("{fact}.") })
    }

    /// The rows of one load, as facts: some new, some about live statements, and many repeated.
    pub(super) fn rows(&mut self, state: &State) -> String {
        let (relation, mut rows) = (self.loadable(), Vec::new());
        for _ in 0..self.random.usize(1..if relation.key > 0 { 3 } else { 6 }) {
            let row = self.restated(&relation, state).filter(|_| self.chance(65)).unwrap_or_else(|| {
                let validity = Some(self.validity()).filter(|validity| !validity.contains(" at "));
                self.tuple(&relation) + &validity.unwrap_or_default()
            });
            rows.extend(vec![format!("{row}."); self.pick(&[1, 2, 2, 3])]);
        }
        self.random.shuffle(&mut rows);
        rows.join("\n")
    }

    /// A goal that counts the copies in the first graph.
    pub(super) fn goal_over_copies(&mut self) -> &'static str {
        self.pick(&[
            "N = count : { e0(_, _) }",
            "e0(A, _), N = count : { e0(A, B), e0(B, _) }",
            "N = count : { ever e0(_, _) from _ }",
            "N = count : { past[0ms, 2ms] e0(_, _), not e2(9) }",
            "N = count : { e0(A, B) at time(5), (e1(A, _) ; e0(B, _)) }",
        ])
    }
}
