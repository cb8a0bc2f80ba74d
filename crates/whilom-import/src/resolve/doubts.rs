//! Warnings about what can be imported, but may not be what the file's author meant.

use std::cell::LazyCell;

use foldhash::HashMap;
use whilom_core::{Code, Dictionary, Message, Type, hinted};

use crate::quoted;
use crate::scan::{Scanned, header};
use crate::spelling::dates::TimeFormat;
use crate::spelling::numbers::{self, Decimal};
use crate::spelling::spelled_dates::{self, FIRST_SHORT_YEAR};
use crate::spelling::{Cell, Dialect, Reading, USUAL, is_missing};

/// How many cells of a column show what it mostly holds.
pub(super) const HINT_ROWS: usize = 200;

/// Words that head a column of labels, whatever they look like.
const LABELS: [&str; 9] = ["version", "ver", "release", "revision", "chapter", "section", "clause", "code", "id"];

/// Two cells of a column that differ, and spell one number.
pub(crate) struct Collision {
    /// Whether they may be two things, as versions `1.1` and `1.10` are, and `1.5` and `1.50` are not.
    pub may_differ: bool,
    pub warning: String,
}

/// Looks for two texts with one code, given the codes of each thread's texts. In JSON a number is surely a number, so
/// there is nothing to look for.
pub(crate) fn collision(file: &Scanned, column: usize, decimal: Decimal, codes: &[Vec<Code>]) -> Option<Collision> {
    let spelled =
        || file.texts_of(column).zip(codes.iter().flatten()).filter(|(text, _)| !is_missing(text, file.dialect));
    let mut padded = HashMap::<Code, &str>::default();
    for (text, &code) in
        spelled().filter(|(text, _)| file.dialect != Dialect::Json && numbers::is_padded(text, decimal))
    {
        padded.entry(code).and_modify(|least| *least = text.min(least)).or_insert(text);
    }
    if padded.is_empty() {
        return None;
    }
    let mut integers = padded.clone();
    let small = file.batch.columns[column].iter().filter(|&&code| code < Dictionary::FIRST_ENTRY);
    let small = small.filter_map(|code| integers.remove(code).map(|other| (code.to_string(), other)));
    let texts = spelled().filter_map(|(text, code)| {
        padded.get(code).filter(|other| **other != text).map(|&other| (text.to_owned(), other))
    });
    let name = &file.columns.all[column].name;
    let is_label = is_label(name);
    let is_amount = LazyCell::new(|| spelled().any(|(text, _)| is_surely_amount(text, decimal)));
    let may_differ = |a: &str, b: &str| match [tail(a, decimal), tail(b, decimal)] {
        [a, b] if a == b => false,
        _ if is_label => true,
        // Version 1.10 follows 1.9, and a code such as `1e3` is often hexadecimal.
        tails => {
            let is_tenth = tails.iter().all(|tail| matches!(tail.get(1..), Some("1" | "10")));
            (is_tenth || tails.iter().any(|tail| tail.starts_with(['e', 'E']))) && !*is_amount
        }
    };
    let pairs = texts.chain(small).map(|(a, b)| (!may_differ(&a, b), a, b));
    let (are_same, a, b) = pairs.min()?;
    let (a, b) = (quoted(&a), quoted(b));
    let warning = if are_same {
        format!("{a} and {b} in column {name} are read as one number; to keep them apart, declare it as a string")
    } else {
        format!(
            "column {name} is read as strings, since {a} and {b} would be one number; for a number, declare its type"
        )
    };
    Some(Collision { may_differ: !are_same, warning })
}

/// Whether a column's name says that it holds labels.
pub(super) fn is_label(name: &str) -> bool {
    name.split('_').any(|word| LABELS.contains(&word))
}

/// Whether a number has what no version or code has: a minus, a signed exponent, or a fraction such as `.05`.
fn is_surely_amount(text: &str, decimal: Decimal) -> bool {
    let fraction = text.split_once(decimal.marks().0).map_or("", |(_, fraction)| fraction);
    text.contains(['-', '+']) || (fraction.len() > 1 && fraction.starts_with('0'))
}

