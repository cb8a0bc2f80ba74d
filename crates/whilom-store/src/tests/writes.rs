//! One random write, to a writer and to the model.

use std::collections::{BTreeMap, BTreeSet};

use whilom_core::{Dictionary, ErrorCode, Interval, Time, Validity, Value};

use super::model::{Model, Row};
use super::{Dice, encode, sorted};
use crate::{Column, Load, Term, When, Writer};

pub fn write(writer: &mut Writer, model: &mut Model, dice: &mut Dice) {
    let (name, arity) = dice.relation();
    let mut case = Case { writer, model, dice, name, arity };
    match case.dice.rng.u8(..24) {
        0..11 => case.assert(),
        11..14 => case.retract(),
        14 => case.retract_id(),
        15..18 => case.declare(),
        18..21 => case.assert_rows(),
        21 => case.retract_rows(),
        _ => case.revise_beliefs(),
    }
}

struct Case<'a, 'g> {
    writer: &'a mut Writer<'g>,
    model: &'a mut Model,
    dice: &'a mut Dice,
    name: &'static str,
    arity: usize,
}

fn by_tuple(rows: &[Row]) -> BTreeMap<Vec<Value>, Validity> {
    let mut tuples = BTreeMap::<_, Validity>::new();
    rows.iter().for_each(|(values, span)| _ = tuples.entry(values.clone()).or_default().insert(*span));
    tuples
}

impl Case<'_, '_> {
    fn assert(&mut self) {
        let (values, when) = (self.dice.tuple(self.arity), self.dice.when());
        let asserted = self.writer.assert(self.name, &values, when).map_err(|error| error.code);
        self.dice.note("ambiguous assert", asserted.is_err());
        if let Ok(asserted) = &asserted {
            self.dice.note("ended", asserted.ended.is_some());
            self.dice.note("replaced", !asserted.replaced.is_empty());
            self.dice.note("retried", !asserted.is_new);
        }
        let asserted = asserted.map(|done| (done.id, done.replaced.iter().map(|replaced| replaced.id).collect()));
        assert_eq!(asserted, self.model.assert(self.name, &values, when));
    }

    fn retract(&mut self) {
        let term =
            |dice: &mut Dice| [Term::Any, Term::Variable(0), Term::Value(dice.value())][dice.rng.usize(..3)].clone();
        let (pattern, when): (Vec<_>, _) = ((0..self.arity).map(|_| term(self.dice)).collect(), self.dice.when());
        let count = self.writer.retract(self.name, &pattern, when).map_err(|error| error.code);
        self.dice.note("ambiguous retract", count.is_err());
        assert_eq!(count, self.model.retract(self.name, &pattern, when).map(|ids| ids.len()));
    }

    fn retract_id(&mut self) {
        let (id, when) = (self.dice.rng.u64(1..=self.model.last_id + 1), self.dice.when());
        let expected = self.model.subtract(when.interval().into(), |_, statement| statement.id == id);
        let expected =
            if id > self.model.last_id { Err(ErrorCode::Input) } else { expected.map(|ids| !ids.is_empty()) };
        assert_eq!(self.writer.retract_id(id, when).map_err(|error| error.code), expected);
    }

    fn declare(&mut self) {
        let key = (self.dice.rng.u8(..8) > 0).then(|| self.dice.columns(self.arity));
        let declared = self.writer.declare(self.name, &vec![Column::default(); self.arity], key.as_deref());
        let old = self.model.keys.insert(self.name, key.clone()).unwrap();
        if self.model.any_clash(self.name, &self.model.rows(self.name)) {
            assert_eq!(declared.as_ref().unwrap_err().code, ErrorCode::Conflict);
            self.model.keys.insert(self.name, old);
        } else {
            assert_eq!(declared, Ok(old != key));
        }
        self.dice.note("refused key", declared.is_err());
    }

