//! Words with a meaning of their own, and names that are nearly alike.

use whilom_core::{Error, ErrorCode, Predicate, Result};

use crate::checked::Aggregation;
use crate::diagnostics::excerpt;
use crate::lexer::{Kind, Lexer};
use crate::schema::Relation;

pub(crate) const PREFIX_OPERATORS: [&str; 6] = ["not", "ever", "past", "future", "always_past", "always_future"];
pub(crate) const STATEMENT_KEYWORDS: [&str; 13] = [
    "relation",
    "assert",
    "retract",
    "extend",
    "program",
    "drop",
    "constraint",
    "materialize",
    "searchable",
    "language",
    "alter",
    "replace",
    "merge",
];

/// Whether it is `not` or a time operator.
pub(crate) fn is_operator(word: &str) -> bool {
    PREFIX_OPERATORS.contains(&word) || word == "since" || word == "until"
}

pub(crate) fn is_keyword(word: &str) -> bool {
    is_operator(word) || STATEMENT_KEYWORDS.contains(&word)
}

pub(crate) fn aggregation(word: &str) -> Option<Aggregation> {
    match word {
        "count" => Some(Aggregation::Count),
        "sum" => Some(Aggregation::Sum),
        "min" => Some(Aggregation::Min),
        "max" => Some(Aggregation::Max),
        "mean" => Some(Aggregation::Mean),
        "median" => Some(Aggregation::Median),
        "collect" => Some(Aggregation::Collect),
        // The parser goes on to read how many.
        "top" => Some(Aggregation::Top(1)),
        "bottom" => Some(Aggregation::Bottom(1)),
        _ => None,
    }
}

pub(crate) fn brace_form(word: &str) -> String {
    let value = match word {
        "count" => "",
        "top" | "bottom" => "[5] X",
        _ => " X",
    };
    format!("N = {word}{value} : {{ Body }}")
}

/// The kind of the token that is the whole text.
fn sole_token(text: &str) -> Option<Kind> {
    let token = Lexer::new(text).token();
    (token.span.range() == (0..text.len())).then_some(token.kind)
}

fn is_identifier(text: &str) -> bool {
    matches!(sole_token(text), Some(Kind::Word | Kind::Variable)) && !text.starts_with('?')
}

/// Whether the string `text` reads back as itself with no quotes.
pub fn is_bare_word(text: &str) -> bool {
    sole_token(text) == Some(Kind::Word) && !matches!(text, "true" | "false" | "inf" | "now" | "null")
}

/// An error unless a relation that is written to may have this name.
pub fn check_relation_name(name: &str) -> Result<()> {
    check_identifier(name, "a relation")?;
    check_unreserved(name)?;
    check_writable(name)
}

pub(crate) fn check_identifier(name: &str, what: &str) -> Result<()> {
    if !is_identifier(name) {
        let message = format!("`{}` cannot name {what}: use a letter, then letters, digits and `_`", excerpt(name));
        return Err(Error::new(ErrorCode::Input, message));
    }
    Ok(())
}

pub(crate) fn check_unreserved(name: &str) -> Result<()> {
    let what = match name {
        _ if is_operator(name) => "an operator",
        _ if name == "between" || Predicate::from_name(name).is_some() => "a built-in literal",
        _ => return Ok(()),
    };
    Err(Error::new(ErrorCode::Syntax, format!("`{name}` is {what}, so it cannot name a relation: choose another name")))
}

pub(crate) fn check_writable(name: &str) -> Result<()> {
    if Relation::system(name).is_some() && name != crate::schema::VALUES {
        let message = format!("`{name}` is read-only, as the store keeps it: give your relation another name");
        return Err(Error::new(ErrorCode::Input, message));
    }
    Ok(())
}

/// Longer names are not compared, since that takes quadratic time.
const LONGEST_COMPARED: usize = 100;

/// The edits between two names, ignoring case and `_`, if there are at most `most`.
fn distance(a: &str, b: &str, most: usize) -> Option<usize> {
    if a.len().max(b.len()) > LONGEST_COMPARED {
        return None;
    }
    let fold = |name: &str| name.to_lowercase().replace('_', "");
    Some(strsim::osa_distance(&fold(a), &fold(b))).filter(|edits| *edits <= most)
}

/// The candidate that `name` is most likely a slip for.
pub(crate) fn nearest<S: AsRef<str> + Ord>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let most = name.chars().count().div_ceil(3);
    let scored = candidates.into_iter().filter_map(|other| Some((distance(name, other.as_ref(), most)?, other)));
    scored.filter(|(_, other)| other.as_ref() != name).min().map(|(_, other)| other)
}

/// Whether two names are so alike that one is probably a slip. Numbered names, such as `hop1` and `hop2`, are not.
pub fn are_near_twins(a: &str, b: &str) -> bool {
    let unnumbered = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let (short, long) = (a.len().min(b.len()), a.len().max(b.len()));
    // One letter is all that tells `cat` from `car`, but a plural or a swap is a slip in a short name too.
    let letters = |name: &str| name.bytes().map(usize::from).sum::<usize>();
    let may_differ = short >= 3 && (long > 3 || letters(a) == letters(b));
    long - short <= 3 && distance(a, b, usize::from(may_differ)).is_some() && unnumbered(a) != unnumbered(b)
}
