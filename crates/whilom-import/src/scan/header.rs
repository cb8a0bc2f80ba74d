//! Tells a header from a first row of data, which would be lost if it were taken for one.
//!
//! A heading stands out from the cells below it: `age` above numbers, or `2020` above amounts. A cell of data looks
//! like them. A row of words above more words shows nothing either way, and is taken for the header.

use whilom_core::Type;

use crate::spelling::evident_type;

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
        let class = |c: char| {
            if c.is_alphabetic() {
                'a'
            } else if c.is_numeric() {
                '9'
            } else {
                c
            }
        };
        let mut classes: Vec<_> = cell.chars().map(class).collect();
        classes.dedup();
        if classes.contains(&'9') || classes.contains(&'@') {
            Self::Code(String::from_iter(classes))
        } else {
            Self::Words
        }
    }
}

/// Compares each cell of the `first` row with its column in the rows `below`.
pub(crate) fn judge(first: &[&str], below: &[Vec<&str>]) -> FirstRow {
    let years: Vec<_> = first.iter().filter_map(|cell| year(cell)).collect();
    let is_near = |step: i32| (1..=25).contains(&step);
    let steps = || years.windows(2).map(|pair| pair[1] - pair[0]);
    let is_series = years.len() > 1 && (steps().all(is_near) || steps().all(|step| is_near(-step)));
    let (mut verdicts, mut stands_out) = (Vec::new(), false);
    for (at, &cell) in first.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        // Files that were joined end to end repeat their header.
        let others = below.iter().filter(|row| *row != first);
        let column: Vec<_> = others.filter_map(|row| row.get(at).copied()).filter(|cell| !cell.is_empty()).collect();
        let most = |test: &dyn Fn(&str) -> bool| 2 * column.iter().filter(|cell| test(cell)).count() >= column.len();
        let look = Look::of(cell);
        let is_alike = most(&|other| Look::of(other) == look);
        let is_above_years = !column.is_empty() && most(&|other| year(other).is_some());
        stands_out |= !is_alike && column.iter().all(|other| evident_type(other).is_some());
        verdicts.push(match &look {
            _ if year(cell).is_some() && is_series && (years.len() > 2 || !is_above_years) => FirstRow::Header,
            _ if year(cell).is_some() && !is_above_years => FirstRow::Doubtful(at),
            Look::Value(_) if is_alike => FirstRow::Data(at),
            Look::Code(classes) if is_alike && !classes.contains('a') && !column.is_empty() => FirstRow::Data(at),
            Look::Code(_) if is_alike && !column.is_empty() => FirstRow::Doubtful(at),
            Look::Value(kind) if *kind != Type::Time => FirstRow::Doubtful(at),
            _ if column.contains(&cell) => FirstRow::Doubtful(at),
            _ => FirstRow::Header,
        });
    }
    let gravest = verdicts.iter().find(|verdict| matches!(verdict, FirstRow::Data(_)));
    let gravest = gravest.or_else(|| verdicts.iter().find(|verdict| matches!(verdict, FirstRow::Doubtful(_))));
    match gravest.copied().unwrap_or(FirstRow::Header) {
        FirstRow::Data(at) if stands_out => FirstRow::Doubtful(at),
        // With no word in it, a row is a header only if it plainly is.
        FirstRow::Doubtful(at) if first.iter().all(|cell| cell.is_empty() || evident_type(cell).is_some()) => {
            FirstRow::Data(at)
        }
        verdict => verdict,
    }
}

fn year(cell: &str) -> Option<i32> {
    cell.parse().ok().filter(|year| cell.len() == 4 && (1500..2200).contains(year))
}
