//! What the checker knows of the relations that exist before a text does.

use std::borrow::Cow;
use std::sync::LazyLock;

use whilom_core::{Error, ErrorCode, Message, Name, Result, Type, Value};

use crate::RuleSet;
use crate::checked::Expr;

/// The declarations and statements of a store. Rules and the `sys_` relations are not its concern.
pub trait Schema {
    /// The relation, if it is declared or has ever been stored, even by a transaction later than the one read.
    fn relation(&self, name: &str) -> Option<Cow<'_, Relation>>;

    /// Every name that [`Schema::relation`] knows. Asked for only to find a near name.
    fn names(&self) -> Vec<Name>;

    /// Whether [`Schema::relation`] knows a name only from a transaction later than the one read.
    fn is_stored_later(&self, _name: &str) -> bool {
        false
    }

    /// Whether the rules of a later transaction define a name that is otherwise unknown.
    fn is_defined_later(&self, _name: &str) -> bool {
        false
    }

    /// What became of the relation that once had a name that is now unknown, and where to find it.
    fn fate(&self, _name: &str) -> Option<Message> {
        None
    }

    /// The transaction that `as of` names with `moment`. The other methods are then also asked about
    /// [names as of](crate::split_as_of) it.
    ///
    /// With no store to ask, a number is taken at its word.
    fn transaction(&self, moment: &Expr) -> Result<u64> {
        Ok(if let Expr::Const(Value::Int(tx @ 0..)) = moment { tx.unsigned_abs() } else { 0 })
    }

    /// The stored rules that apply to an atom which is read as of a transaction.
    fn rules_as_of(&self, _tx: u64) -> Result<RuleSet> {
        Ok(RuleSet::default())
    }
}

/// A schema that is a list; the empty one is that of an empty store.
impl Schema for Vec<Relation> {
    fn relation(&self, name: &str) -> Option<Cow<'_, Relation>> {
        self.iter().find(|relation| *relation.name == *name).map(Cow::Borrowed)
    }

    fn names(&self) -> Vec<Name> {
        self.iter().map(|relation| relation.name.clone()).collect()
    }
}

/// A relation's name, columns and key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    /// Its name.
    pub name: Name,
    /// Its columns.
    pub columns: Vec<Column>,
    /// The positions of its key's columns, as declared; empty if it has no key.
    pub key: Vec<usize>,
    /// Whether a declaration fixed the types, and not the first statement.
    pub declared: bool,
}

/// One column of a [`Relation`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its name, if a declaration or a file's header gave one.
    pub name: Option<Name>,
    /// Its type; `None` takes any.
    pub kind: Option<Type>,
    /// Whether a declaration gave its type a `?`, so that it takes `null` too.
    pub nullable: bool,
}

impl Relation {
    /// An undeclared relation with these types.
    pub fn undeclared(name: Name, kinds: impl IntoIterator<Item = Option<Type>>) -> Self {
        let columns = kinds
            .into_iter()
            .map(|kind| Column { name: None, kind: kind.filter(|kind| *kind != Type::Null), nullable: false })
            .collect();
        Self { name, columns, key: Vec::new(), declared: false }
    }

