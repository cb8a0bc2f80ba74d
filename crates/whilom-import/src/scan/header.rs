//! Tells a header from a first row of data, which would be lost if it were taken for one.
//!
//! A heading stands out from the cells below it: `age` above numbers, or `2020` above amounts. A cell of data looks
//! like them. A row of words above more words shows nothing either way, and is taken for the header.

use whilom_core::Type;

use crate::spelling::evident_type;

/// What programs and people write where they have no value.
pub(crate) const MISSING: [&str; 18] = [
    "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "none", "\\N", "unknown", "TBD", "-", "--",
    "?", ".",
];

/// Words that often head a column, and are seldom a cell of one.
const USUAL_HEADINGS: &str = "address category city country date description email item key label product region state title type url value year";

/// What a file's first row seems to be. A number is the position of the cell that shows it.
#[derive(Clone, Copy)]
pub(crate) enum FirstRow {
    Header,
    /// It may be either.
    Doubtful(usize),
    Data(usize),
}

/// What a cell looks like, whatever it says.
#[derive(PartialEq, Eq)]
enum Look {
    Words,
    Value(Type),
    /// Text with digits or an `@`, with `a` for each run of letters and `9` for each of digits: `E-107` is `a-9`.
    Code(String),
}

impl Look {
    fn of(cell: &str) -> Self {
        if let Some(kind) = evident_type(cell) {
            return Self::Value(kind);
        }
        let shape = shape(&cell.to_lowercase());
        if shape.contains(['9', '@']) { Self::Code(shape) } else { Self::Words }
    }
}

/// A cell of the first row, and those below it that are not empty.
struct Column<'a> {
    top: &'a str,
    below: Vec<&'a str>,
}

/// Compares each cell of the `first` row with its column in the rows `below`.
pub(crate) fn judge(first: &[&str], below: &[Vec<&str>]) -> FirstRow {
    let column = |(at, &top)| {
        // Files that were joined end to end repeat their header.
        let cells = below.iter().filter(|row| *row != first).filter_map(|row| row.get(at).copied());
        Column { top, below: cells.filter(|cell: &&str| !cell.is_empty()).collect() }
    };
    let columns: Vec<_> = first.iter().enumerate().map(column).collect();
    let years: Vec<_> = first.iter().filter_map(|cell| year(cell)).collect();
    let steps: Vec<_> = years.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let is_series =
        !steps.is_empty() && [1, -1].iter().any(|way| steps.iter().all(|by| (1..=25).contains(&(way * by))));
    let is_even = steps.len() > 1 && steps.iter().all(|&step| step == steps[0]);
    let are_years_below = columns.iter().filter(|column| year(column.top).is_some()).all(Column::is_above_years);
    let has_usual_heading = first.iter().any(|cell| is_usual_heading(cell));
    let standing_out = columns.iter().filter(|column| column.stands_out()).count();
    let has_heading = has_usual_heading || columns.iter().any(Column::is_name_above_values);
    let verdict = |(at, column): (usize, &Column)| {
        let (cell, look, is_filled) = (column.top, Look::of(column.top), !column.below.is_empty());
        let is_alike = column.most(|other| Look::of(other) == look);
        if year(cell).is_some() {
            return match (is_series, column.is_above_years()) {
                (true, false) => FirstRow::Header,
                (true, true) if is_even && has_usual_heading => FirstRow::Header,
                (true, true) if is_even || has_usual_heading || !are_years_below => FirstRow::Doubtful(at),
                (false, false) => FirstRow::Doubtful(at),
                (_, true) => FirstRow::Data(at),
            };
        }
        match &look {
            // A data frame's index has no heading, and comes first.
            _ if cell.is_empty() && (at == 0 || !is_filled || has_heading || is_series) => FirstRow::Header,
            _ if cell.is_empty() => FirstRow::Doubtful(at),
            Look::Value(_) if is_alike => FirstRow::Data(at),
            Look::Code(shape) if is_alike && !shape.contains('a') && is_filled => FirstRow::Data(at),
            Look::Code(_) if is_alike && is_filled => FirstRow::Doubtful(at),
            Look::Value(kind) if *kind != Type::Time => FirstRow::Doubtful(at),
            _ if column.below.contains(&cell) || column.shares(is_address) => FirstRow::Doubtful(at),
            // The signs that follow are weaker, and one plain heading outweighs them.
            _ if has_heading => FirstRow::Header,
            _ if MISSING.contains(&cell) && column.is_above_values() => FirstRow::Data(at),
            _ if MISSING.contains(&cell) || is_address(cell) || column.is_of_one_kind() => FirstRow::Doubtful(at),
            // One `<5` above numbers may be a number itself. Several are ranges.
            Look::Code(_) if standing_out == 1 && column.stands_out() => FirstRow::Doubtful(at),
            _ => FirstRow::Header,
        }
    };
    let verdicts: Vec<_> = columns.iter().enumerate().map(verdict).collect();
    let gravest = verdicts.iter().find(|verdict| matches!(verdict, FirstRow::Data(_)));
    let gravest = gravest.or_else(|| verdicts.iter().find(|verdict| matches!(verdict, FirstRow::Doubtful(_))));
    match gravest.copied().unwrap_or(FirstRow::Header) {
        FirstRow::Data(at) if standing_out > 0 => FirstRow::Doubtful(at),
        // With no word in it, a row is a header only if it plainly is.
        FirstRow::Doubtful(at) if first.iter().all(|cell| cell.is_empty() || evident_type(cell).is_some()) => {
            FirstRow::Data(at)
        }
        verdict => verdict,
    }
}

