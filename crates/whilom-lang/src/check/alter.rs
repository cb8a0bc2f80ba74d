//! Checks `alter relation` and `drop relation`, and gives the later writes the relation that they leave.

use whilom_core::{Error, ErrorCode, Name, Place, Result};

use super::Checker;
use crate::checked::Expr;
use crate::{Alteration, Column, Program, Relation, limits, names};

impl Checker<'_> {
    pub(super) fn alteration(&mut self, name: &Name, change: &Alteration, place: &Place) {
        let Some(old) = self.catalog.relation(name) else {
            if !self.catalog.context.rules.defines(name) && !self.catalog.rules.defines(name) {
                return self.unknown(name, place, self.catalog.stored);
            }
            let message =
                format!("only rules conclude `{name}`, so it has nothing stored to change: change those rules");
            return self.diagnostics.error(ErrorCode::Input, place, message);
        };
        let mut new = Relation::clone(&old);
        let changed = match change {
            Alteration::AddColumn(column, value) => self.add_column(&mut new, column, value.as_ref(), place),
            Alteration::DropColumn(column) => drop_column(&mut new, column),
            Alteration::Rename(other) => self.check_free(other).map(|()| new.name = other.clone()),
            Alteration::Drop => Ok(()),
        };
        if self.diagnostics.take(changed, place).is_none() {
            return;
        }
        self.catalog.altered.insert(name.clone());
        if matches!(change, Alteration::DropColumn(_)) {
            self.catalog.narrowed.entry(name.clone()).or_insert_with(|| Relation::clone(&old));
        }
        let is_dropped = matches!(change, Alteration::Drop);
        if is_dropped || new.name != *name {
            self.catalog.vacate(name, (!is_dropped).then_some(&new.name));
            if self.catalog.context.rules.defines(name) && self.catalog.stored.defines(name) {
                let message = format!("stored rules still conclude `{name}`, and this takes only its statements");
                self.diagnostics.warn(place, message);
            }
        }
        if !is_dropped {
            self.catalog.insert(new);
        }
    }

    /// Refuses a stored program that would read other columns than it did. After a drop and an add, its arity still fits.
    pub(super) fn shifted_columns(&mut self, program: &Program) {
        let labels = |relation: &Relation| Vec::from_iter(relation.columns.iter().map(|column| column.name.clone()));
        let rules = program.rules.iter().map(|rule| &**rule).chain(program.constraints.iter().map(|own| &own.rule));
        for rule in rules.filter(|_| !self.catalog.narrowed.is_empty()) {
            let heads = rule.heads.iter().map(|head| (&head.relation, &rule.place));
            let reads = rule.reads();
            for (name, place) in reads.iter().map(|read| (&read.atom.relation, read.place)).chain(heads) {
                if let Some((old, new)) = self.catalog.narrowed.get(name).zip(self.catalog.relation(name))
                    && (!program.names_columns() || program.columns.positional.contains(name))
                    && old.columns.len() == new.columns.len()
                    && labels(old) != labels(&new)
                {
                    let (now, fix) = (new.declaration(), self.catalog.how_to_follow());
                    let message = format!("this script gives `{name}` other columns (`{now}`) than this has: {fix}");
                    self.diagnostics.error(ErrorCode::Arity, place, message);
                }
            }
        }
    }

    fn add_column(
        &mut self,
        relation: &mut Relation,
        column: &Column,
        value: Option<&Expr>,
        place: &Place,
    ) -> Result<()> {
        let (name, position) = (relation.name.clone(), relation.columns.len());
        if let Some(taken) = column.name.as_ref().filter(|_| relation.columns.iter().any(|own| own.name == column.name))
        {
            return Err(input(format!(
                "`{name}` has a column `{taken}` already: choose another name, or drop that first"
            )));
        }
        if position == limits::ARITY {
            let message = format!("`{name}` has {position} columns, the limit: put the new one in another relation");
            return Err(Error::new(ErrorCode::Limit, message));
        }
        // Only a declared relation can refuse `null`. Its other columns go on taking what they took.
        if column.kind.is_some() && !column.nullable && !relation.declared {
            let keeps_types = self.catalog.fixes_types(relation);
            for own in &mut relation.columns {
                own.kind = own.kind.filter(|_| keeps_types || own.nullable);
                own.nullable = own.kind.is_some();
            }
            relation.declared = true;
        }
        relation.columns.push(column.clone());
        if let Some(value) = value {
            let typed = Relation { declared: true, ..relation.clone() };
            self.column(Some(&typed), position, value, place);
            if let Expr::Const(value) = value {
                self.diagnostics.take(typed.check_written(position, value.kind()), place);
            }
        }
        Ok(())
    }

    /// Rules that the script itself brings may conclude a relation's new name, as they take the place of the old ones.
    fn check_free(&self, name: &Name) -> Result<()> {
        let catalog = &self.catalog;
        if catalog.relation(name).is_some() {
            Err(input(format!(
                "there is a relation `{name}` already: choose another name, or drop or rename that first"
            )))
        } else if catalog.context.rules.defines(name) && catalog.stored.defines(name) && !catalog.altered.contains(name)
        {
            Err(input(format!("stored rules conclude `{name}` already: choose another name")))
        } else {
            Ok(())
        }
    }
}

fn drop_column(relation: &mut Relation, column: &Name) -> Result<()> {
    let Relation { name, columns, key, .. } = &*relation;
    let Some(position) = columns.iter().position(|own| own.name.as_ref() == Some(column)) else {
        let fix = match names::nearest(column, columns.iter().filter_map(|own| own.name.as_ref())) {
            _ if columns.iter().any(|own| own.name.is_none()) => {
                format!("name its columns first, as in `{}`", relation.declaration())
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("it is `{}`", relation.declaration()),
        };
        return Err(input(format!("`{name}` has no column `{column}`: {fix}")));
    };
    if key.contains(&position) {
        return Err(input(format!(
            "`{column}` is in the key of `{name}`: first declare it with another key, or with none"
        )));
    }
    if columns.len() == 1 {
        return Err(input(format!("`{column}` is the only column of `{name}`: write `drop relation {name}.`")));
    }
    relation.columns.remove(position);
    relation.key.iter_mut().for_each(|own| *own -= usize::from(*own > position));
    Ok(())
}

fn input(message: String) -> Error {
    Error::new(ErrorCode::Input, message)
}
