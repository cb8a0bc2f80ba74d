//! Correcting values: those of one statement, or one value in all of them.
//!
//! Statements that this makes equal become one. The others' ids are then replaced by their heir's wherever they are
//! cited, which may make more statements equal, so the work goes in rounds. Keys are checked after the last.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use whilom_core::{Charge, Error, ErrorCode, Interval, Result, Type, Validity, Value};
use whilom_tree::Op;
use whilom_tree::bytes::{Bytes, Put, damaged};

use super::Writer;
use super::declare::check_writable;
use crate::codes::check_guard;
use crate::keys::{describe_interval, first_clash};
use crate::layout::{Kind, Version, cell, newest_first};
use crate::relation::PROGRAMS;
use crate::table::Finder;

/// What a merge or a replacement did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rewritten {
    /// How many statements have a new version, and are still live.
    pub statements: usize,
    /// For each statement that became one with another and so ended, the id of that other.
    pub heirs: BTreeMap<u64, u64>,
}

/// What to put in the place of each of some values.
type Substitution = HashMap<Value, Value>;

/// About what is remembered of a statement that was rewritten, beside its cells.
const TOUCHED_BYTES: usize = 128;

struct Merger<'w, 'g> {
    writer: &'w mut Writer<'g>,
    /// The place of each relation that has statements, by its table.
    places: BTreeMap<u64, usize>,
    /// For each id, at least the statements that cite it inside a list. No index has these, so the first round finds them.
    listers: Option<HashMap<u64, Vec<u64>>>,
    /// The tuple that each statement had before its first new version.
    touched: BTreeMap<u64, Bytes>,
    heirs: BTreeMap<u64, u64>,
    charge: Charge<'g>,
    bytes: usize,
}

impl Writer<'_> {
    /// Puts `into` in the place of `from` in all live statements but programs, inside lists too.
    pub fn merge(&mut self, from: &Value, into: &Value) -> Result<Rewritten> {
        self.attempt_or_stop(|writer| {
            Merger::new(writer).finish(Substitution::from_iter([(from.clone(), into.clone())]))
        })
    }

    /// Gives a live statement of `relation` other values. Where that has repeated rows, it stays a row of its own.
    pub fn replace(&mut self, id: u64, relation: &str, values: &[Value]) -> Result<Rewritten> {
        self.attempt_or_stop(|writer| {
            let (place, old) = writer.find_to_replace(id, relation)?;
            let known = writer.relations[place].schema.relation.clone();
            known.check_arity(values.len())?;
            let tuple = cell::of_values(values);
            if tuple == old.tuple {
                return Ok(Rewritten::default());
            }
            let (old, mut copy) = (writer.make_last_copy(place, old)?, 0);
            if known.has_copies && known.key.is_none() {
                let others = writer.having(place, &Vec::from_iter(0..values.len()), &tuple)?.into_iter();
                let overlapping = others.filter(|other| !other.valid.intersect(&old.valid).is_empty());
                let taken = BTreeSet::from_iter(overlapping.map(|other| other.copy));
                copy = (0..).find(|number| !taken.contains(number)).unwrap_or_default();
            }
            let mut merger = Merger::new(writer);
            let rewritten = merger.rewrite(old, values, copy)?;
            let followed = merger.unite(BTreeMap::from([(rewritten, vec![id])]))?;
            merger.finish(followed)
        })
    }

    fn find_to_replace(&mut self, id: u64, relation: &str) -> Result<(usize, Version)> {
        let input = |message: String| Error::new(ErrorCode::Input, message);
        let mut versions = self.lookup().versions(0);
        let Some(old) = versions.get(id, self.head.tx)? else {
            return Err(input(match versions.heir(id, self.head.tx)? {
                Some(heir) => format!("#{id} has become one with #{heir}; replace that"),
                None if (1..=self.head.last_statement).contains(&id) => {
                    format!("#{id} is no longer live, so it has no values to correct; assert the right fact")
                }
                None => format!("there has never been a statement #{id}; a goal with `as S` gives the ids"),
            }));
        };
        drop(versions);
        let name = self.lookup().table_name(old.table)?;
        check_writable(&name)?;
        let place = self.place(&name)?.ok_or_else(|| damaged("a statement has no relation"))?;
        if *name != *relation {
            let statement = self.cite(&self.relations[place].schema.relation, &old)?;
            return Err(input(format!(
                "{statement} is not of {relation}, and a statement keeps its relation; check the id, or retract it and \
                 assert the right fact"
            )));
        }
        Ok((place, old))
    }

    /// The live statements that have these cells in some columns, in order of id.
    fn having(&self, place: usize, columns: &[usize], cells: &[u8]) -> Result<Vec<Version>> {
        let mut ids = BTreeSet::new();
        self.find_ids(place, columns, [cells], &mut ids)?;
        let mut versions = self.lookup().versions(0);
        ids.into_iter().map(|id| versions.indexed(id, self.head.tx)).collect()
    }

    fn find_ids<'k>(
        &self,
        place: usize,
        columns: &[usize],
        keys: impl IntoIterator<Item = &'k [u8]>,
        ids: &mut BTreeSet<u64>,
    ) -> Result<()> {
        let mut finder = Finder::new(self.lookup(), self.relations[place].schema.table(), columns, self.head.tx);
        keys.into_iter().enumerate().try_for_each(|(count, key)| {
            check_guard(self.guard, count)?;
            finder.find(key, Interval::ALWAYS, |hit| {
                ids.insert(hit.id);
                check_guard(self.guard, ids.len())
            })
        })
    }

    /// Ends a statement, and records which other stands for it from now on. Returns the ids that it recorded that of.
    pub(super) fn bequeath(&mut self, place: usize, old: Version, heir: u64) -> Result<Vec<u64>> {
        let tx = self.head.tx;
        // No history has a statement that ends in the transaction that made it, so its own bequests pass on.
        let ids = if old.added < tx { vec![old.id] } else { self.bequests.remove(&old.id).unwrap_or_default() };
        self.subtract(place, old, &Validity::always())?;
        for &id in &ids {
            let value = |out: &mut Vec<u8>| Version::put_heir(out, heir);
            Kind::Version.space().write(&mut self.pending, Op::Put, |out| out.counted(0, id), newest_first(tx), value);
        }
        Ok(ids)
    }
}

