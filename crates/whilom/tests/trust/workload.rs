//! Commits that follow from their request ids, and a model that replays the log.

use std::collections::BTreeMap;

use fastrand::Rng;
use whilom::{AsOf, Database, Options, Result};

/// Each commit gives a slot to its writer, and replaces that writer's items.
pub fn set_up(db: &Database) {
    let script = "relation slot(key: number, writer: number, turn: number) key(key).
        relation item(writer: number, turn: number, position: number).
        program tally {
          held(W, Turn, N) :- item(W, Turn, 1), N = count : { item(W, Turn, _) }.
          materialize held.
          constraint one_turn: item(W, A, 1), item(W, B, 1) => A = B.
        }";
    db.execute(script).unwrap();
}

/// The slot and the number of items of one commit. One in eight is large.
fn plan(writer: u64, turn: u64) -> (u64, u64) {
    let mut rng = Rng::with_seed(writer << 32 | turn);
    (rng.u64(..6), if rng.u8(..8) == 0 { crate::setting("WHILOM_LARGE", 1000) } else { rng.u64(1..20) })
}

/// Returns the transaction. Each writer has a number of its own, which also keeps its turns apart.
pub fn commit(db: &Database, writer: u64, turn: u64) -> Result<u64> {
    let ((slot, items), seat) = (plan(writer, turn), writer % SEATS);
    let script = format!(
        "slot({slot}, {writer}, {turn}). retract item({seat}, _, _).
         assert item({seat}, {turn}, I) :- between(1, {items}, I)."
    );
    Ok(db.execute_with(&script, &Options::new().request_id(format!("{writer} {turn}")))?.tx().unwrap())
}

/// Writers share this many sets of items.
const SEATS: u64 = 4;

/// A transaction, and all that held in it. The latest state is read from the beliefs, and others from the statements.
pub fn observe(db: &Database, as_of: AsOf) -> (u64, String) {
    let snapshot = db.snapshot(as_of).unwrap();
    let rows = |goal| -> Vec<Vec<String>> {
        snapshot.query(goal).unwrap().rows().map(|row| row.values().iter().map(ToString::to_string).collect()).collect()
    };
    (snapshot.tx(), format!("{:?}", [rows("slot(K, W, T)"), rows("held(W, T, N)")]))
}

/// What the log says that each transaction did, and what should then have held.
pub struct Model {
    /// Each transaction's request id and state, from transaction 1 on.
    states: Vec<(String, String)>,
}

impl Model {
    pub fn of(db: &Database) -> Self {
        let (mut slots, mut held, mut states) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (entry, tx) in db.log(&Options::new()).unwrap().into_iter().zip(1..) {
            assert_eq!(entry.tx, tx);
            let request = entry.request_id.unwrap_or_default();
            if let Some((writer, turn)) = request.split_once(' ') {
                let (writer, turn): (u64, u64) = (writer.parse().unwrap(), turn.parse().unwrap());
                let (slot, items) = plan(writer, turn);
                slots.insert(slot, [slot, writer, turn].map(|number| number.to_string()));
                held.insert(writer % SEATS, [writer % SEATS, turn, items].map(|number| number.to_string()));
            }
            states.push((request, format!("{:?}", [Vec::from_iter(slots.values()), Vec::from_iter(held.values())])));
        }
        Self { states }
    }

    pub fn latest(&self) -> u64 {
        self.states.len() as u64
    }

    /// Holds one thing that a process said against the model: `wrote TX REQUEST` or `saw TX STATE`.
    pub fn check(&self, said: &str) {
        let [verb, tx, rest] = said.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{said}") };
        let (request, state) = &self.states[tx.parse::<usize>().unwrap() - 1];
        assert_eq!(if verb == "wrote" { request } else { state }, rest, "transaction {tx}");
    }

    pub fn check_state(&self, db: &Database, as_of: AsOf) {
        let (tx, state) = observe(db, as_of);
        self.check(&format!("saw {tx} {state}"));
    }
}
