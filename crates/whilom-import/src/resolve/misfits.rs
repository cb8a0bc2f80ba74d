//! Refuses a cell that does not fit the time pattern, where reading it without the pattern could mislead.
//!
//! One pattern serves a whole file, so ISO 8601 and epoch milliseconds are read beside it. But such a cell may also be
//! one of the pattern's own with a part missing or wrong.

use whilom_core::{Result, Time};

use crate::scan::Scanned;
use crate::spelling::{Cell, dates, time_pattern};
use crate::{input_error, quoted};

/// Checks a column that is read by `pattern`.
pub(crate) fn check(file: &Scanned, column: usize, pattern: &str) -> Result<()> {
    let text_of = |raw: &str| Cell::new(raw, file.dialect).text().unwrap_or_default().trim().to_owned();
    let fits = |text: &str| time_pattern::read(pattern, text).is_some();
    let (is_swapped, has_zone) = (time_pattern::swaps_iso_date(pattern), time_pattern::has_zone(pattern));
    let doubt = |text: &str| {
        let fix = match Time::parse(text) {
            Some(time) if !time.is_finite() => None,
            Some(_) if is_swapped => Some("write its day before its month, or pass another <time_format>"),
            Some(_) if has_zone && !dates::has_offset(text) => {
                Some("add its zone or its offset, as <time_format> has it")
            }
            Some(_) => None,
            None => dates::plain(text.strip_suffix(".0").unwrap_or(text))
                .map(|_| "write it as the column's other times are, or pass another <time_format>"),
        };
        fix.filter(|_| !fits(text))
    };
    let texts = || file.texts_of(column).map(text_of);
    if !texts().any(|text| doubt(&text).is_some()) {
        return Ok(());
    }
    // A column in which nothing fits is written in another way throughout, though its cells must show which.
    let cells = || file.cells_of(column).map(|raw| text_of(&raw.unwrap_or_default()));
    let days = || texts().filter_map(|text| iso_month_and_day(&text));
    let may_be_swapped = is_swapped && days().all(|(_, day)| day <= 12) && days().any(|(month, day)| month != day);
    if !may_be_swapped && !cells().any(|text| fits(&text)) {
        return Ok(());
    }
    let first = cells().enumerate().find_map(|(row, text)| Some((row, doubt(&text)?, text)));
    first.map_or(Ok(()), |(row, fix, text)| {
        let cause = format!("{} in {} does not fit {pattern}; ", quoted(&text), file.columns.all[column].name);
        Err(file.at_row(row, column, input_error(cause).hint(fix)))
    })
}

fn iso_month_and_day(text: &str) -> Option<(u8, u8)> {
    let date = Time::parse(text).map(|_| text.trim_start_matches('-'))?;
    Some((date.get(5..7)?.parse().ok()?, date.get(8..10)?.parse().ok()?))
}
