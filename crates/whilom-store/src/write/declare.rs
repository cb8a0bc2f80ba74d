//! The catalog as a writer changes it.

use std::borrow::Cow;
use std::sync::Arc;

use whilom_core::{Error, ErrorCode, Interval, Name, Result, Type, Value};
use whilom_tree::bytes::Put;
use whilom_tree::{Entries, Op};

use super::{OpenRelation, Writer};
use crate::layout::{Kind, TableSchema, Version, cell};
use crate::view::System;
use crate::{Column, MAX_ARITY, Origin, Relation, Term, keys, pattern};

/// Fails as `limit` if no relation can have this many columns.
pub(super) fn check_width(name: &str, arity: usize) -> Result<()> {
    if arity <= MAX_ARITY {
        return Ok(());
    }
    let message = format!("{name} has {arity} columns, past the limit of {MAX_ARITY}; split it into several relations");
    Err(Error::new(ErrorCode::Limit, message))
}

/// Fails if `name` is one of the `sys_` relations.
pub(super) fn check_writable(name: &str) -> Result<()> {
    let fix = match System::reserved(name) {
        None => return Ok(()),
        Some(System::Program) => "write `program NAME { … }` or `drop program NAME.`",
        Some(_) => "use another name",
    };
    Err(Error::new(ErrorCode::Input, format!("{name} is read-only; {fix}")))
}

