//! Matches a file's header with the relation's columns and the two validity columns.

use whilom_core::{Error, ErrorCode, Message, Name, Result, Term, Type, hinted};
use whilom_lang::limits::ARITY as MAX_ARITY;

use crate::{Expected, ExpectedColumn, ImportOptions, at_cell, input_error, quoted};

const VALIDITY: [&str; 2] = ["valid_from", "valid_to"];
/// From this many matching columns on, a message lists only those that do not match.
const MANY_COLUMNS: usize = 8;

/// A file's columns. A file with no rows at all has none.
#[derive(Default)]
pub(crate) struct Header {
    pub headings: Vec<Heading>,
    pub line: usize,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Heading {
    Named(String),
    Unnamed,
    /// It has no name and nothing under it.
    Margin,
}

/// What is done with the cells of one of the file's columns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// They fill this column of the relation.
    Data(usize),
    Validity {
        is_end: bool,
    },
    Ignored,
    /// They must be empty.
    Empty,
}

/// What decides a column's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Typing {
    /// A declaration, the store or the heading gives it.
    Fixed(Type),
    /// Each cell has its own.
    Any,
    /// The cells decide on one for all.
    Inferred,
    /// The column is declared with no type. The cells decide, and in JSON they may have several.
    Free,
}

impl Typing {
    /// Whether the cells decide.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Inferred | Self::Free)
    }
}

#[derive(Clone)]
pub(crate) struct Column {
    pub name: Name,
    /// Where it stands in the file, from 1; 0 for a validity column that the file lacks.
    pub position: usize,
    pub typing: Typing,
    /// Whether it is declared with a `?`.
    pub nullable: bool,
    /// Whether it refuses `null`.
    pub required: bool,
    /// Whether it is declared `string` with no `?`, so that any text in it, even none, is a string.
    pub is_text: bool,
    /// Whether its type comes from earlier rows, and not from a declaration.
    pub is_inherited: bool,
}

impl Column {
    pub fn new(name: Name, position: usize, typing: Typing) -> Self {
        Self { name, position, typing, nullable: false, required: false, is_text: false, is_inherited: false }
    }

    /// The error for a cell with no value, where the column needs one.
    pub fn refuse_null(&self, state: &str) -> Error {
        let declare = match self.typing {
            Typing::Fixed(kind) if !self.nullable => format!(" declare it `{kind}?` if it is in no key,"),
            _ => String::new(),
        };
        input_error(format!("{} {state}, and its column takes no null; fill it in,{declare} ", self.name))
            .hint("or pass <skip_incomplete> to leave out such rows")
    }
}

#[derive(Clone)]
pub(crate) struct Columns {
    /// In the file's order.
    pub roles: Vec<Role>,
    /// The relation's columns in its order, then the starts and the ends.
    pub all: Vec<Column>,
}

/// One of the file's columns.
pub(crate) struct Found<'a> {
    at: usize,
    name: Option<&'a str>,
    /// From a heading such as `wait:duration`.
    typing: Option<Typing>,
}

impl Columns {
    pub fn new(
        header: &Header,
        options: &ImportOptions,
        expected: &Expected,
        warnings: &mut Vec<Message>,
    ) -> Result<Self> {
        let mut found: Vec<_> = header.headings.iter().enumerate().filter_map(Found::new).collect();
        let mut roles = vec![Role::Empty; header.headings.len()];
        found.iter().for_each(|column| roles[column.at] = Role::Ignored);
        let matched = take_validity(&mut found, options, expected).and_then(|validity| {
            let mut all = crate::system_time::take(&mut found, options, expected)?;
            all.extend(match &expected.columns {
                None if header.headings.is_empty() => {
                    return Err(input_error("the data is empty; declare its relation to load it with no rows"));
                }
                None => new_columns(&found)?,
                Some(known) if header.headings.is_empty() => known_columns(known, None, expected),
                Some(known) => known_columns(known, Some(&pair(&found, known, expected, warnings)?), expected),
            });
            all.extend(validity);
            Ok(all)
        });
        let all = matched.map_err(|error| at_cell(header.line.max(1), 1, error))?;
        let arity = all.len() - 2;
        for (at, column) in all.iter().enumerate().filter(|(_, column)| column.position > 0) {
            roles[column.position - 1] =
                if at < arity { Role::Data(at) } else { Role::Validity { is_end: at > arity } };
        }
        Ok(Self { roles, all })
    }

    pub fn arity(&self) -> usize {
        self.all.len() - 2
    }

    /// Whether a column of the relation is in no column of the file, which is allowed only if that has no rows.
    pub fn lacks_data(&self) -> bool {
        self.all[..self.arity()].iter().any(|column| column.position == 0)
    }

    /// Whether the options make a cell with this role and text `null`.
    #[inline(always)]
    pub fn is_named_null(&self, role: Role, text: &str, options: &ImportOptions) -> bool {
        options.null.iter().any(|null| null == text) && !matches!(role, Role::Data(column) if self.all[column].is_text)
    }

