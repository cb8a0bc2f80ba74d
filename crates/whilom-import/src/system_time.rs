//! The columns that say when a table believed each of its rows.
//!
//! They are read as columns of times that come before the relation's own, and are then split off.

use whilom_core::{Code, Dictionary, Error, ErrorCode, Interval, Result, Time, Type, Value};

use crate::columns::{Column, Found, Typing, position_of, same_name, take_chosen};
use crate::finish::YEAR_9999;
use crate::{Expected, ImportOptions, ImportedTable, input_error};

const USUAL: [&str; 2] = ["tx_from", "tx_to"];

impl ImportOptions {
    /// Whether they name a column of system time.
    pub fn replays(&self) -> bool {
        self.tx_from.is_some() || self.tx_to.is_some()
    }

    /// In a replay, the name of the column of ends.
    pub(crate) fn system_end(&self) -> Option<&str> {
        self.replays().then(|| self.tx_to.as_deref().unwrap_or(USUAL[1]))
    }
}

/// Takes the starts, and any ends, from a file's columns.
pub(crate) fn take(found: &mut Vec<Found>, options: &ImportOptions, expected: &Expected) -> Result<Vec<Column>> {
    if !options.replays() {
        return check_undecided(found, expected).map(|()| Vec::new());
    }
    let mut columns = Vec::new();
    for (usual, chosen) in USUAL.into_iter().zip([&options.tx_from, &options.tx_to]) {
        let taken = match chosen {
            _ if found.is_empty() && columns.iter().all(|own: &Column| own.position == 0) => Some((usual.into(), 0)),
            Some(chosen) => Some(take_chosen(found, chosen, usual)?.place()),
            None => position_of(found, usual)?.map(|at| found.remove(at).place()),
        };
        let (name, position) = match taken {
            Some(taken) => taken,
            None if columns.is_empty() => return Err(input_error("").hint("<tx_to> needs a <tx_from> too")),
            None => break,
        };
        columns.push(Column { nullable: true, ..Column::new(name, position, Typing::Fixed(Type::Time)) });
    }
    Ok(columns)
}

/// Rows with their system time as mere data would all hold at once, those that were withdrawn too.
fn check_undecided(found: &[Found], expected: &Expected) -> Result<()> {
    let known = || expected.columns.iter().flatten().filter_map(|column| column.name.as_deref());
    let is_unclaimed =
        |usual: &str| found.iter().any(|own| own.is(usual)) && !known().any(|name| same_name(name, usual));
    if !expected.may_replay || !USUAL.into_iter().all(is_unclaimed) {
        return Ok(());
    }
    let fix = "pass <tx_from> tx_from and <tx_to> tx_to to replay them as transactions, or declare the relation with \
               these columns to keep them as data";
    Err(Error::new(ErrorCode::Ambiguous, "the columns tx_from and tx_to seem to say when each row was believed; ")
        .hint(fix))
}

/// How many of a table's first columns are those that [`take`] gave.
pub(crate) fn count<'a>(mut names: impl Iterator<Item = &'a str>, options: &ImportOptions) -> usize {
    let has_end = options.tx_to.is_some() || names.nth(1).is_some_and(|name| same_name(name, USUAL[1]));
    if options.replays() { 1 + usize::from(has_end) } else { 0 }
}

impl ImportedTable {
    /// Moves the system time from the columns to `periods`. `locate` tells an error its row's line.
    pub(crate) fn split_system_time(
        &mut self,
        options: &ImportOptions,
        dictionary: &Dictionary,
        locate: impl Fn(usize, Error) -> Error,
    ) -> Result<()> {
        let count = count(self.names.iter().map(|name| &**name), options);
        let (names, columns) =
            (Vec::from_iter(self.names.drain(..count)), Vec::from_iter(self.rows.columns.drain(..count)));
        self.types.drain(..count);
        let time = |code: Code| if let Value::Time(time) = dictionary.value(code) { Some(time) } else { None };
        for (row, &start) in columns.first().into_iter().flatten().enumerate() {
            let refuse = |message: String| Err(locate(self.lines.of(row), input_error(message)));
            let Some(from) = time(start).filter(|from| from.is_finite()) else {
                return refuse(format!("{} needs the instant at which the row was first believed", names[0]));
            };
            let to = columns.get(1).and_then(|ends| time(ends[row])).filter(|to| *to < YEAR_9999).unwrap_or(Time::INF);
            if to < from {
                let (from, to) = (from.short(), to.short());
                return refuse(format!("the row's system time ends at {to}, before it starts at {from}"));
            }
            self.periods.push(Interval::new(from, to));
        }
        Ok(())
    }
}
