//! Many writes to one key, whose cost is counted in the entries and intervals that they handle.

use std::time::Duration;

use whilom_core::{Cancel, Guard, Quota, Time, Value};
use whilom_store::{Store, Term, When, Writer};

const SECOND: i64 = 1000;

fn from(step: i64) -> When {
    When { from: Some(Time(step * SECOND)), to: None }
}

fn during(step: i64) -> When {
    When { to: Some(Time(step * SECOND + SECOND / 2)), ..from(step) }
}

fn state(value: i64) -> [Value; 2] {
    ["a".into(), value.into()]
}

fn retract(writer: &mut Writer, when: When) {
    writer.retract("st", &[Term::Value("a".into()), Term::Any], when).unwrap();
}

/// One way to write a key again and again.
struct Writes {
    key: Option<&'static [usize]>,
    /// Fills the store for so many steps.
    prepare: fn(&mut Writer, i64),
    step: fn(&mut Writer, i64),
}

impl Writes {
    /// How much the steps handle on average, with so many in each commit.
    fn cost(&self, steps: &[i64], a_commit: usize) -> u64 {
        let (store, cancel, unwatched) = (Store::memory(), Cancel::default(), Guard::default());
        let mut writer = store.writer(&|| Time(0), Duration::ZERO, &unwatched).unwrap();
        writer.declare("st", &[Default::default(), Default::default()], self.key).unwrap();
        (self.prepare)(&mut writer, steps.len() as i64);
        writer.commit(b"").unwrap();
        let guard = Guard { cancel: Some(cancel.clone()), memory: Quota::Given(8 << 20), ..Guard::default() };
        for steps in steps.chunks(a_commit) {
            let mut writer = store.writer(&|| Time(0), Duration::ZERO, &guard).unwrap();
            steps.iter().for_each(|&step| (self.step)(&mut writer, step));
            writer.commit(b"").unwrap();
        }
        store.check(&unwatched).unwrap();
        cancel.rows_handled() / steps.len() as u64
    }

    /// Reading the key's past would handle 750 on average.
    fn assert_cheap(&self, a_commit: usize) {
        let mut steps = Vec::from_iter(0..1500);
        let orders: [fn(&mut [i64]); 3] =
            [|_| {}, |steps| steps.reverse(), |steps| fastrand::Rng::with_seed(1).shuffle(steps)];
        for reorder in orders {
            reorder(&mut steps);
            let cost = self.cost(&steps, a_commit);
            assert!(cost < 100, "{cost} from {:?}", &steps[..3]);
        }
    }
}

#[test]
fn a_retraction_does_not_read_every_value_that_its_key_had() {
    let step = |writer: &mut Writer, step| {
        retract(writer, during(step));
        writer.assert("st", &state(step), during(step)).unwrap();
    };
    let writes = Writes { key: None, prepare: |_, _| {}, step };
    writes.assert_cheap(usize::MAX);
    writes.assert_cheap(10);
}

#[test]
fn a_script_does_not_write_a_statement_again_for_each_gap_that_it_makes() {
    let prepare = |writer: &mut Writer, _| _ = writer.assert("st", &state(-1), from(-1)).unwrap();
    let step = |writer: &mut Writer, step| _ = writer.assert("st", &state(step), during(step)).unwrap();
    Writes { key: Some(&[0]), prepare, step }.assert_cheap(usize::MAX);
    Writes { key: None, prepare, step: |writer, step| retract(writer, during(step)) }.assert_cheap(usize::MAX);
}
