//! Scripts that alter relations and correct values, over so few names and values that they often meet.

use fastrand::Rng;

use crate::oracle::instants::Instants;
use crate::oracle::rewrite::{Column, Ledger, Write};
use crate::oracle::value::{Tuple, Value};

const NAMES: [&str; 5] = ["p", "q", "alter", "merge", "into"];
const COLUMNS: [&str; 5] = ["x", "y", "z", "add", "with"];
const SPANS: [(i64, i64); 6] = [(0, 4), (0, 4), (0, 4), (0, 4), (2, 6), (4, 8)];

pub(crate) struct Rewrites(pub Rng);

/// A start for a history that chance would seldom give: a first script, and a write that begins the second.
pub(crate) fn opening(seed: u64) -> (Vec<Write>, Option<Write>) {
    let [a, b, c] = ["a", "b", "c"].map(Value::text);
    let column = |name: &str, is_key| Column { name: name.into(), number: None, is_key };
    let declare = |is_keyed| Write::Declare("p".into(), vec![column("x", is_keyed), column("y", false)]);
    let fact = |x: &Value, y: &Value, span: usize| Write::Assert("p".into(), vec![x.clone(), y.clone()], SPANS[span]);
    let [first, second] = [1, 2].map(|id| Value::List(vec![Value::Statement(id)]));
    let drop = Write::DropColumn("p".into(), "y".into());
    let copies = vec![declare(false), fact(&a, &a, 0), fact(&a, &b, 0), fact(&b, &c, 0), drop];
    let merge = Some(Write::Merge(a.clone(), b.clone()));
    match seed % 7 {
        0 => (vec![declare(false), fact(&a, &c, 0), fact(&b, &c, 0), fact(&first, &c, 0), fact(&second, &c, 0)], merge),
        1 => (vec![declare(true), fact(&a, &c, 0), fact(&b, &c, 4)], merge),
        2 => (vec![declare(true), fact(&a, &c, 0), fact(&b, &Value::Null, 4)], merge),
        3 => (copies, merge),
        4 => (copies, Some(Write::Replace(3, "p".into(), vec![a]))),
        _ => (Vec::new(), None),
    }
}

impl Rewrites {
    fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        self.0.choice(Vec::from_iter(choices))
    }

    fn word(&mut self) -> Value {
        Value::text(["a", "b", "c"][self.0.usize(..3)])
    }

    fn value(&mut self, ledger: &Ledger) -> Value {
        match self.0.u8(..20) {
            0 | 1 => Value::Null,
            2 => Value::whole(1),
            3 => Value::List(vec![self.value(ledger)]),
            4..7 if ledger.last_id > 0 => Value::Statement(self.0.u64(1..=ledger.last_id)),
            _ => self.word(),
        }
    }

    fn tuple(&mut self, ledger: &Ledger, relation: &str) -> Tuple {
        let columns = &ledger.shapes[relation].columns;
        columns
            .iter()
            .map(|column| if column.number.is_some() { Value::whole(1) } else { self.value(ledger) })
            .collect()
    }

    /// A write that may be refused, but only for a fault that the ledger knows.
    pub fn write(&mut self, ledger: &Ledger) -> Write {
        loop {
            // A refusal undoes its whole script, so most are left out.
            if let Some(write) = self.try_write(ledger)
                && (self.0.u8(..5) == 0 || ledger.clone().apply(&write).is_ok())
            {
                return write;
            }
        }
    }

    fn try_write(&mut self, ledger: &Ledger) -> Option<Write> {
        let (name, column) = (self.pick(NAMES)?.to_owned(), self.pick(COLUMNS)?.to_owned());
        let Some(shape) = ledger.shapes.get(&name) else {
            let column = |name: &str, is_key| Column { name: name.into(), number: None, is_key };
            let columns = vec![column("x", self.0.u8(..3) == 0), column("y", false)];
            // Some names stay free, to be renamed to.
            return (ledger.shapes.len() < 3 && self.0.u8(..4) == 0).then_some(Write::Declare(name, columns));
        };
        Some(match self.0.u8(..40) {
            0..3 if shape.columns.len() < 6 => {
                let number = self.pick([None, None, Some(true), Some(false)])?;
                let value = self.pick([None, Some(Value::whole(1)), Some(Value::whole(1)), Some(Value::text("a"))])?;
                Write::AddColumn(name, Column { name: column, number, is_key: false }, value)
            }
            3..6 => Write::DropColumn(name, self.pick(&shape.columns)?.name.clone()),
            6 | 7 => Write::Rename(name, self.pick(NAMES)?.into()),
            8 if self.0.bool() => Write::Drop(name),
            9 => Write::Retract(*self.pick(ledger.live.keys())?),
            10..14 => {
                let (id, other) = (*self.pick(ledger.of(&name))?.0, self.pick(ledger.of(&name))?.1.tuple.clone());
                let tuple = if self.0.bool() { other } else { self.tuple(ledger, &name) };
                Write::Replace(id, name, tuple)
            }
            14..17 => Write::Merge(self.word(), self.word()),
            17 => Write::Merge(self.value(ledger), self.value(ledger)),
            _ => return self.assertion(ledger, name),
        })
    }

    /// Often a twin of a live statement, but for one word or one citation, so that a merge makes the two equal.
    fn assertion(&mut self, ledger: &Ledger, name: String) -> Option<Write> {
        let (mut tuple, mut span) = (self.tuple(ledger, &name), self.pick(SPANS)?);
        if let Some((&id, twin)) = self.pick(ledger.of(&name)).filter(|_| self.0.u8(..3) > 0) {
            let at = self.0.usize(..tuple.len());
            (tuple, span) = (twin.tuple.clone(), if self.0.bool() { twin.valid.intervals()[0] } else { span });
            tuple[at] = match tuple[at] {
                Value::Statement(cited) => {
                    Value::Statement(self.pick(ledger.of(&ledger.live.get(&cited)?.relation))?.0.to_owned())
                }
                _ if self.0.u8(..3) == 0 => Value::Statement(id),
                _ => self.word(),
            };
        }
        let (shape, near) = (&ledger.shapes[&name], Instants::between(span.0 - 1, span.1 + 1));
        let meets = ledger.of(&name).any(|(_, other)| {
            let is_near = if shape.is_keyed() {
                !other.valid.and(&near).is_empty()
            } else {
                other.valid.intervals()[0].0 == span.0
            };
            is_near && shape.share_key(&tuple, &other.tuple)
        });
        (shape.takes(&tuple) && !meets).then_some(Write::Assert(name, tuple, span))
    }
}