impl Writer<'_> {
    /// What the catalog says of one relation, with the writes so far.
    pub fn relation(&mut self, name: &str) -> Result<Option<Relation>> {
        let own = self.place(name)?.map(|place| Relation::clone(&self.relations[place].schema.relation));
        Ok(own.or_else(|| System::reserved(name).map(|system| system.relation(&self.head))))
    }

    /// Declares a relation, unless live statements contradict that. Returns whether anything changed.
    pub fn declare(&mut self, name: &str, columns: &[Column], key: Option<&[usize]>) -> Result<bool> {
        self.attempt(|writer| {
            check_writable(name)?;
            let key = key.map(|key| sorted_key(name, key, columns.len())).transpose()?;
            let place = match writer.place(name)? {
                Some(place) if writer.relations[place].schema.relation.arity() == columns.len() => place,
                Some(place) if writer.relations[place].schema.relation.statements > 0 => {
                    return writer.relations[place].schema.relation.check_arity(columns.len()).map(|()| false);
                }
                _ => writer.new_table(name, columns.len())?,
            };
            let old = writer.relations[place].schema.clone();
            let new = Relation { columns: columns.to_vec(), declared: true, key, ..Relation::clone(&old.relation) };
            if new == *old.relation {
                return Ok(false);
            }
            writer.reindex(&old, &TableSchema { relation: Arc::new(new.clone()), ..old.clone() })?;
            *writer.alter(place) = new;
            Ok(true)
        })
    }

    /// Makes a relation known, and names its columns if they have no names, as a file's header does.
    pub fn name_columns(&mut self, name: &str, columns: &[Name]) -> Result<()> {
        self.attempt(|writer| {
            let place = writer.place_to_assert(name, columns.len())?;
            if writer.relations[place].schema.relation.columns.iter().any(|column| column.name.is_none()) {
                for (column, name) in writer.alter(place).columns.iter_mut().zip(columns) {
                    column.name.get_or_insert_with(|| name.clone());
                }
            }
            Ok(())
        })
    }

    /// A relation's place among the relations, if the store knows it.
    pub(super) fn place(&mut self, name: &str) -> Result<Option<usize>> {
        if let Some(place) = self.places.get(name) {
            return Ok(Some(*place));
        } else if self.vacated.contains(name) {
            return Ok(None);
        }
        Ok(self.before.latest_schema(name)?.map(|schema| self.add_draft(schema)))
    }

    fn add_draft(&mut self, schema: TableSchema) -> usize {
        self.places.insert(schema.relation.name.clone(), self.relations.len());
        self.relations.push(OpenRelation { schema, is_changed: false, written: Vec::new() });
        self.relations.len() - 1
    }

    /// The place of a relation that facts with this arity may be asserted into, which is made if it is new.
    pub(super) fn place_to_assert(&mut self, name: &str, arity: usize) -> Result<usize> {
        check_writable(name)?;
        let place = self.place(name)?.map_or_else(|| self.new_table(name, arity), Ok)?;
        self.relations[place].schema.relation.check_arity(arity).map(|()| place)
    }

    /// The place of a relation that facts with this arity may be retracted from.
    pub(super) fn place_to_retract(&mut self, name: &str, arity: usize) -> Result<usize> {
        check_writable(name)?;
        let unknown = || {
            let message = format!(
                "nothing declares {name} or has ever stored it, so there is nothing to retract; check the name"
            );
            Error::new(ErrorCode::UnknownRelation, message)
        };
        let place = self.place(name)?.ok_or_else(unknown)?;
        self.relations[place].schema.relation.check_arity(arity).map(|()| place)
    }

    /// Gives a relation an empty table, as it is new or has a new arity.
    pub(super) fn new_table(&mut self, name: &str, arity: usize) -> Result<usize> {
        self.new_table_from(name, arity, None)
    }

    /// The same for a relation that may be an altered one.
    pub(super) fn new_table_from(&mut self, name: &str, arity: usize, origin: Option<&Origin>) -> Result<usize> {
        check_width(name, arity)?;
        let (tx, mut first_tx, mut has_copies) = (self.head.tx, self.head.tx, false);
        if let Some(old) = self.place(name)? {
            self.write_relation(old);
            // A history's one plan reads all of the relation's tables.
            Relation { first_tx, has_copies, .. } = *self.relations[old].schema.relation;
        }
        self.head.last_table += 1;
        let (table, mut entry) = (self.head.last_table, self.keep(&[name.into()])?);
        if let Some(Origin { relation, columns }) = origin {
            entry.bytes(&self.keep(&[Value::String(relation.clone())])?);
            columns.iter().for_each(|column| entry.varint(column.map_or(0, |at| at as u64 + 1)));
        }
        Kind::TableName.space().write(
            &mut self.pending,
            Op::Insert,
            |out| out.counted(0, table),
            0,
            |out| out.bytes(&entry),
        );
        let relation = Arc::new(Relation { has_copies, ..Relation::undeclared(name, arity, first_tx) });
        let schema = TableSchema { relation, table, table_tx: tx, replaced_tx: 0, has_stored: false, hot: Vec::new() };
        let place = self.add_draft(schema);
        self.alter(place);
        Ok(place)
    }

    /// A relation whose schema is about to change.
    pub(super) fn alter(&mut self, place: usize) -> &mut Relation {
        self.head.schema_tx = self.head.tx;
        self.relations[place].relation_mut()
    }

    /// A relation as it will be once it has statements with values of these types, unless that changes nothing.
    ///
    /// A column of an undeclared relation takes the type of its first value that is not `null`.
    pub(super) fn widened(
        &self,
        relation: &Relation,
        has_stored: bool,
        values: impl Iterator<Item = (usize, Type)>,
    ) -> Option<Relation> {
        let mut widened = Cow::Borrowed(relation);
        for (at, kind) in values {
            let is_untyped = self.infers_types && !relation.declared && widened.columns[at].kind.is_none();
            match (kind, widened.null_columns.binary_search(&at)) {
                (Type::Null, Ok(_)) => {}
                (Type::Null, Err(position)) => widened.to_mut().null_columns.insert(position, at),
                (_, nulls) if is_untyped && (!has_stored || nulls.is_ok()) => {
                    widened.to_mut().columns[at].kind = Some(kind)
                }
                _ => {}
            }
        }
        if let Cow::Owned(widened) = widened { Some(widened) } else { None }
    }

    /// Notes that a relation is getting statements with values of these types, each in its column.
    #[inline]
    pub(super) fn note_types(&mut self, place: usize, values: impl Iterator<Item = (usize, Type)>) {
        let schema = &self.relations[place].schema;
        if let Some(widened) = self.widened(&schema.relation, schema.has_stored, values) {
            *self.alter(place) = widened;
        }
        self.relations[place].schema.has_stored = true;
    }

    /// Checks the live statements against a new declaration, and builds the timeline for its key.
    fn reindex(&mut self, old: &TableSchema, new: &TableSchema) -> Result<()> {
        if !may_contradict(&old.relation, &new.relation) {
            return Ok(());
        }
        let live = self.all_live(old)?;
        self.check_live(&new.relation, &live, old.relation.key != new.relation.key)?;
        self.rekey(old, new, &live)
    }

    /// The live statements of a table, in order of id.
    pub(super) fn all_live(&self, schema: &TableSchema) -> Result<Vec<Version>> {
        let all = vec![Term::Any; schema.relation.arity()];
        pattern::matching(self.lookup(), schema, &all, Interval::ALWAYS, self.head.tx, self.guard)
    }

    pub(super) fn check_live(&self, relation: &Relation, live: &[Version], is_rekeyed: bool) -> Result<()> {
        live.iter().try_for_each(|version| self.check_types(relation, version))?;
        if is_rekeyed { self.check_key(relation, live) } else { Ok(()) }
    }

    /// Builds the timeline anew if the key has changed.
    pub(super) fn rekey(&mut self, old: &TableSchema, new: &TableSchema, live: &[Version]) -> Result<()> {
        if old.relation.key != new.relation.key {
            for version in live {
                old.table().index_timeline(&mut self.pending, Op::Delete, version);
            }
            for version in live {
                new.table().index_timeline(&mut self.pending, Op::Insert, version);
                self.step()?;
            }
        }
        Ok(())
    }

    fn check_types(&self, new: &Relation, version: &Version) -> Result<()> {
        for (column, found) in cell::each(&version.tuple).map(cell::kind).enumerate() {
            if found == Type::Null && !new.takes_null(column) {
                let (name, label, statement) = (&new.name, new.label(column), self.cite(new, version)?);
                let message = format!(
                    "column {label} of {name} cannot be declared so: {statement} has null there; \
     retract that first, or put `?` after the type and leave the column out of the key"
                );
                return Err(Error::new(ErrorCode::Type, message));
            }
            if let Some(kind) = new.columns[column].kind.filter(|kind| *kind != found && found != Type::Null) {
                let (name, label, statement) = (&new.name, new.label(column), self.cite(new, version)?);
                let message = format!(
                    "column {label} of {name} cannot be declared a {kind}: {statement} has a {found} there; \
                     retract that first, or leave the column without a type"
                );
                return Err(Error::new(ErrorCode::Type, message));
            }
        }
        Ok(())
    }

    fn check_key(&self, new: &Relation, live: &[Version]) -> Result<()> {
        let Some(key) = &new.key else { return Ok(()) };
        let mut keys = Entries::default();
        live.iter().for_each(|version| keys.push(Op::Put, |out| cell::put_columns(out, &version.tuple, key), |_| {}));
        for (_, group) in keys.groups(&keys.order()) {
            let mut spans: Vec<_> =
                group.iter().flat_map(|&at| live[at].valid.intervals().iter().map(move |span| (*span, at))).collect();
            spans.sort_unstable();
            if let Some((rows, shared)) = keys::first_clash(&spans, |at| (&live[at].tuple, live[at].copy)) {
                let (first, second) = (self.cite(new, &live[rows[0]])?, self.cite(new, &live[rows[1]])?);
                let (name, when) = (&new.name, keys::describe_interval(shared));
                let [a, b] = rows.map(|at| &live[at]);
                let fix = if a.tuple == b.tuple { ", or declare the key before loading the repeated rows" } else { "" };
                let message = format!(
                    "{name} cannot be given this key: {first} and {second} have the same key and both hold {when}; \
                     retract one of them first{fix}"
                );
                return Err(Error::new(ErrorCode::Conflict, message));
            }
        }
        Ok(())
    }

    /// A statement as a message shows it.
    pub(super) fn cite(&self, relation: &Relation, version: &Version) -> Result<String> {
        Ok(format!("#{} {}", version.id, relation.fact(&self.lookup().values(&version.tuple)?)))
    }
}

/// Whether a relation may have a live statement that a new declaration of it refuses.
pub(super) fn may_contradict(old: &Relation, new: &Relation) -> bool {
    let mut kinds = old.columns.iter().zip(&new.columns);
    let is_stricter = kinds.any(|(old, new)| new.kind.is_some() && new.kind != old.kind)
        || old.null_columns.iter().any(|&column| !new.takes_null(column));
    old.statements > 0 && (is_stricter || old.key != new.key)
}

pub(super) fn sorted_key(name: &str, key: &[usize], arity: usize) -> Result<Vec<usize>> {
    if key.iter().any(|column| *column >= arity) {
        return Err(Error::new(ErrorCode::Arity, format!("the key of {name} names a column that it does not have")));
    }
    Ok((0..arity).filter(|column| key.contains(column)).collect())
}
