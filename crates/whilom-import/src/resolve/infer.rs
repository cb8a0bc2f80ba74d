//! Chooses one reading for each column, from its declaration, its cells and the rest of the file.

use whilom_core::{Error, Guard, Message, Result, Time, Type, Value, hinted, parallel};

use super::doubts;
use crate::columns::Typing;
use crate::scan::Scanned;
use crate::spelling::dates::TimeFormat;
use crate::spelling::numbers::{self, Decimal};
use crate::spelling::{Cell, Dialect, Reading, USUAL, spelled_dates};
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
        let is_open = file.columns.all[column].typing.is_open();
        let is_dated = format.is_none() && matches!(evidence.readings.first(), Some(Reading::Time(_)));
        let is_version = |raw| !text_of(file, raw).contains('/') && spelled_dates::has_short_year(text_of(file, raw));
        let is_label = is_open && doubts::is_label(&file.columns.all[column].name);
        if is_dated && is_label && file.filled_texts_of(column).all(is_version) {
            return Ok(Reading::STRING);
        }
        if let Some(text) = is_dated.then(|| year_may_be_first(file, column)).flatten() {
            let fix = "its year may come first or last; pass <time_format> %y-%m-%d, dmy or mdy";
            return strings_or_refusal(is_open, ambiguous(file, column, text, fix), warnings);
        }
        let Some(disputed) = evidence.disputed.filter(|_| evidence.readings.len() > 1) else {
            return Ok(evidence.readings.first().copied().unwrap_or(Reading::STRING));
        };
        // A file is written in one way throughout, so its other columns may settle this one.
        let settled: Vec<_> = evidence.readings.iter().filter(|reading| shown.contains(reading)).collect();
        let error = |reading| ambiguity(file, column, disputed, reading);
        match settled[..] {
            [&COMMA] if !disputed.contains(',') => Err(error(COMMA)),
            [&reading] => Ok(reading),
            _ if evidence.readings[0] == POINT && !file.has_character(column, ",") => {
                warnings.extend(doubts::decimal_point(file, column, disputed));
                Ok(POINT)
            }
            _ => {
                let text = text_of(file, disputed);
                let may_be_code = is_open && text.contains('-') && spelled_dates::has_short_year(text);
                strings_or_refusal(may_be_code, error(evidence.readings[0]), warnings)
            }
        }
    };
    let mut readings = evidence.iter().enumerate().map(choose).collect::<Result<Vec<_>>>()?;
    // One column of grouped numbers may settle another, before or after it.
    for is_last_round in [false, true].into_iter().filter(|_| options.decimal.is_none()) {
        for column in (0..readings.len()).filter(|&column| file.columns.all[column].typing.is_open()) {
            if readings[column] == Reading::STRING {
                let warnings = is_last_round.then_some(&mut *warnings);
                readings[column] = grouped_numbers(file, column, &readings, warnings).unwrap_or(Reading::STRING);
            }
        }
    }
    Ok(readings)
}

/// A cell without the quotes that JSON puts around a time.
fn text_of<'a>(file: &Scanned, raw: &'a str) -> &'a str {
    if file.dialect == Dialect::Json { raw.trim_matches('"') } else { raw }
}

/// A cell of a column of times, if all are like `24-01-31`, which is more often a year first than a day.
fn year_may_be_first(file: &Scanned, column: usize) -> Option<&str> {
    let fits = |raw: &str| raw.len() >= 8 && Time::parse(&format!("20{}", text_of(file, raw))).is_some();
    file.filled_texts_of(column).next().filter(|_| file.filled_texts_of(column).all(fits))
}

/// Cells such as `10-02-03` may be codes and no dates at all, so a doubt about them only draws a warning.
fn strings_or_refusal<'a>(may_be_code: bool, error: Error, warnings: &mut Vec<Message>) -> Result<Reading<'a>> {
    if !may_be_code {
        return Err(error);
    }
    let cause = error.message.split_once(": ").map_or(&*error.message, |(cause, _)| cause);
    warnings.push(hinted(
        format!("{cause} as a date, so its column is read as strings; "),
        "for times, pass <time_format>",
    ));
    Ok(Reading::STRING)
}

