//! One random write, to a writer and to the model.

use std::collections::{BTreeMap, BTreeSet};

use whilom_core::{Dictionary, ErrorCode, Interval, Time, Validity, Value};

use super::model::{Model, Row};
use super::news::Origin;
use super::{Dice, encode, sorted};
use crate::{Column, Load, Statement, Term, When, Writer};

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
    /// Often a live statement's tuple and start, since chance alone seldom gives news of one.
    fn fact(&mut self) -> (Vec<Value>, When) {
        let (values, when, rows) = (self.dice.tuple(self.arity), self.dice.when(), self.model.rows(self.name));
        match self.dice.rng.choice(rows).filter(|_| self.dice.rng.u8(..3) == 0) {
            Some((values, span)) => (values, When { from: Some(span.from), to: when.to.filter(|to| *to > span.from) }),
            None => (values, when),
        }
    }

    fn assert(&mut self) {
        let ((values, when), name) = (self.fact(), self.name);
        let asserted = self.writer.assert(name, &values, when).map_err(|error| error.code);
        let mut span = when.interval();
        if let When { from: Some(from), to: None } = when {
            span.to = self.model.next_start(name, &self.model.rows(name), &values, from);
        }
        let origin = Origin::Script { is_unnamed: when == When::UNNAMED };
        let effect = self.model.assert(name, vec![(values.clone(), span, when.to.is_none())], origin);
        self.dice.note("ambiguous assert", asserted.is_err());
        assert_eq!(asserted.as_ref().err(), effect.as_ref().err());
        let (Ok(asserted), Ok(mut effect)) = (asserted, effect) else { return };
        self.dice.note("ended", asserted.ended.is_some());
        self.dice.note("replaced", !asserted.replaced.is_empty());
        self.dice.note("retried", !asserted.is_new && asserted.amended.is_empty());
        self.dice.note("closed", !effect.closed.is_empty());
        self.dice.note("extended", !effect.gained.is_empty());
        assert_eq!(BTreeSet::from_iter(asserted.replaced.iter().map(|old| old.id)), effect.replaced);
        effect.closed.extend(effect.gained.keys());
        let amended = effect.closed.iter().map(|id| (*id, self.model.live[id].valid.clone()));
        assert_eq!(
            Vec::from_iter(asserted.amended.into_iter().map(|own| (own.id, own.valid))),
            Vec::from_iter(amended)
        );
        assert_eq!(asserted.is_new.then_some(asserted.id), effect.new.pop().map(|new| self.model.add(name, new)));
        let says = |s: &&Statement| match self.model.keys[name] {
            Some(_) => {
                s.values == values && s.valid.intervals().iter().any(|own| own.from <= span.from && span.from < own.to)
            }
            None => s.values == values && s.valid == span.into(),
        };
        assert_eq!(Some(asserted.id), self.model.of(name).find(says).map(|s| s.id));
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
        let copied = self.model.live.values().filter(|s| s.copy > 0).map(|s| s.id - 1);
        let id = self.dice.rng.choice(Vec::from_iter(copied)).filter(|_| self.dice.rng.bool()).unwrap_or(id);
        if let Some(old) =
            self.model.live.get(&id).filter(|s| !s.valid.overlapping(when.interval()).is_empty()).cloned()
        {
            self.model.make_last_copy(id);
            self.dice.note("copies trade numbers", self.model.live[&id].copy != old.copy);
        }
        let expected = self.model.subtract(when.interval().into(), |_, statement| statement.id == id);
        let expected =
            if id > self.model.last_id { Err(ErrorCode::Input) } else { expected.map(|ids| !ids.is_empty()) };
        assert_eq!(self.writer.retract_id(id, when).map_err(|error| error.code), expected);
    }

    fn declare(&mut self) {
        let key = (self.dice.rng.u8(..8) > 2).then(|| self.dice.columns(self.arity));
        let declared = self.writer.declare(self.name, &vec![Column::default(); self.arity], key.as_deref());
        let old = self.model.keys.insert(self.name, key.clone()).unwrap();
        if self.model.breaks_key(self.name) {
            assert_eq!(declared.as_ref().unwrap_err().code, ErrorCode::Conflict);
            self.model.keys.insert(self.name, old);
        } else {
            assert_eq!(declared, Ok(old != key));
        }
        self.dice.note("refused key", declared.is_err());
    }

    fn assert_rows(&mut self) {
        let (mut rows, mut dictionary, name) = (Vec::<Row>::new(), Dictionary::default(), self.name);
        for _ in 0..self.dice.rng.usize(..=6) {
            let ((values, when), times) = (self.fact(), self.dice.rng.usize(..6).saturating_sub(2).max(1));
            rows.extend(vec![(values, when.interval()); times]);
        }
        // A row that differs from another in one column often has its key.
        if let Some((mut values, span)) = rows.first().cloned().filter(|_| self.dice.rng.u8(..4) == 0) {
            values.iter_mut().next_back().into_iter().for_each(|last| *last = self.dice.value());
            rows.push((values, span));
        }
        self.dice.rng.shuffle(&mut rows);
        let endless: Vec<_> = (0..rows.len()).filter(|_| self.dice.rng.u8(..5) == 0).collect();
        let (load, origin) = match (self.dice.rng.u8(..3), self.dice.rng.u8(..4) == 0) {
            (0, _) => (Load::Exact, Origin::Rule),
            (_, distinct) => (Load::Import { endless: &endless, files: &[], distinct }, Origin::File { distinct }),
        };
        let loaded = self.writer.assert_rows(name, &encode(&rows, self.arity, &mut dictionary), &dictionary, load);
        let (all, mut facts) = ([rows.clone(), self.model.rows(name)].concat(), Vec::new());
        let repeats = if load == Load::Exact { 0 } else { rows.len() - BTreeSet::from_iter(&rows).len() };
        for (row, (values, span)) in rows.iter_mut().enumerate() {
            let is_open = load != Load::Exact && span.to == Time::INF && !endless.contains(&row);
            if is_open {
                span.to = self.model.next_start(name, &all, values, span.from);
            }
            facts.push((values.clone(), *span, is_open));
        }
        let code = loaded.as_ref().err().map(|failure| failure.error.code);
        self.dice.note("rows conflict", code == Some(ErrorCode::Conflict));
        self.dice.note("ambiguous rows", code == Some(ErrorCode::Ambiguous));
        if self.model.any_clash(name, &rows) {
            // Another key's rows may be refused first.
            let at_fault = loaded.unwrap_err().rows;
            return assert!(
                code == Some(ErrorCode::Ambiguous) || self.model.clash(name, &rows[at_fault[0]], &rows[at_fault[1]])
            );
        }
        let effect = self.model.assert(name, facts, origin);
        assert_eq!(code.as_ref(), effect.as_ref().err());
        let (Ok(loaded), Ok(effect)) = (loaded, effect) else { return };
        assert_eq!(
            [loaded.replaced, loaded.closed, loaded.extended, loaded.repeats],
            [(&effect.replaced | &effect.closed).len(), effect.closed.len(), effect.gained.len(), repeats]
        );
        self.dice.note("closed by a row", loaded.closed > 0);
        self.dice.note("extended by a row", loaded.extended > 0);
        self.dice.note("copy", effect.new.iter().any(|new| new.2 > 0));
        // The order of the new ids is the store's to choose.
        let view = self.writer.view().unwrap();
        let made = (1..=loaded.asserted as u64).map(|at| view.statement(self.model.last_id + at).unwrap().unwrap());
        let made: Vec<_> = made.map(|statement| (statement.values, statement.valid, statement.copy)).collect();
        assert_eq!(sorted(made.clone()), sorted(effect.new));
        made.into_iter().for_each(|new| _ = self.model.add(name, new));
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