/// Says which century the years of two digits were given.
pub(crate) fn century(file: &Scanned, column: usize, format: TimeFormat) -> Option<Message> {
    let cells = file.texts_of(column).map(|raw| Cell::new(raw, file.dialect));
    let short =
        cells.filter_map(|cell| cell.text().filter(|text| spelled_dates::has_short_year(text)).map(String::from));
    let (time, text) = short.filter_map(|text| Some((format.spelled(&text)?, text))).max()?;
    let (name, text, time, last) = (&file.columns.all[column].name, quoted(&text), time.short(), FIRST_SHORT_YEAR + 99);
    Some(format!(
        "the years in {name} have two digits, and are read as {FIRST_SHORT_YEAR} to {last}, in the 1900s from 69 and else \
         in the 2000s: {text} is {time}; write all four for another century"
    ).into())
}

/// A column that is known to hold numbers takes the nearest to one that has too many digits.
pub(crate) fn rounding(file: &Scanned, column: usize, decimal: Decimal) -> Option<Message> {
    let known = Some(&file.columns.all[column]).filter(|column| !column.typing.is_open())?;
    let text = quoted(file.texts_of(column).filter(|text| numbers::is_rounded(text, decimal)).min()?);
    Some(format!("rounded {text} in {} to a number's 38 digits; to keep it, declare it as a string", known.name).into())
}

/// A column that has held numbers so far reads a code such as `02134` as one too.
pub(crate) fn lost_zero(file: &Scanned, column: usize) -> Option<Message> {
    let name = &Some(&file.columns.all[column]).filter(|column| column.is_inherited)?.name;
    let is_code = |text: &&str| matches!(text.trim_start_matches('"').as_bytes(), [b'0', b'0'..=b'9', ..]);
    let text = quoted(file.texts_of(column).filter(is_code).min()?.trim_matches('"'));
    let cause = format!("{text} in {name} loses its leading zero, since the earlier rows have numbers there");
    Some(format!("{cause}; to keep codes, import them into a relation that declares the column a string").into())
}

/// A file that is one JSON object often holds its rows under a key.
pub(crate) fn wrapped_rows(file: &Scanned) -> Option<Message> {
    let has_objects = |json: &str| json.strip_prefix('[').is_some_and(|items| items.trim_start().starts_with('{'));
    let mut columns = (0..file.columns.arity()).filter(|_| file.dialect == Dialect::Json && file.batch.len == 1);
    let name = &file.columns.all[columns.find(|&column| file.texts_of(column).any(has_objects))?].name;
    Some(
        format!("the file is one row; if the objects in {name} are the rows, save that array as a file of its own")
            .into(),
    )
}

/// What follows a number's whole part, unless that is only zeros.
fn tail(text: &str, decimal: Decimal) -> &str {
    let tail = text.find([decimal.marks().0, 'e', 'E']).map_or("", |at| &text[at..]);
    if tail.trim_end_matches('0').ends_with(decimal.marks().0) { "" } else { tail }
}

/// Files with semicolons mostly come from where a point groups thousands.
pub(crate) fn decimal_point(file: &Scanned, column: usize, disputed: &str) -> Option<Message> {
    let (name, text) = (&file.columns.all[column].name, quoted(disputed));
    let warning =
        hinted(format!("took the point of {text} in {name} for decimal; "), "if it groups thousands, pass <decimal> ,");
    (file.dialect == Dialect::Delimited(b';')).then_some(warning)
}

/// A decoder puts U+FFFD for bytes that are not in its encoding.
pub(crate) fn lost_character(file: &Scanned, column: usize) -> Option<Message> {
    file.has_character(column, "\u{fffd}").then_some(())?;
    let row = file.cells_of(column).position(|text| text.is_some_and(|text| text.contains('\u{fffd}')))?;
    let (line, name) = (file.batch.lines.of(row), &file.columns.all[column].name);
    Some(hinted(
        format!("line {line} has \u{fffd} in {name}, which stands for bytes that were lost; "),
        "check <encoding>",
    ))
}