/// Reads numbers whose only marks group thousands, where they are unlikely to be lists such as `200,404`, codes, or
/// fractions. With `warnings`, it also takes `1,234` between commas for a thousand, and says so.
fn grouped_numbers<'a>(
    file: &Scanned,
    column: usize,
    readings: &[Reading<'a>],
    warnings: Option<&mut Vec<Message>>,
) -> Option<Reading<'a>> {
    let texts = || file.filled_texts_of(column);
    let is_plainly_grouped = |decimal| texts().any(|text| numbers::is_plainly_grouped(text, decimal));
    let all_fit = |decimal| texts().all(|text| numbers::exact(text, decimal).is_some());
    let fits = |&decimal: &Decimal| {
        let (mark, group) = decimal.marks();
        let another_has = |mark: char| {
            let has = |other| file.texts_of(other).any(|text| text.contains(mark));
            (0..readings.len()).any(|other| readings[other] == Reading::Number(decimal) && has(other))
        };
        // Points between three numbers are as often a version, other than in a file with semicolons.
        let has_millions = (decimal == Decimal::Point || file.dialect == Dialect::Delimited(b';'))
            && texts().any(|text| text.matches(group).count() > 1);
        texts().any(|text| text.contains(group))
            && (another_has(group) || (is_plainly_grouped(decimal) && (has_millions || another_has(mark))))
    };
    let decimal = [Decimal::Point, Decimal::Comma].into_iter().filter(|&decimal| all_fit(decimal)).find(fits);
    if decimal.is_some() {
        return decimal.map(Reading::Number);
    }
    let warnings = warnings.filter(|_| all_fit(Decimal::Point) && is_plainly_grouped(Decimal::Point))?;
    let has_decimal_comma =
        |text: &str| numbers::exact(text, Decimal::Comma).is_some() && numbers::exact(text, Decimal::Point).is_none();
    if (0..readings.len()).any(|other| file.texts_of(other).take(doubts::HINT_ROWS).any(has_decimal_comma)) {
        return None;
    }
    let (text, name) = (quoted(texts().find(|text| text.contains(','))?), &file.columns.all[column].name);
    warnings.push(hinted(
        format!("took the comma of {text} in {name} for thousands; "),
        "if it is decimal, pass <decimal> ,",
    ));
    Some(POINT)
}

fn candidates<'a>(
    file: &Scanned,
    column: usize,
    options: &ImportOptions,
    format: Option<TimeFormat<'a>>,
) -> Vec<Reading<'a>> {
    let typing = file.columns.all[column].typing;
    let has_comma = || file.has_character(column, ",");
    let mut readings = match (options.decimal, file.dialect) {
        (Some(','), Dialect::Delimited(_)) => vec![COMMA],
        (Some(_), _) | (_, Dialect::Json) => vec![POINT],
        _ if file.is_sheet && file.texts_of(column).any(|text| text.contains('.') && !text.contains(',')) => {
            vec![POINT]
        }
        _ if typing == Typing::Fixed(Type::Number) => vec![POINT, COMMA],
        // Between commas, "1,5" and "1,234" are as likely lists as numbers.
        (_, Dialect::Delimited(b',')) if has_comma() && !file.has_character(column, ".") => vec![],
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
            readings.extend([Type::Bool, Type::Duration, Type::Statement, Type::Node, Type::List].map(Reading::Plain));
            readings
        }
    }
}

impl<'a> Evidence<'a> {
    fn of(file: &'a Scanned, column: usize, readings: Vec<Reading<'a>>, guard: &Guard) -> Result<Self> {
        let typing = file.columns.all[column].typing;
        let is_fixed = matches!(typing, Typing::Fixed(_) | Typing::Any);
        let mut evidence = Self { readings, disputed: None, is_telling: false };
        let mut has_value = !is_fixed && file.has_integers(column);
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
            if !cell.is_missing() {
                has_value |= evidence.weigh(raw, &cell, is_fixed);
            }
        }
        let is_only_dots = evidence.readings == [COMMA] && !file.has_character(column, ",");
        if !is_fixed && (!has_value || (is_only_dots && evidence.is_telling)) {
            evidence.readings.clear();
        }
        // A number among strings can be read as its text, and a list cannot.
        let may_mix = || typing == Typing::Free || file.texts_of(column).any(|json| json.starts_with('['));
        if evidence.readings.is_empty() && file.dialect == Dialect::Json && may_mix() {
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
    let fix = match reading {
        Reading::Number(_) => "its mark may be decimal or group thousands; pass <decimal> . or <decimal> ,",
        _ => "its day may come first or second; pass <time_format> dmy or <time_format> mdy",
    };
    ambiguous(file, column, raw, fix)
}

fn ambiguous(file: &Scanned, column: usize, raw: &str, fix: &'static str) -> Error {
    let (cell, name) = (Cell::new(raw, file.dialect), &file.columns.all[column].name);
    let message = hinted(format!("{} in {name} can be read in two ways: ", quoted(cell.text().unwrap_or(raw))), fix);
    let row = file.cells_of(column).position(|text| text.as_deref() == Some(raw));
    file.at_row(row.unwrap_or(0), column, input_error(message))
}