    pub fn is_timed(&self) -> bool {
        self.all[self.arity()..].iter().any(|column| column.position > 0)
    }
}

impl<'a> Found<'a> {
    fn new((at, heading): (usize, &'a Heading)) -> Option<Self> {
        let (name, typing) = match heading {
            Heading::Named(text) => split_heading(text),
            Heading::Unnamed => return Some(Self { at, name: None, typing: None }),
            Heading::Margin => return None,
        };
        Some(Self { at, name: Some(name), typing })
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.is_some_and(|own| names_column(own, name))
    }

    /// Its name, and its position from 1.
    pub fn place(self) -> (Name, usize) {
        (self.identifier().into(), self.at + 1)
    }

    fn identifier(&self) -> String {
        match identifier(self.name.unwrap_or_default(), "column") {
            name if name.is_empty() => format!("column_{}", self.at + 1),
            name => name,
        }
    }
}

fn split_heading(heading: &str) -> (&str, Option<Typing>) {
    let typed = heading.rsplit_once(':').and_then(|(name, word)| match word.trim() {
        "any" => Some((name, Some(Typing::Any))),
        word => Type::ALL.into_iter().find(|kind| kind.name() == word).map(|kind| (name, Some(Typing::Fixed(kind)))),
    });
    typed.unwrap_or((heading, None))
}

/// Whether a heading and a name are the same but for case, spaces and punctuation.
pub(crate) fn same_name(heading: &str, name: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(split_heading(heading).0).eq(letters(name))
}

/// The same, or whether `name` is what a heading that starts with a digit becomes.
pub(crate) fn names_column(heading: &str, name: &str) -> bool {
    let is_numbered = |rest: &str| rest.starts_with(char::is_numeric) && same_name(heading, rest);
    same_name(heading, name) || name.strip_prefix("column_").is_some_and(is_numbered)
}

/// The words of a heading or of a file's name, in lower case and joined by `_`. `prefix` goes before a leading digit.
pub(crate) fn identifier(text: &str, prefix: &str) -> String {
    let lower = text.to_lowercase();
    let name = Vec::from_iter(lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())).join("_");
    if name.starts_with(char::is_numeric) { format!("{prefix}_{name}") } else { name }
}

/// Whether a heading with no type would be taken for the start or the end of the validity.
pub fn is_validity_name(heading: &str) -> bool {
    VALIDITY.iter().any(|name| same_name(heading, name))
}

fn take_validity(found: &mut Vec<Found>, options: &ImportOptions, expected: &Expected) -> Result<Vec<Column>> {
    let declared = expected.columns.iter().flatten().filter(|_| expected.declared).filter_map(|c| c.name.as_deref());
    let mut columns = Vec::new();
    for (usual, chosen) in VALIDITY.into_iter().zip([&options.valid_from, &options.valid_to]) {
        let taken = match chosen {
            Some(chosen) => Some(take_chosen(found, chosen, usual)?),
            None if declared.clone().any(|name| same_name(name, usual)) => None,
            None => {
                only(found, usual, |column| column.is(usual) && column.typing.is_none())?.map(|at| found.remove(at))
            }
        };
        let (name, position) = taken.map_or((usual.into(), 0), Found::place);
        columns.push(Column::new(name, position, Typing::Fixed(Type::Time)));
    }
    Ok(columns)
}

/// Takes the column that an option has `chosen`, by name or number.
pub(crate) fn take_chosen<'a>(found: &mut Vec<Found<'a>>, chosen: &str, option: &str) -> Result<Found<'a>> {
    let by_number = || found.iter().position(|column| chosen.parse() == Ok(column.at + 1));
    let option = || Message::default().term(Term::Option(option.into()));
    let missing = || input_error(option().and(format!(" {chosen} names none of the columns {}", list(&*found))));
    let at = position_of(found, chosen)?.or_else(by_number).ok_or_else(missing)?;
    Ok(found.remove(at))
}

pub(crate) fn position_of(found: &[Found], name: &str) -> Result<Option<usize>> {
    match only(found, name, |column| column.name == Some(name))? {
        None => only(found, name, |column| column.is(name)),
        exact => Ok(exact),
    }
}

fn only(found: &[Found], name: &str, fits: impl Fn(&Found) -> bool) -> Result<Option<usize>> {
    let first = found.iter().position(&fits);
    if first != found.iter().rposition(&fits) {
        return Err(input_error(format!("two columns are named {name}; rename or remove one")));
    }
    Ok(first)
}

fn list<'a>(found: impl IntoIterator<Item = &'a Found<'a>>) -> String {
    let name = |column: &Found| column.name.map_or((column.at + 1).to_string(), quoted);
    found.into_iter().take(MAX_ARITY).map(name).collect::<Vec<_>>().join(", ")
}