/// The ids that one round rewrote, ascending, by their place and their new tuple.
type Round = BTreeMap<(usize, Bytes), Vec<u64>>;

impl<'w, 'g> Merger<'w, 'g> {
    fn new(writer: &'w mut Writer<'g>) -> Self {
        let (places, touched, heirs, charge) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new(), writer.guard.no_charge());
        Self { writer, places, listers: None, touched, heirs, charge, bytes: 0 }
    }

    fn finish(mut self, mut substitution: Substitution) -> Result<Rewritten> {
        while !substitution.is_empty() {
            let (ids, mut round) = (self.holders(&substitution)?, Round::new());
            // All are read before any is written, as a read must first sort the changes that came before it.
            let (mut versions, tx) = (self.writer.lookup().versions(0), self.writer.head.tx);
            let live = ids.into_iter().filter_map(|id| versions.get(id, tx).transpose()).collect::<Result<Vec<_>>>()?;
            drop(versions);
            for old in live {
                let values = self.writer.lookup().values(&old.tuple)?;
                let new = values.iter().map(|value| substituted(value, &substitution)).collect::<Result<Vec<_>>>()?;
                if new != values {
                    let (id, copy) = (old.id, old.copy);
                    round.entry(self.rewrite(old, &new, copy)?).or_default().push(id);
                }
            }
            self.writer.finish_bulk(round.len())?;
            substitution = self.unite(round)?;
        }
        self.check_keys()?;
        let ended = Vec::from_iter(self.heirs.keys().copied());
        let heirs = BTreeMap::from_iter(ended.into_iter().map(|id| (id, self.last_heir(id))));
        Ok(Rewritten { statements: self.touched.keys().filter(|id| !heirs.contains_key(id)).count(), heirs })
    }

    fn last_heir(&self, id: u64) -> u64 {
        std::iter::successors(Some(id), |id| self.heirs.get(id).copied()).last().unwrap_or(id)
    }

    fn place(&mut self, table: u64) -> Result<usize> {
        if let Some(place) = self.places.get(&table) {
            return Ok(*place);
        }
        let name = self.writer.lookup().table_name(table)?;
        let place = self.writer.place(&name)?.ok_or_else(|| damaged("a statement has no relation"))?;
        Ok(*self.places.entry(table).or_insert(place))
    }

    /// At least the live statements that have any of the values to be replaced.
    fn holders(&mut self, substitution: &Substitution) -> Result<BTreeSet<u64>> {
        let is_first = self.listers.is_none();
        if is_first {
            let old = self.writer.before.relations()?.into_iter().map(|relation| relation.name.clone());
            for name in BTreeSet::from_iter(old.chain(self.writer.places.keys().cloned())) {
                if let Some(place) = self.writer.place(&name)?.filter(|_| *name != *PROGRAMS) {
                    self.places.insert(self.writer.relations[place].schema.table, place);
                }
            }
        }
        let (writer, mut ids, mut with_lists) = (&*self.writer, BTreeSet::new(), BTreeSet::new());
        let cells = BTreeSet::from_iter(substitution.keys().map(|value| cell::of_values([value])));
        // The values of one substitution are of one type.
        let sought = substitution.keys().next().map(Value::kind);
        for (&table, &place) in &self.places {
            let relation = &writer.relations[place].schema.relation;
            for (at, column) in relation.columns.iter().enumerate().filter(|_| relation.statements > 0) {
                let may_have = match sought {
                    Some(Type::Null) => relation.null_columns.contains(&at),
                    _ => column.kind.is_none() || column.kind == sought,
                };
                if may_have {
                    writer.find_ids(place, &[at], cells.iter().map(|cell| &cell[..]), &mut ids)?;
                }
                for tag in cell::LIST_TAGS
                    .into_iter()
                    .filter(|_| is_first && column.kind.is_none_or(|kind| kind == Type::List))
                {
                    writer.lookup().each(Kind::Live.of(table, at), &[tag], |_, id, _| {
                        with_lists.insert(id);
                        check_guard(writer.guard, with_lists.len())
                    })?;
                }
            }
        }
        let (listers, mut versions) = (self.listers.get_or_insert_default(), writer.lookup().versions(0));
        for (count, id) in with_lists.into_iter().enumerate() {
            check_guard(writer.guard, count)?;
            let values = writer.lookup().values(&versions.indexed(id, writer.head.tx)?.tuple)?;
            note_listed(listers, id, &values);
            let mut is_holder = false;
            each_item(&values, &mut |item| is_holder |= substitution.contains_key(item));
            ids.extend(is_holder.then_some(id));
        }
        for value in substitution.keys() {
            if let Value::Statement(cited) = value {
                ids.extend(listers.remove(cited).into_iter().flatten());
            }
        }
        Ok(ids)
    }

    /// Gives a statement other values, and returns its place and its new tuple.
    fn rewrite(&mut self, old: Version, values: &[Value], copy: u32) -> Result<(usize, Bytes)> {
        let place = self.place(old.table)?;
        let relation = &self.writer.relations[place].schema.relation;
        if let Some(mut error) =
            values.iter().enumerate().find_map(|(at, value)| relation.check_stored(at, value).err())
        {
            error.message.insert_str(0, &format!("{} cannot be changed so: ", self.writer.cite(relation, &old)?));
            return Err(error);
        }
        self.touch(&old)?;
        self.listers.iter_mut().for_each(|listers| note_listed(listers, old.id, values));
        let (tuple, valid) = (self.writer.keep(values)?, old.valid.clone());
        self.writer.note_types(place, values.iter().map(Value::kind).enumerate());
        self.writer.supersede_as(place, old, tuple.clone(), valid, copy).map(|()| (place, tuple))
    }

    fn touch(&mut self, old: &Version) -> Result<()> {
        self.touched.entry(old.id).or_insert_with(|| old.tuple.clone());
        self.bytes += TOUCHED_BYTES + 2 * old.tuple.len();
        self.charge.set(self.bytes)
    }

    /// Makes one of the statements that a round left equal, and returns what must follow for the ids that ended.
    ///
    /// The heir is one that the round did not rewrite, or else the oldest.
    fn unite(&mut self, round: Round) -> Result<Substitution> {
        let mut groups = Vec::new();
        for (count, ((place, tuple), ids)) in round.into_iter().enumerate() {
            check_guard(self.writer.guard, count)?;
            let relation = &self.writer.relations[place].schema.relation;
            let alike = self.writer.having(place, &Vec::from_iter(0..relation.arity()), &tuple)?;
            let is_rewritten = |version: &Version| ids.binary_search(&version.id).is_ok();
            for mut group in if relation.key.is_some() { overlapping(alike) } else { equal(alike) } {
                if group.len() > 1 && group.iter().any(is_rewritten) {
                    group.sort_by_key(|version| (is_rewritten(version), version.id));
                    groups.push((place, group));
                }
            }
        }
        let mut followed = Substitution::default();
        for (place, mut group) in groups {
            let valid: Validity = group.iter().flat_map(|version| version.valid.intervals()).copied().collect();
            let heir = group.swap_remove(0);
            for other in group {
                self.heirs.insert(other.id, heir.id);
                followed.insert(Value::Statement(other.id), Value::Statement(heir.id));
                let ids = self.writer.bequeath(place, other, heir.id)?;
                if heir.added == self.writer.head.tx {
                    self.writer.bequests.entry(heir.id).or_default().extend(ids);
                }
            }
            if valid != heir.valid {
                self.touch(&heir)?;
                let tuple = heir.tuple.clone();
                self.writer.supersede(place, heir, tuple, valid)?;
            }
        }
        Ok(followed)
    }

    /// Fails as `ambiguous` if a statement that was rewritten has another's key, and other values, at some instant.
    fn check_keys(&self) -> Result<()> {
        let (writer, mut keys) = (&*self.writer, BTreeSet::new());
        let mut versions = writer.lookup().versions(0);
        for (count, &id) in self.touched.keys().enumerate() {
            check_guard(writer.guard, count)?;
            let Some(version) = versions.get(id, writer.head.tx)? else { continue };
            let place = self.places[&version.table];
            if let Some(columns) = &writer.relations[place].schema.relation.key {
                let mut key = Bytes::new();
                cell::put_columns(&mut key, &version.tuple, columns);
                keys.insert((place, columns, key));
            }
        }
        for (place, columns, key) in keys {
            let sharing = writer.having(place, columns, &key)?;
            let Some((rows, shared)) = first_clash(&sorted_spans(&sharing), |at| &sharing[at].tuple) else { continue };
            let [first, second] = rows.map(|at| {
                let tuple = self.touched.get(&sharing[at].id).unwrap_or(&sharing[at].tuple).clone();
                writer.cite(&writer.relations[place].schema.relation, &Version { tuple, ..sharing[at].clone() })
            });
            let (first, second, when) = (first?, second?, describe_interval(shared));
            let message = format!(
                "{first} and {second} would have the same key and other values, and both hold {when}; \
                 first retract the wrong one for that time"
            );
            return Err(Error::new(ErrorCode::Ambiguous, message));
        }
        Ok(())
    }
}