/// Says why a column that looks like one of numbers, bools or times became one of strings.
pub(crate) fn near_miss(file: &Scanned, column: usize, format: Option<TimeFormat>) -> Option<Message> {
    let cells = || {
        let cells = file.cells_of(column).enumerate().filter_map(|(row, raw)| Some((row, raw?)));
        cells.filter(|(_, raw)| !is_missing(raw, file.dialect))
    };
    let may_be_null =
        |raw: &str| Cell::new(raw, file.dialect).text().is_some_and(|text| header::MISSING.contains(&text));
    let fits = |reading: Reading, raw: &str| match (reading, Cell::new(raw, file.dialect)) {
        (Reading::Time(format), cell) => cell.text().and_then(|text| format.spelled(text)).is_some(),
        (_, cell) => matches!(cell, Cell::Open(_)) && reading.value(&cell).is_some(),
    };
    let sample: Vec<_> = cells().map(|(_, raw)| raw).filter(|raw| !may_be_null(raw)).take(HINT_ROWS).collect();
    let count = |reading: Reading| sample.iter().filter(|raw| fits(reading, raw)).count();
    let readings = USUAL.into_iter().rev().chain(format.map(Reading::Time));
    let (most, reading) = readings.map(|reading| (count(reading), reading)).max_by_key(|pair| pair.0)?;
    let (name, kind) =
        (&file.columns.all[column].name, reading.kind().filter(|_| most > 0 && 2 * most >= sample.len())?);
    let has_doubtful_mark =
        |raw: &str| raw.contains(',') || (reading == Reading::Number(Decimal::Comma) && raw.contains('.'));
    let is_odd = |raw: &str| {
        let cell = Cell::new(raw, file.dialect);
        reading.evident_value(&cell).is_none() || (kind == Type::Number && has_doubtful_mark(raw))
    };
    let odd = cells().find(|(_, raw)| !fits(reading, raw)).or_else(|| cells().find(|(_, raw)| is_odd(raw)));
    // Codes with leading zeros, long ids and phone numbers are strings on purpose.
    let (row, raw) = odd.filter(|(_, raw)| !raw.trim_start_matches('+').bytes().all(|byte| byte.is_ascii_digit()))?;
    let fix = match kind {
        _ if may_be_null(&raw) => "pass that text to <null>",
        Type::Number if has_doubtful_mark(&raw) => "pass <decimal>",
        _ => "correct the cell",
    };
    let (line, text) = (file.batch.lines.of(row), quoted(Cell::new(&raw, file.dialect).text()?));
    let cause = format!("column {name} is read as strings, since line {line} has {text}; for a {kind}, ");
    Some(hinted(cause, fix).and(" or declare its type"))
}

/// Spreadsheets often end with a row of sums.
pub(crate) fn totals_row(file: &Scanned) -> Option<Message> {
    let first = file.columns.all[..file.columns.arity()].iter().position(|column| column.position == 1)?;
    let number = file.batch.columns[first].last()?.checked_sub(Dictionary::FIRST_ENTRY)?;
    let &(_, thread) = file.runs.iter().rfind(|(rows, _)| *rows > 0)?;
    let text = file.texts[thread][first].spelled(number);
    let is_total =
        ["total", "totals", "grand total"].iter().any(|w| text.trim_end_matches(':').eq_ignore_ascii_case(w));
    let line = file.batch.lines.of(file.batch.len - 1);
    is_total.then(|| {
        format!("line {line} starts with {text:?} and is imported as a row; remove it if it sums the others").into()
    })
}

/// A last line that stands apart and fills only its first cell is more often a note than a row.
pub(crate) fn footnote(file: &Scanned) -> Option<Message> {
    let (last, lines) = (file.batch.len.checked_sub(1).filter(|&last| last > 0)?, &file.batch.lines);
    let data = &file.columns.all[..file.columns.arity()];
    let is_empty =
        |column: usize| file.cells_of(column).nth(last).flatten().is_some_and(|text| is_missing(&text, file.dialect));
    let is_apart = lines.of(last) > lines.of(last - 1) + 1 && lines.of(last - 1) - lines.of(0) == last - 1;
    let is_note = is_apart && (0..data.len()).all(|column| data[column].position == 1 || is_empty(column));
    (is_note && file.dialect != Dialect::Json && data.len() > 1).then(|| {
        format!("line {} stands apart and is imported as a row; remove it if it is a note", lines.of(last)).into()
    })
}

/// Tab-separated files often quote nothing, and then two stray quotes make one cell of all the rows between them.
pub(crate) fn swallowed_rows(file: &Scanned, column: usize) -> Option<Message> {
    (file.dialect == Dialect::Delimited(b'\t') && file.has_character(column, "\t")).then_some(())?;
    let tabs_a_row = file.columns.roles.len().saturating_sub(1).max(1);
    let holds_rows = |text: &str| text.contains(['\n', '\r']) && text.matches('\t').count() >= tabs_a_row;
    let line =
        file.batch.lines.of(file.cells_of(column).position(|text| text.is_some_and(|text| holds_rows(&text)))?);
    Some(
        format!("a quoted cell on line {line} runs over lines that look like rows; if they are, remove its quotes")
            .into(),
    )
}