fn new_columns(found: &[Found]) -> Result<Vec<Column>> {
    if found.len() > MAX_ARITY {
        let message = format!("a relation has at most {MAX_ARITY} columns; declare it with those that are needed");
        return Err(Error::new(ErrorCode::Limit, message));
    }
    let mut columns: Vec<Column> = Vec::new();
    for column in found {
        let mut name = column.identifier();
        while columns.iter().any(|other| *other.name == name) {
            name = format!("{name}_{}", column.at + 1);
        }
        let typing = column.typing.unwrap_or(Typing::Inferred);
        columns.push(Column::new(name.into(), column.at + 1, typing));
    }
    Ok(columns)
}

fn known_columns(known: &[ExpectedColumn], paired: Option<&[&Found]>, expected: &Expected) -> Vec<Column> {
    let column = |(at, known): (usize, &ExpectedColumn)| {
        let found = paired.map(|paired| paired[at]);
        let name = || found.map_or(format!("column_{}", at + 1), Found::identifier).into();
        let otherwise = if expected.declared { Typing::Free } else { Typing::Inferred };
        let typing = known.kind.map(Typing::Fixed).or(found.and_then(|found| found.typing)).unwrap_or(otherwise);
        let (name, position) = (known.name.clone().unwrap_or_else(name), found.map_or(0, |found| found.at + 1));
        let is_text = expected.declared && known.kind == Some(Type::String) && !known.nullable;
        let is_inherited = !expected.declared && known.kind.is_some();
        Column { name, position, typing, nullable: known.nullable, required: known.required, is_text, is_inherited }
    };
    known.iter().enumerate().map(column).collect()
}

/// The file's column for each of the relation's.
fn pair<'a>(
    found: &'a [Found<'a>],
    known: &[ExpectedColumn],
    expected: &Expected,
    warnings: &mut Vec<Message>,
) -> Result<Vec<&'a Found<'a>>> {
    let relation = &expected.relation;
    let names: Vec<_> = known.iter().map(|column| column.name.as_deref().unwrap_or("_")).collect();
    let signature = format!("{relation}({})", names.join(", "));
    let mut by_name = Vec::new();
    for column in known {
        let at = column.name.as_deref().map(|name| position_of(found, name)).transpose();
        let at = if expected.declared { at? } else { at.unwrap_or(None) };
        by_name.push(at.flatten().filter(|&at| !by_name.contains(&Some(at))));
    }
    let missing = by_name.iter().position(Option::is_none);
    let unmatched = || found.iter().enumerate().filter(|&(at, _)| !by_name.contains(&Some(at))).map(|(_, found)| found);
    if missing.is_none() && (expected.declared || found.len() == known.len()) {
        if found.len() > known.len() {
            let fix = "pass <valid_from> or <valid_to> if one gives the validity, or add it with `alter relation`";
            warnings
                .push(hinted(format!("left out {}, which {signature} has no column for; ", list(unmatched())), fix));
        }
        return Ok(by_name.iter().flatten().map(|&at| &found[at]).collect());
    }
    if let Some(missing) = missing.filter(|_| expected.declared && found.iter().any(|column| column.name.is_some())) {
        return Err(input_error(format!(
            "the header has no column {} for {signature}, only {}; ",
            names[missing],
            list(found)
        ))
        .hint(
            "rename one, or pass <no_header> if there is none. If the columns have changed, declare the relation \
               again to rename them, or use `alter relation`",
        ));
    }

    let lacking = || Vec::from_iter(names.iter().zip(&by_name).filter(|(_, at)| at.is_none()).map(|(name, _)| *name));
    if found.len() != known.len() {
        let (has, wanted) = (found.len(), known.len());
        let fix = "<valid_from> and <valid_to> pick the validity columns, by name or number, and `alter relation` \
                   adds or drops a column";
        let message = match (list(unmatched()), lacking().join(", ")) {
            // Two long lists would hide the one name in which they differ.
            (new, gone) if by_name.iter().flatten().count() >= MANY_COLUMNS => {
                let parts = [("adds", new), ("lacks", gone)].into_iter().filter(|(_, names)| !names.is_empty());
                let parts = Vec::from_iter(parts.map(|(verb, names)| format!("{verb} {names}"))).join(" and ");
                format!("{relation} has {wanted} columns, and the data has {has}: it {parts}; ")
            }
            _ => format!("{signature} has {wanted} columns, and the data has {has}: {}; ", list(found)),
        };
        return Err(Error::new(ErrorCode::Arity, message).hint(fix));
    }
    if by_name.iter().enumerate().any(|(own, at)| at.is_some_and(|at| at != own)) {
        let message = format!("only some of {} match {signature}, and in another order; rename the rest", list(found));
        return Err(input_error(message));
    }
    if by_name.iter().any(Option::is_some) && known.iter().all(|column| column.name.is_some()) {
        let (own, theirs) = (list(unmatched()), lacking().join(", "));
        let message = format!("took {own} for {theirs} of {relation}, by position; ");
        warnings.push(hinted(message, "if they are other columns, add them with `alter relation`"));
    }
    Ok(found.iter().collect())
}