impl Column<'_> {
    /// Whether at least half of the cells below pass a test.
    fn most(&self, test: impl Fn(&str) -> bool) -> bool {
        2 * self.below.iter().filter(|cell| test(cell)).count() >= self.below.len()
    }

    /// Whether the top cell passes a test, and so do most of those below it.
    fn shares(&self, test: impl Fn(&str) -> bool) -> bool {
        test(self.top) && !self.below.is_empty() && self.most(test)
    }

    fn is_above_years(&self) -> bool {
        !self.below.is_empty() && self.most(|cell| year(cell).is_some())
    }

    fn is_above_values(&self) -> bool {
        let is_value = |cell: &str| evident_type(cell).is_some();
        self.below.iter().any(|cell| is_value(cell)) && self.most(|cell| is_value(cell) || MISSING.contains(&cell))
    }

    /// Whether all cells below are numbers, bools or times, and the top one is something else.
    fn stands_out(&self) -> bool {
        let look = Look::of(self.top);
        let is_unlike =
            !self.top.is_empty() && !MISSING.contains(&self.top) && !self.most(|cell| Look::of(cell) == look);
        is_unlike && self.below.iter().all(|cell| evident_type(cell).is_some())
    }

    fn is_name_above_values(&self) -> bool {
        let is_word = self.top.starts_with(char::is_alphabetic) && evident_type(self.top).is_none();
        is_word && !MISSING.contains(&self.top) && self.is_above_values()
    }

    /// Whether the top cell shares with those below it something that few headings have.
    fn is_of_one_kind(&self) -> bool {
        let is_answer = |cell: &str| ["yes", "no", "y", "n", "t", "f", "on", "off"].contains(&&*cell.to_lowercase());
        let is_time = |cell: &str| evident_type(cell) == Some(Type::Time) || MISSING.contains(&cell);
        let is_code = |cell: &str| matches!(Look::of(cell), Look::Code(_));
        let has_mark = |mark| self.shares(|cell| cell.contains(mark) && evident_type(cell).is_none());
        let top = shape(self.top);
        let is_same_shape = |cell: &&str| match &*top {
            "a" | "Aa" => false,
            "A" => cell.len() > 1 && cell.len() == self.top.len() && shape(cell) == top,
            _ => shape(cell) == top,
        };
        self.shares(is_answer)
            || self.shares(is_time)
            || self.shares(is_code)
            || ['/', '\\', '.', ':', '#', '{', '['].into_iter().any(has_mark)
            || (self.below.len() > 1 && self.below.iter().all(is_same_shape))
    }
}

/// A text with `A` for each run of capitals, `a` for each of other letters and `9` for each of digits.
fn shape(cell: &str) -> String {
    let class = |c: char| match c {
        _ if c.is_uppercase() => 'A',
        _ if c.is_alphabetic() => 'a',
        _ if c.is_numeric() => '9',
        _ => c,
    };
    let mut classes: Vec<_> = cell.chars().map(class).collect();
    classes.dedup();
    String::from_iter(classes)
}

/// Whether a cell is an e-mail address, a URL, a UUID or a hash.
fn is_address(cell: &str) -> bool {
    let is_email = cell.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
    let is_hash = cell.len() >= 16 && cell.chars().all(|c| c.is_ascii_hexdigit() || "-:".contains(c));
    !cell.contains(' ') && (is_email || is_hash || cell.contains("://"))
}

fn is_usual_heading(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    let last_word = cell.rsplit([' ', '_']).next().unwrap_or_default();
    USUAL_HEADINGS.split(' ').any(|heading| heading == cell) || ["name", "id", "code"].contains(&last_word)
}

fn year(cell: &str) -> Option<i32> {
    cell.parse().ok().filter(|year| cell.len() == 4 && (1500..2200).contains(year))
}
