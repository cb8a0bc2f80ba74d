//! The names of relations that are read as of a transaction.
//!
//! To the planner and the engine, `pay(P, A) as of 12` reads an ordinary relation, named `pay as of 12`. Its rules are
//! copies of those that `pay` had then, and whoever supplies stored rows takes the name apart again.

use whilom_core::Name;

/// No identifier has a space, so no text can spell a name with this in it.
const AS_OF: &str = " as of ";

/// The name of `relation` as of transaction `tx`.
pub(crate) fn name_as_of(relation: &str, tx: u64) -> Name {
    format!("{relation}{AS_OF}{tx}").into()
}

/// The relation and the transaction in the name of one that is read with `as of`.
#[inline]
pub fn split_as_of(name: &str) -> Option<(&str, u64)> {
    let number = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    Some((name[..number].strip_suffix(AS_OF)?, name[number..].parse().ok()?))
}