    fn assert_rows(&mut self) {
        let (mut rows, mut dictionary, name) = (self.dice.rows(self.arity, 6), Dictionary::default(), self.name);
        let endless: Vec<_> = (0..rows.len()).filter(|_| self.dice.rng.u8(..5) == 0).collect();
        let load = if self.dice.rng.bool() { Load::Exact } else { Load::Import { endless: &endless } };
        let loaded = self.writer.assert_rows(name, &encode(&rows, self.arity, &mut dictionary), &dictionary, load);
        let all = [rows.clone(), self.model.rows(name)].concat();
        for (row, (values, span)) in rows.iter_mut().enumerate() {
            if load != Load::Exact && span.to == Time::INF && !endless.contains(&row) {
                span.to = self.model.next_start(name, &all, values, span.from);
            }
        }
        self.dice.note("rows conflict", loaded.is_err());
        assert_eq!(loaded.is_err(), self.model.any_clash(name, &rows));
        let loaded = match loaded {
            Ok(loaded) => loaded,
            Err(failure) => return assert!(self.model.clash(name, &rows[failure.rows[0]], &rows[failure.rows[1]])),
        };
        let displace = |(values, span): &Row| self.model.displace(name, values, When::from(*span)).unwrap();
        assert_eq!(loaded.replaced, rows.iter().flat_map(displace).collect::<BTreeSet<_>>().len());
        let mut new: BTreeSet<_> = match load {
            Load::Exact => by_tuple(&rows).into_iter().collect(),
            _ => rows.into_iter().map(|(values, span)| (values, span.into())).collect(),
        };
        new.retain(|(values, valid)| self.model.duplicate(name, values, valid).is_none());
        // The order of the new ids is the store's to choose.
        let view = self.writer.view().unwrap();
        let made = (1..=loaded.asserted as u64).map(|at| view.statement(self.model.last_id + at).unwrap().unwrap());
        let made: Vec<_> = made.map(|statement| (statement.values, statement.valid)).collect();
        assert_eq!(sorted(made.clone()), sorted(new));
        made.into_iter().for_each(|(values, valid)| _ = self.model.add(name, &values, valid));
    }

    fn retract_rows(&mut self) {
        let (rows, mut dictionary) = (self.dice.rows(self.arity, 8), Dictionary::default());
        let count = self.writer.retract_rows(self.name, &encode(&rows, self.arity, &mut dictionary), &dictionary);
        let retract = |(values, span): Row| {
            let pattern: Vec<_> = values.into_iter().map(Term::Value).collect();
            self.model.retract(self.name, &pattern, span.into()).unwrap()
        };
        assert_eq!(count.unwrap(), rows.into_iter().flat_map(retract).collect::<BTreeSet<_>>().len());
    }

    fn revise_beliefs(&mut self) {
        let (name, mut dictionary) = (self.name, Dictionary::default());
        let old = self.model.beliefs.remove(name).unwrap_or_default();
        let (mut gained, mut lost) = (self.dice.rows(self.arity, 12), self.dice.rows(self.arity, 4));
        lost.extend(old.keys().take(2).map(|values| (values.clone(), self.dice.when().interval())));
        let [gained_rows, lost_rows] = [&gained, &lost].map(|rows| encode(rows, self.arity, &mut dictionary));
        let kind = self.dice.rng.u8(..8);
        let revised = match kind {
            0 => self.writer.drop_beliefs(name).inspect(|_| gained.clear()),
            1 => self.writer.replace_beliefs(name, &gained_rows, &dictionary),
            _ => self.writer.revise_beliefs(name, &gained_rows, &lost_rows, &dictionary),
        };
        let lost = by_tuple(&lost);
        for (values, valid) in old.iter().filter(|_| kind > 1) {
            let kept = valid.subtract(lost.get(values).unwrap_or(&Validity::default()));
            gained.extend(kept.intervals().iter().map(|span: &Interval| (values.clone(), *span)));
        }
        let new = by_tuple(&gained);
        let beyond = |a: &BTreeMap<_, Validity>, b: &BTreeMap<_, _>| {
            a.iter()
                .filter(|(values, valid)| b.get(*values).is_none_or(|other| !valid.subtract(other).is_empty()))
                .count()
        };
        assert_eq!(revised.map(|revised| (revised.gained, revised.lost)), Ok((beyond(&new, &old), beyond(&old, &new))));
        self.model.beliefs.extend((kind > 0).then_some((name, new)));
    }
}
