//! `order by … limit …`, which says how a goal's answer is listed, and is no part of its rule's meaning.

use whilom_core::{Error, ErrorCode, Result, Value};

use crate::checked::Expr;

/// How a goal's rows are sorted, and how many of them it keeps. Rows that the keys leave tied are in their usual order.
#[derive(Clone, Debug)]
pub struct Order {
    /// The first decides first.
    pub keys: Vec<SortKey>,
    /// How many arguments the goal's head has after its columns. Each is a key that is no column.
    pub added: usize,
    /// Whether a key reads a variable that is no column, so that one row may have several values of it.
    pub reads_hidden: bool,
    /// A constant or a parameter.
    pub limit: Option<Expr>,
}

/// One part of `order by`.
#[derive(Clone, Copy, Debug)]
pub struct SortKey {
    /// Its position among the arguments of the goal's head.
    pub column: usize,
    /// Whether the greatest comes first. `null` comes last either way.
    pub is_descending: bool,
}

impl Order {
    /// How many rows a limit of this value keeps.
    pub fn rows_kept(limit: &Value) -> Result<usize> {
        match limit.as_integer() {
            Some(rows @ 0..) => Ok(usize::try_from(rows).unwrap_or(usize::MAX)),
            _ => {
                let message = format!("`limit` takes a whole number of rows, from 0, and not {}", limit.brief());
                Err(Error::new(ErrorCode::Input, message))
            }
        }
    }
}
