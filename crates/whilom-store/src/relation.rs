//! Checking values against what the catalog says of a relation, and the words for it.

use whilom_core::{Error, ErrorCode, Result, Type, Value};

use crate::{Column, Relation, Tx};

/// The relation whose statements are the stored programs.
pub const PROGRAMS: &str = "sys_program";

/// The relations that the store keeps itself.
pub const SYSTEM_NAMES: [&str; 6] = ["sys_tx", "sys_tx_meta", "sys_statement", "sys_value", PROGRAMS, "#search"];

impl Relation {
    /// One of which only the arity is known.
    pub(crate) fn undeclared(name: &str, arity: usize, first_tx: Tx) -> Self {
        let (name, columns) = (name.into(), vec![Column::default(); arity]);
        Self {
            name,
            columns,
            declared: false,
            key: None,
            first_tx,
            null_columns: Vec::new(),
            has_copies: false,
            statements: 0,
            timed: 0,
        }
    }

    /// How many columns it has.
    pub fn arity(&self) -> usize {
        self.columns.len()
    }

    /// Fails as `type`, showing the declaration to make, if `value` is not of a column's type. `null` is of any.
    #[inline]
    pub fn check(&self, column: usize, value: &Value) -> Result<()> {
        match self.columns.get(column).and_then(|column| column.kind) {
            Some(kind) if kind != value.kind() && !value.is_null() => Err(self.wrong_type(column, kind, value)),
            _ => Ok(()),
        }
    }

    /// Fails as `type` if a statement cannot have `value` in a column.
    #[inline]
    pub(crate) fn check_stored(&self, column: usize, value: &Value) -> Result<()> {
        if value.is_null() && !self.takes_null(column) {
            Err(self.refuses_null(column))
        } else {
            self.check(column, value)
        }
    }

    /// Whether a statement may have `null` in a column.
    pub fn takes_null(&self, column: usize) -> bool {
        let Column { kind, nullable, .. } = &self.columns[column];
        !self.is_in_key(column) && (*nullable || kind.is_none() || !self.declared)
    }

    fn is_in_key(&self, column: usize) -> bool {
        self.key.as_ref().is_some_and(|key| key.contains(&column))
    }

    #[cold]
    pub(crate) fn refuses_null(&self, column: usize) -> Error {
        let (name, label) = (&self.name, self.label(column));
        let mut widened = self.clone();
        widened.columns[column].nullable = true;
        let message = match self.is_in_key(column) {
            true => format!("column {label} of {name} is in its key, so it cannot be null; give it a value"),
            false => {
                format!("column {label} of {name} takes no null; give it a value, or declare {}", widened.declaration())
            }
        };
        Error::new(ErrorCode::Type, message)
    }

    #[cold]
    fn wrong_type(&self, column: usize, kind: Type, value: &Value) -> Error {
        let (name, label) = (&self.name, self.label(column));
        let cause = if self.declared { "is declared as" } else { "has held, since its first statement," };
        let fix = if SYSTEM_NAMES.contains(&&**name) {
            String::new()
        } else {
            let mut widened = self.clone();
            widened.columns[column].kind = None;
            format!(", or let the column take any value: {}", widened.declaration())
        };
        let (shown, other) = (value.brief(), value.kind());
        let message =
            format!("column {label} of {name} {cause} a {kind}, but {shown} is a {other}; give a {kind}{fix}");
        Error::new(ErrorCode::Type, message)
    }

    /// Fails as `arity` unless it has this many columns.
    pub(crate) fn check_arity(&self, arity: usize) -> Result<()> {
        if arity == self.arity() {
            return Ok(());
        }
        let (name, own, plural) = (&self.name, self.arity(), if self.arity() == 1 { "" } else { "s" });
        let message =
            format!("{name} has {own} column{plural} in the store, not {arity}; give {own}, or use another name");
        Err(Error::new(ErrorCode::Arity, message))
    }

    /// A column's name, or else its number from 1.
    pub(crate) fn label(&self, column: usize) -> String {
        let name = self.columns[column].name.as_ref();
        name.map_or_else(|| (column + 1).to_string(), |name| name.escape_debug().to_string())
    }

    fn declaration(&self) -> String {
        let word = |column: usize| match self.columns[column].name.as_deref() {
            Some(name) if is_word(name) => name.to_owned(),
            _ => format!("c{}", column + 1),
        };
        let typed = |column: usize| match self.columns[column] {
            Column { kind: Some(kind), nullable, .. } => {
                format!("{}: {kind}{}", word(column), if nullable { "?" } else { "" })
            }
            _ => word(column),
        };
        let key = self.key.as_ref().map(|key| format!(" key({})", listed(key.iter().copied().map(word))));
        format!("relation {}({}){}.", self.name, listed((0..self.arity()).map(typed)), key.unwrap_or_default())
    }

    /// One of its facts, as a message shows it.
    pub(crate) fn fact(&self, values: &[Value]) -> String {
        format!("{}({})", self.name, listed(values.iter().map(Value::brief)))
    }
}

fn is_word(name: &str) -> bool {
    name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
