//! Asserting and retracting one fact or pattern, and storing programs.

use whilom_core::{Error, ErrorCode, Interval, Result, Time, Validity, Value};
use whilom_tree::Op;
use whilom_tree::bytes::{Bytes, damaged};

use super::Writer;
use super::declare::check_writable;
use super::keyed::{Claim, Given, Outcome};
use super::survey::{Revisions, Survey};
use super::unkeyed::Said;
use crate::keys::describe_interval;
use crate::layout::{Version, cell, intervals};
use crate::pattern::Pattern;
use crate::relation::PROGRAMS;
use crate::table::HotKeys;
use crate::view::System;
use crate::{Amended, Asserted, Replaced, Term, When, pattern};

/// Fails if no instant lies in `span`.
pub(super) fn check_span(span: Interval) -> Result<Interval> {
    if !span.is_empty() {
        return Ok(span);
    }
    let (from, to, fault) =
        (span.from.short(), span.to.short(), if span.from == span.to { "empty" } else { "reversed" });
    let message = format!(
        "the interval from {from} to {to} is {fault}; its end must come after its start, and `at` names one instant"
    );
    Err(Error::new(ErrorCode::Input, message))
}

impl Writer<'_> {
    /// Asserts a fact.
    pub fn assert(&mut self, relation: &str, values: &[Value], when: When) -> Result<Asserted> {
        self.attempt_while_thinning(|writer| {
            let span = check_span(when.interval())?;
            let place = writer.place_to_assert(relation, values.len())?;
            let relation = &writer.relations[place].schema.relation;
            values.iter().enumerate().try_for_each(|(column, value)| relation.check_stored(column, value))?;
            let tuple = cell::of_values(values);
            if !writer.thinned.is_empty() && writer.may_read_thinned(place, &tuple, span) {
                writer.settle();
            }
            let (span, outcome, revisions) = writer.survey(place, &tuple, span, when)?;
            let (replaced, amended) = writer.revise_for_fact(place, &revisions)?;
            let (id, is_new) = match outcome {
                Outcome::Joins(id) => writer.step().map(|()| (id, false))?,
                Outcome::New(valid) => {
                    writer.keep_texts(values, &tuple)?;
                    writer.note_types(place, values.iter().map(Value::kind).enumerate());
                    (writer.add(place, tuple, valid)?, true)
                }
            };
            Ok(Asserted { id, is_new, ended: (span.to != when.interval().to).then_some(span.to), replaced, amended })
        })
    }

    /// The interval that an assert will have, the statement that takes it, and what that does to the live ones.
    fn survey(
        &self,
        place: usize,
        tuple: &[u8],
        mut span: Interval,
        when: When,
    ) -> Result<(Interval, Outcome, Revisions)> {
        let (mut survey, is_open) = (Survey::new(self, place), when.to.is_none());
        let outcome = if let Some(columns) = &self.relations[place].schema.relation.key {
            let mut key = Bytes::new();
            cell::put_columns(&mut key, tuple, columns);
            if let When { from: Some(from), to: None } = when {
                span.to = survey.finder.next_start(&key, from)?.unwrap_or(Time::INF);
            }
            let is_unnamed = when == When::UNNAMED;
            survey.keyed(&Claim { key: &key, tuple, given: &[Given { span, is_open }], is_unnamed })?
        } else {
            let alike = survey.unkeyed(tuple, &[Said { valid: span.into(), copies: 1, is_open }], false)?;
            let saying = alike.saying(&span.into()).iter().map(|held| held.id);
            saying.min().map_or(Outcome::New(span.into()), Outcome::Joins)
        };
        Ok((span, outcome, survey.revisions))
    }

    /// Whether the survey for an assert may come to a live entry of a statement that is being thinned.
    fn may_read_thinned(&self, place: usize, tuple: &[u8], span: Interval) -> bool {
        let relation = &self.relations[place].schema.relation;
        match &relation.key {
            Some(key) if key.len() < relation.arity() => span == Interval::ALWAYS,
            _ => self.thinned.has_tuple(tuple),
        }
    }

    /// Applies the revisions for one fact, and describes them. It takes from the statements with other values, and closes
    /// or extends those with its own.
    fn revise_for_fact(&mut self, place: usize, revisions: &Revisions) -> Result<(Vec<Replaced>, Vec<Amended>)> {
        let (mut replaced, mut amended) = (Vec::new(), Vec::new());
        for (&id, revision) in revisions {
            let (is_closed, is_extended, lost) = (revision.is_closed, !revision.gained.is_empty(), &revision.lost);
            if is_closed || is_extended {
                if self.thinned.tuple_of(id).is_some() {
                    self.settle();
                }
                let old = self.live(id)?;
                let (tuple, valid) = (old.tuple.clone(), revision.applied_to(&old.valid));
                amended.push(Amended { id, valid: valid.clone(), is_closed, is_extended });
                self.supersede(place, old, tuple, valid)?;
            } else if let Some(tuple) = self.thinned.tuple_of(id) {
                replaced.push(Replaced { id, values: self.lookup().values(tuple)?, lost: lost.clone() });
                self.thin(place, id, lost)?;
            } else {
                let old = self.live(id)?;
                replaced.push(Replaced { id, values: self.lookup().values(&old.tuple)?, lost: lost.clone() });
                self.start_thinning(place, old, lost)?;
            }
        }
        Ok((replaced, amended))
    }

    /// A write that names no time may take validity only from a statement that holds always.
    pub(super) fn check_not_dated(&self, place: usize, version: &Version, when: When) -> Result<()> {
        if when != When::UNNAMED || version.valid.is_always() {
            return Ok(());
        }
        let statement = self.cite(&self.relations[place].schema.relation, version)?;
        let dates = describe_interval(intervals::hull(&version.valid.intervals()[..1]));
        let message = format!(
            "this write names no time, but would take validity from a dated statement, {statement} {dates}; \
             add `from now` if it changed, or `from -inf to inf` if it was never true"
        );
        Err(Error::new(ErrorCode::Ambiguous, message))
    }

    /// Subtracts an interval from the statements that match a pattern, and returns how many lost validity.
    pub fn retract(&mut self, relation: &str, pattern: &[Term], when: When) -> Result<usize> {
        self.attempt_while_thinning(|writer| {
            let span = check_span(when.interval())?;
            let place = writer.place_to_retract(relation, pattern.len())?;
            let schema = &writer.relations[place].schema;
            for (column, term) in pattern.iter().enumerate() {
                if let Term::Value(value) = term {
                    schema.relation.check(column, value)?;
                }
            }
            let (ids, lost) = (writer.ids_to_retract(place, &Pattern::new(pattern), span)?, span.into());
            let (thinned, others): (Vec<_>, Vec<_>) =
                ids.iter().partition(|&&id| writer.thinned.tuple_of(id).is_some());
            let others = pattern::versions(writer.lookup(), &others, writer.head.tx, writer.guard)?;
            others.iter().try_for_each(|version| writer.check_not_dated(place, version, when))?;
            thinned.into_iter().try_for_each(|id| writer.thin(place, id, &lost))?;
            others.into_iter().try_for_each(|version| writer.start_thinning(place, version, &lost))?;
            writer.step().map(|()| ids.len())
        })
    }

    /// Subtracts an interval from one statement, and returns whether it lost validity.
    pub fn retract_id(&mut self, id: u64, when: When) -> Result<bool> {
        self.attempt(|writer| {
            let span = check_span(when.interval())?;
            if !(1..=writer.head.last_statement).contains(&id) {
                let message = format!("there has never been a statement #{id}; a goal with `as S` gives the ids");
                return Err(Error::new(ErrorCode::Input, message));
            }
            let Some(version) = writer.lookup().versions(0).get(id, writer.head.tx)? else { return Ok(false) };
            let name = writer.lookup().table_name(version.table)?;
            check_writable(&name)?;
            let place = writer.place(&name)?.ok_or_else(|| damaged("a statement has no relation"))?;
            let is_touched = !version.valid.overlapping(span).is_empty();
            if is_touched {
                let version = writer.make_last_copy(place, version)?;
                writer.subtract(place, version, &span.into())?;
            }
            Ok(is_touched)
        })
    }

    /// Stores a program or a new version of it. Returns whether anything changed.
    pub fn put_program(&mut self, name: &str, text: &str) -> Result<bool> {
        self.attempt(|writer| {
            let tuple = writer.keep(&[name.into(), text.into()])?;
            match writer.program(name)? {
                Some((_, old)) if old.tuple == tuple => return Ok(false),
                Some((place, old)) => writer.supersede(place, old, tuple, Validity::always())?,
                None => {
                    let place = writer.place(PROGRAMS)?.map_or_else(|| writer.new_program_table(), Ok)?;
                    writer.add(place, tuple, Validity::always())?;
                }
            }
            writer.head.schema_tx = writer.head.tx;
            Ok(true)
        })
    }

    /// Drops a program. Returns whether there was one.
    pub fn drop_program(&mut self, name: &str) -> Result<bool> {
        self.attempt(|writer| {
            let Some((place, old)) = writer.program(name)? else { return Ok(false) };
            writer.head.schema_tx = writer.head.tx;
            writer.subtract(place, old, &Validity::always()).map(|()| true)
        })
    }

    pub(super) fn new_program_table(&mut self) -> Result<usize> {
        let relation = System::Program.relation(&self.head);
        let place = self.new_table(PROGRAMS, relation.arity())?;
        *self.alter(place) = relation;
        Ok(place)
    }

    pub(super) fn program(&mut self, name: &str) -> Result<Option<(usize, Version)>> {
        let Some(place) = self.place(PROGRAMS)? else { return Ok(None) };
        let (schema, pattern) = (&self.relations[place].schema, [Term::Value(name.into()), Term::Any]);
        let mut found = pattern::matching(self.lookup(), schema, &pattern, Interval::ALWAYS, self.head.tx, self.guard)?;
        Ok(found.pop().map(|version| (place, version)))
    }

    /// Makes a new statement.
    #[inline]
    pub(super) fn add(&mut self, place: usize, tuple: Bytes, valid: Validity) -> Result<u64> {
        self.add_copy(place, tuple, valid, 0)
    }

    /// The same with a copy number.
    #[inline]
    pub(super) fn add_copy(&mut self, place: usize, tuple: Bytes, valid: Validity, copy: u32) -> Result<u64> {
        self.head.last_statement += 1;
        let (id, table, tx) = (self.head.last_statement, self.relations[place].schema.table, self.head.tx);
        let hot = self.hot_keys(place, &tuple)?;
        self.enter(place, Op::Insert, &Version { id, table, tuple, valid, copy, added: tx, since: tx }, hot);
        self.step().map(|()| id)
    }

    /// Takes instants from a live statement.
    pub(super) fn subtract(&mut self, place: usize, old: Version, lost: &Validity) -> Result<()> {
        let (tuple, valid) = (old.tuple.clone(), old.valid.subtract(lost));
        self.supersede(place, old, tuple, valid)
    }

    /// Puts a new version in the place of a live one. With no validity, the statement ends.
    pub(super) fn supersede(&mut self, place: usize, old: Version, tuple: Bytes, valid: Validity) -> Result<()> {
        let copy = old.copy;
        self.supersede_as(place, old, tuple, valid, copy)
    }

    /// The same with another copy number.
    pub(super) fn supersede_as(
        &mut self,
        place: usize,
        old: Version,
        tuple: Bytes,
        valid: Validity,
        copy: u32,
    ) -> Result<()> {
        self.supersede_across([place; 2], old, tuple, valid, copy)
    }

    /// The same from the table at one place to that at another.
    pub(super) fn supersede_across(
        &mut self,
        [from, place]: [usize; 2],
        old: Version,
        tuple: Bytes,
        valid: Validity,
        copy: u32,
    ) -> Result<()> {
        let table = self.relations[place].schema.table;
        // A key stays hot, though its timeline may be empty between the two versions.
        let was_hot = self.hot_keys(from, &old.tuple)?;
        let hot = if from == place && tuple == old.tuple { was_hot } else { self.hot_keys(place, &tuple)? };
        let (open, tx) = (&mut self.relations[from], self.head.tx);
        open.written.extend((from != place).then_some(old.id));
        let relation = open.relation_mut();
        relation.statements -= 1;
        relation.timed -= u64::from(!old.valid.is_always());
        open.schema.table().index_live(&mut self.pending, Op::Delete, &old);
        open.schema.table().index_hot(&mut self.pending, Op::Delete, &old, old.valid.intervals(), was_hot);
        // No transaction ever saw a version that this one made.
        if old.since < tx {
            open.schema.table().index_past(&mut self.pending, &old, tx);
            open.schema.replaced_tx = tx;
        }
        let op = match (old.since < tx, old.added == tx && valid.is_empty()) {
            (true, _) => Op::Insert,
            (false, true) => Op::Delete,
            (false, false) => Op::Put,
        };
        self.enter(place, op, &Version { table, tuple, valid, copy, since: tx, ..old }, hot);
        self.step()
    }

    /// Records a version, and indexes and counts it if it is live.
    #[inline]
    fn enter(&mut self, place: usize, op: Op, version: &Version, hot: HotKeys) {
        if version.copy > 0 && !self.relations[place].schema.relation.has_copies {
            // Plans that count the relation are made anew.
            self.alter(place).has_copies = true;
        }
        let open = &mut self.relations[place];
        open.written.push(version.id);
        open.schema.table().record(&mut self.pending, op, version);
        if !version.valid.is_empty() {
            open.schema.table().index_live(&mut self.pending, Op::Insert, version);
            open.schema.table().index_hot(&mut self.pending, Op::Insert, version, version.valid.intervals(), hot);
            let relation = open.relation_mut();
            relation.statements += 1;
            relation.timed += u64::from(!version.valid.is_always());
        }
    }
}