    /// The read-only relation of this name, such as `sys_tx`.
    pub fn system(name: &str) -> Option<&'static Self> {
        (name.starts_with("sys_") || name == crate::SEARCH)
            .then(|| SYSTEM.iter().find(|relation| *relation.name == *name))?
    }

    /// A `type` error, with the fix, unless the column at `position` can be compared with values of type `found`.
    #[inline]
    pub fn check_type(&self, position: usize, found: Type) -> Result<()> {
        match self.columns.get(position).and_then(|column| column.kind) {
            Some(expected) if expected != found && found != Type::Null => {
                Err(self.wrong_type(position, expected, found))
            }
            _ => Ok(()),
        }
    }

    /// The same for a value that a fact is to have there, which a column may refuse to have `null`.
    #[inline]
    pub fn check_written(&self, position: usize, found: Type) -> Result<()> {
        if found == Type::Null && !self.takes_null(position) {
            return Err(self.refuses_null(position));
        }
        self.check_type(position, found)
    }

    /// Whether a fact may have `null` in the column at `position`.
    pub fn takes_null(&self, position: usize) -> bool {
        let Column { kind, nullable, .. } = &self.columns[position];
        !self.key.contains(&position) && (*nullable || kind.is_none() || !self.declared)
    }

    fn refuses_null(&self, position: usize) -> Error {
        let (name, column, mut widened) = (&self.name, self.column_name(position), self.clone());
        widened.columns[position].nullable = true;
        let message = match self.key.contains(&position) {
            true => format!("`{column}` is in the key of `{name}`, so it cannot be null: give it a value"),
            false => {
                format!("`{column}` of `{name}` takes no null: give it a value, or declare `{}`", widened.declaration())
            }
        };
        Error::new(ErrorCode::Type, message)
    }

    fn wrong_type(&self, position: usize, expected: Type, found: Type) -> Error {
        let (name, column) = (crate::as_written(&self.name), self.column_name(position));
        let message = if matches!((name, found), ("member", Type::List) | ("every", Type::Time)) {
            format!(
                "the relation `{name}` hides the built-in of that name: `alter relation {name} rename to NAME.` brings it back"
            )
        } else if self.declared {
            format!("`{name}` declares `{column}` a {expected}, and this is a {found}: give it a {expected}")
        } else {
            let mut widened = self.clone();
            widened.columns[position].kind = None;
            format!(
                "column {} of `{name}` has held a {expected} since its first statement, and this is a {found}: \
                 give it a {expected}, or let it take any type with `{}`",
                position + 1,
                widened.declaration()
            )
        };
        Error::new(ErrorCode::Type, message)
    }

    fn column_name(&self, position: usize) -> String {
        self.columns[position].name.as_ref().map_or_else(|| format!("c{}", position + 1), Name::to_string)
    }

    /// The `relation` statement that declares it.
    pub fn declaration(&self) -> String {
        let column = |(position, column): (usize, &Column)| match column.kind {
            Some(kind) => format!("{}: {kind}{}", self.column_name(position), if column.nullable { "?" } else { "" }),
            None => self.column_name(position),
        };
        let columns: Vec<_> = self.columns.iter().enumerate().map(column).collect();
        let key: Vec<_> = self.key.iter().map(|&position| self.column_name(position)).collect();
        let key = if key.is_empty() { String::new() } else { format!(" key({})", key.join(", ")) };
        format!("relation {}({}){key}.", self.name, columns.join(", "))
    }
}

/// The one `sys_` relation that gives its name up, since stores may have had a relation of that name before it.
pub(crate) const VALUES: &str = "sys_value";

pub(crate) static SYSTEM: LazyLock<[Relation; 6]> = LazyLock::new(|| {
    let relation = |name: &str, columns: &[(&str, Option<Type>)]| Relation {
        name: name.into(),
        columns: columns
            .iter()
            .map(|&(name, kind)| Column { name: Some(name.into()), kind, nullable: false })
            .collect(),
        key: Vec::new(),
        declared: true,
    };
    let (number, string) = (Some(Type::Number), Some(Type::String));
    [
        relation("sys_tx", &[("tx", number), ("time", Some(Type::Time))]),
        relation("sys_tx_meta", &[("tx", number), ("key", string), ("value", None)]),
        relation("sys_statement", &[("id", Some(Type::Statement)), ("relation", string), ("added_tx", number)]),
        relation(VALUES, &[("id", Some(Type::Statement)), ("relation", string), ("column", number), ("value", None)]),
        relation("sys_program", &[("name", string), ("text", string)]),
        relation(crate::SEARCH, &[("query", string), ("statement", Some(Type::Statement)), ("score", number)]),
    ]
});
