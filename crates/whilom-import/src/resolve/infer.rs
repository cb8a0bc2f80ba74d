//! Chooses one reading for each column, from its declaration, its cells and the rest of the file.

use whilom_core::{Error, Guard, Message, Result, Time, Type, Value, hinted, parallel};

use super::doubts;
use crate::columns::Typing;
use crate::scan::Scanned;
use crate::spelling::dates::TimeFormat;
use crate::spelling::numbers::{self, Decimal};
use crate::spelling::{Cell, Dialect, Reading, USUAL};
use crate::{ImportOptions, input_error, quoted};

const POINT: Reading = Reading::Number(Decimal::Point);
const COMMA: Reading = Reading::Number(Decimal::Comma);

/// What one column's cells allow.
struct Evidence<'a> {
    /// The readings that fit every cell, the likeliest first.
    readings: Vec<Reading<'a>>,
    /// A cell to which two of them give different values.
    disputed: Option<&'a str>,
    /// Whether some cell rules out one spelling of its type, as `13/04/2024` rules out a month first.
    is_telling: bool,
}

/// A reading for each column, the validity's too.
pub(crate) fn readings<'a>(
    file: &'a Scanned,
    options: &ImportOptions,
    format: Option<TimeFormat<'a>>,
    guard: &Guard,
    warnings: &mut Vec<Message>,
) -> Result<Vec<Reading<'a>>> {
    let weigh = |column| Evidence::of(file, column, candidates(file, column, options, format), guard);
    let evidence = parallel::map(file.threads(guard), (0..file.columns.all.len()).collect(), weigh)?;
    let shown: Vec<_> =
        evidence.iter().filter(|e| e.is_telling && e.readings.len() == 1).map(|e| e.readings[0]).collect();
    let choose = |(column, evidence): (usize, &Evidence<'a>)| {
        let Some(disputed) = evidence.disputed.filter(|_| evidence.readings.len() > 1) else {
            return Ok(evidence.readings.first().copied().unwrap_or(Reading::STRING));
        };
        // A file is written in one way throughout, so its other columns may settle this one.
        let settled: Vec<_> = evidence.readings.iter().filter(|reading| shown.contains(reading)).collect();
        match settled[..] {
            [&COMMA] if !disputed.contains(',') => Err(ambiguity(file, column, disputed, COMMA)),
            [&reading] => Ok(reading),
            _ if evidence.readings[0] == POINT && !file.texts_of(column).any(|text| text.contains(',')) => {
                warnings.extend(doubts::decimal_point(file, column, disputed));
                Ok(POINT)
            }
            _ => Err(ambiguity(file, column, disputed, evidence.readings[0])),
        }
    };
    let mut readings = evidence.iter().enumerate().map(choose).collect::<Result<Vec<_>>>()?;
    for column in (0..readings.len()).filter(|&column| file.columns.all[column].typing.is_open()) {
        if readings[column] == Reading::STRING && options.decimal.is_none() {
            readings[column] = grouped_numbers(file, column, &readings).unwrap_or(Reading::STRING);
        }
    }
    Ok(readings)
}

/// Alone, `1,234,567` may be a list and `1.234.567` a code. Beside a column of decimals, they are numbers.
fn grouped_numbers<'a>(file: &Scanned, column: usize, readings: &[Reading<'a>]) -> Option<Reading<'a>> {
    let fits = |&decimal: &Decimal| {
        let shows_mark = |(other, reading): (usize, &Reading)| {
            *reading == Reading::Number(decimal) && file.texts_of(other).any(|text| text.contains(decimal.marks().0))
        };
        file.texts_of(column).all(|text| text.is_empty() || numbers::exact(text, decimal).is_some())
            && file.texts_of(column).any(|text| numbers::is_plainly_grouped(text, decimal))
            && readings.iter().enumerate().any(shows_mark)
    };
    [Decimal::Point, Decimal::Comma].into_iter().find(fits).map(Reading::Number)
}

