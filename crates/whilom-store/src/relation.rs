//! Checking values against what the catalog says of a relation, and the words for it.

use whilom_core::{Error, ErrorCode, Result, Type, Value};

use crate::{Column, Relation, Tx};

/// The relation whose statements are the stored programs.
pub const PROGRAMS: &str = "sys_program";

/// The relations that the store keeps itself.
pub const SYSTEM_NAMES: [&str; 4] = ["sys_tx", "sys_tx_meta", "sys_statement", PROGRAMS];

/// The most characters of one value that a message shows.
const SHOWN_CHARS: usize = 60;

impl Relation {
    /// One of which only the arity is known.
    pub(crate) fn undeclared(name: &str, arity: usize, first_tx: Tx) -> Self {
        let (name, columns) = (name.into(), vec![Column::default(); arity]);
        Self { name, columns, declared: false, key: None, first_tx, statements: 0, timed: 0 }
    }

    /// How many columns it has.
    pub fn arity(&self) -> usize {
        self.columns.len()
    }

    /// Fails as `type`, showing the declaration to make, if `value` cannot stand in a column.
    #[inline]
    pub fn check(&self, column: usize, value: &Value) -> Result<()> {
        match self.columns.get(column).and_then(|column| column.kind) {
            Some(kind) if kind != value.kind() => Err(self.wrong_type(column, kind, value)),
            _ => Ok(()),
        }
    }

    #[cold]
    fn wrong_type(&self, column: usize, kind: Type, value: &Value) -> Error {
        let (name, label) = (&self.name, self.label(column));
        let cause = if self.declared { "is declared as" } else { "has held, since its first statement," };
        let fix = if SYSTEM_NAMES.contains(&&**name) {
            String::new()
        } else {
            format!(", or let the column take any value: {}", self.declaration(column))
        };
        let (shown, other) = (shown(value), value.kind());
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

    /// Its declaration, with one column left without a type.
    fn declaration(&self, untyped: usize) -> String {
        let word = |column: usize| match self.columns[column].name.as_deref() {
            Some(name) if is_word(name) => name.to_owned(),
            _ => format!("c{}", column + 1),
        };
        let typed = |column: usize| match self.columns[column].kind {
            Some(kind) if column != untyped => format!("{}: {kind}", word(column)),
            _ => word(column),
        };
        let key = self.key.as_ref().map(|key| format!(" key({})", listed(key.iter().copied().map(word))));
        format!("relation {}({}){}.", self.name, listed((0..self.arity()).map(typed)), key.unwrap_or_default())
    }

    /// One of its facts, as a message shows it.
    pub(crate) fn fact(&self, values: &[Value]) -> String {
        format!("{}({})", self.name, listed(values.iter().map(shown)))
    }
}

fn is_word(name: &str) -> bool {
    name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// A value as the language writes it, cut short if it is long.
pub(crate) fn shown(value: &Value) -> String {
    match value.as_str().and_then(|text| Some(&text[..text.char_indices().nth(SHOWN_CHARS)?.0])) {
        Some(start) => format!("{}…", Value::from(start)),
        None => value.to_string(),
    }
}