/// Each interval of some statements, beside the statement's position.
fn sorted_spans(versions: &[Version]) -> Vec<(Interval, usize)> {
    let each =
        versions.iter().enumerate().flat_map(|(at, own)| own.valid.intervals().iter().map(move |span| (*span, at)));
    let mut spans = Vec::from_iter(each);
    spans.sort_unstable();
    spans
}

/// Groups the statements of one tuple that have no key: those with the same validity and copy number are equal.
fn equal(mut alike: Vec<Version>) -> Vec<Vec<Version>> {
    alike.sort_by(|a, b| (&a.valid, a.copy).cmp(&(&b.valid, b.copy)));
    alike.chunk_by(Version::says).filter(|group| group.len() > 1).map(<[_]>::to_vec).collect()
}

/// Groups those that have one. A key has one statement at each instant, so all that overlap, in chains too, are one.
fn overlapping(alike: Vec<Version>) -> Vec<Vec<Version>> {
    // A forest whose roots stand for the groups.
    let mut parents = Vec::from_iter(0..alike.len());
    let root = |parents: &mut [usize], mut at: usize| {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    };
    let mut longest: Option<(Interval, usize)> = None;
    for (span, at) in sorted_spans(&alike) {
        if let Some((_, other)) = longest.filter(|(earlier, _)| earlier.overlaps(span)) {
            let own = root(&mut parents, at);
            parents[own] = root(&mut parents, other);
        }
        longest = longest.filter(|(earlier, _)| earlier.to >= span.to).or(Some((span, at)));
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    alike.into_iter().enumerate().for_each(|(at, own)| groups.entry(root(&mut parents, at)).or_default().push(own));
    groups.into_values().collect()
}

/// What is put in is not looked into again, so `merge a into [a]` ends.
fn substituted(value: &Value, substitution: &Substitution) -> Result<Value> {
    match (substitution.get(value), value) {
        (Some(new), _) => Ok(new.clone()),
        (None, Value::List(items)) => {
            Value::list(items.iter().map(|item| substituted(item, substitution)).collect::<Result<Vec<_>>>()?)
        }
        (None, _) => Ok(value.clone()),
    }
}

/// Visits all that is inside the lists among some values.
fn each_item(values: &[Value], visit: &mut impl FnMut(&Value)) {
    for value in values {
        if let Value::List(items) = value {
            items.iter().for_each(&mut *visit);
            each_item(items, visit);
        }
    }
}

fn note_listed(listers: &mut HashMap<u64, Vec<u64>>, id: u64, values: &[Value]) {
    each_item(values, &mut |item| {
        if let Value::Statement(cited) = item {
            listers.entry(*cited).or_default().push(id);
        }
    });
}