fn candidates<'a>(
    file: &Scanned,
    column: usize,
    options: &ImportOptions,
    format: Option<TimeFormat<'a>>,
) -> Vec<Reading<'a>> {
    let typing = file.columns.all[column].typing;
    let has_comma = || file.texts_of(column).any(|text| text.contains(','));
    let mut readings = match (options.decimal, file.dialect) {
        (Some(','), Dialect::Delimited(_)) => vec![COMMA],
        (Some(_), _) | (_, Dialect::Json) => vec![POINT],
        _ if typing == Typing::Fixed(Type::Number) => vec![POINT, COMMA],
        // Between commas, "1,5" and "1,234" are as likely lists as numbers.
        (_, Dialect::Delimited(b',')) if has_comma() && !file.texts_of(column).any(|text| text.contains('.')) => vec![],
        (_, Dialect::Delimited(b',')) => vec![POINT],
        _ => vec![POINT, COMMA],
    };
    readings.extend(format.map_or(USUAL[3..].to_vec(), |format| vec![Reading::Time(format)]));
    match typing {
        Typing::Any => vec![Reading::Any],
        Typing::Fixed(kind @ (Type::Number | Type::Time)) => {
            readings.into_iter().filter(|r| r.kind() == Some(kind)).collect()
        }
        Typing::Fixed(kind) => vec![Reading::Plain(kind)],
        Typing::Inferred | Typing::Free => {
            readings.extend([Type::Bool, Type::Duration, Type::Statement, Type::Node].map(Reading::Plain));
            readings
        }
    }
}

impl<'a> Evidence<'a> {
    fn of(file: &'a Scanned, column: usize, readings: Vec<Reading<'a>>, guard: &Guard) -> Result<Self> {
        let typing = file.columns.all[column].typing;
        let is_fixed = matches!(typing, Typing::Fixed(_) | Typing::Any);
        let mut evidence = Self { readings, disputed: None, is_telling: false };
        let mut has_value = !is_fixed && file.has_small_integers(column);
        if has_value {
            evidence.readings.retain(|reading| matches!(reading, Reading::Number(_)));
        }
        for (count, raw) in file.texts_of(column).enumerate() {
            if evidence.readings.len() <= usize::from(is_fixed) {
                break;
            }
            if count % 4096 == 0 {
                guard.check(0)?;
            }
            let cell = Cell::new(raw, file.dialect);
            if !cell.is_empty() {
                has_value |= evidence.weigh(raw, &cell, is_fixed);
            }
        }
        let is_only_dots = evidence.readings == [COMMA] && !file.texts_of(column).any(|text| text.contains(','));
        if !is_fixed && (!has_value || (is_only_dots && evidence.is_telling)) {
            evidence.readings.clear();
        }
        if evidence.readings.is_empty() && typing == Typing::Free && file.dialect == Dialect::Json {
            evidence.readings.push(Reading::Any);
        }
        Ok(evidence)
    }

    /// Drops the readings that a cell does not fit, and says whether the cell is more than the word `inf`.
    fn weigh(&mut self, raw: &'a str, cell: &Cell, is_fixed: bool) -> bool {
        let read = |reading: &Reading| if is_fixed { reading.value(cell) } else { reading.evident_value(cell) };
        let values: smallvec::SmallVec<[_; 2]> = self.readings.iter().map(read).collect();
        let first = values.iter().flatten().next();
        // A cell that fits no reading of a fixed type is reported with its line later.
        if first.is_none() && is_fixed {
            return true;
        }
        if values.iter().flatten().any(|value| Some(value) != first) {
            self.disputed.get_or_insert(raw);
        }
        let kind = first.map(Value::kind);
        self.is_telling |= self.readings.iter().zip(&values).any(|(r, value)| value.is_none() && r.kind() == kind);
        let mut fits = values.iter();
        self.readings.retain(|_| fits.next().is_some_and(Option::is_some));
        matches!(cell, Cell::Typed(_)) || !matches!(first, Some(Value::Time(Time::INF | Time::NEG_INF)))
    }
}

fn ambiguity(file: &Scanned, column: usize, raw: &str, reading: Reading) -> Error {
    let (cell, name) = (Cell::new(raw, file.dialect), &file.columns.all[column].name);
    let fix = match reading {
        Reading::Number(_) => "its mark may be decimal or group thousands; pass <decimal> . or <decimal> ,",
        _ => "its day may come first or second; pass <time_format> dmy or <time_format> mdy",
    };
    let message = hinted(format!("{} in {name} can be read in two ways: ", quoted(cell.text().unwrap_or(raw))), fix);
    let row = file.cells_of(column).position(|text| text.as_deref() == Some(raw));
    file.at_row(row.unwrap_or(0), column, input_error(message))
}
