//! What makes a relation's declaration sound, whether it was parsed or built.

use whilom_core::{Error, ErrorCode, Name, Result, Type};

use crate::diagnostics::excerpt;
use crate::names;
use crate::schema::{Column, Relation};

impl Relation {
    /// The relation that `relation name(columns) key(key)` declares, with a `?` on each of the `nullable` columns.
    pub fn declared(
        name: &str,
        columns: &[(Name, Option<Type>)],
        key: Option<&[Name]>,
        nullable: &[Name],
    ) -> Result<Self> {
        names::check_relation_name(name)?;
        columns.iter().try_for_each(|(name, _)| names::check_identifier(name, "a column"))?;
        let columns: Vec<_> = columns
            .iter()
            .map(|(name, kind)| Column {
                name: Some(name.clone()),
                kind: *kind,
                nullable: kind.is_some() && nullable.contains(name),
            })
            .collect();
        if let Some(name) =
            nullable.iter().find(|name| !columns.iter().any(|column| column.name.as_ref() == Some(name)))
        {
            return Err(Error::new(
                ErrorCode::Syntax,
                format!("`{}` is not one of the relation's columns", excerpt(name)),
            ));
        }
        check_column_names(&columns)?;
        if key.is_some_and(<[_]>::is_empty) {
            return Err(Error::new(ErrorCode::Syntax, "a key has at least one column: name one, or give no key"));
        }
        let mut positions = Vec::new();
        key.into_iter().flatten().try_for_each(|name| add_to_key(&mut positions, &columns, name))?;
        Ok(Self { name: name.into(), columns, key: positions, declared: true })
    }
}

pub(crate) fn check_column_names(columns: &[Column]) -> Result<()> {
    let repeats = |(position, column): &(usize, &Column)| columns[..*position].iter().any(|c| c.name == column.name);
    match columns.iter().enumerate().find(repeats) {
        Some((_, Column { name: Some(twice), .. })) => {
            Err(Error::new(ErrorCode::Syntax, format!("two columns are named `{twice}`: rename one")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn add_to_key(key: &mut Vec<usize>, columns: &[Column], name: &str) -> Result<()> {
    let problem = match columns.iter().position(|column| column.name.as_deref() == Some(name)) {
        Some(position) if columns[position].nullable => "is in the key, which is never null: remove its `?`",
        Some(position) if !key.contains(&position) => {
            key.push(position);
            return Ok(());
        }
        Some(_) => "is in the key twice: name it once",
        None => "is not one of the relation's columns: a key names some of those",
    };
    Err(Error::new(ErrorCode::Syntax, format!("`{}` {problem}", excerpt(name))))
}
