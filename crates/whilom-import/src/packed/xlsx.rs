//! A workbook's sheet, as the CSV that it would be saved as. Sheets have titles, notes and numbers typed as text just as
//! those files do, and each row stays on the line of its own number.

use std::fmt::Write;
use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType, Reader, SheetType, SheetVisible, Xlsx};
use whilom_core::{Charge, Dictionary, Duration, Error, Guard, Message, Result, Time, Value, hinted};

use crate::scan::{self, Scanned};
use crate::spelling::time_pattern;

use crate::{Expected, FileFormat, ImportOptions, ImportedTable, as_literal, escape, input_error, quoted};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

const DAY: f64 = 86_400_000.0;

pub(super) fn read(
    bytes: &[u8],
    options: &ImportOptions,
    expected: &Expected,
    dictionary: &mut Dictionary,
    guard: &Guard,
) -> Result<ImportedTable> {
    let (mut warnings, mut charge) = (Vec::new(), guard.no_charge());
    let csv = {
        let _charge = guard.charge(unpacked_size(bytes)?)?;
        let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
        let sheet = choose_sheet(&mut workbook, options, &mut warnings)?;
        as_csv(&mut workbook, &sheet, options, (guard, &mut charge), &mut warnings)?
    };
    let options =
        ImportOptions { file_format: Some(FileFormat::Csv), delimiter: Some(','), encoding: None, ..options.clone() };
    let scanned = scan::file(csv.as_bytes(), csv.len(), &options, expected, guard, &mut warnings)?;
    crate::resolved(Scanned { is_sheet: true, ..scanned }, &options, dictionary, guard, warnings)
}

/// The most that the library may unpack into memory: the texts and styles that the sheets share, and one sheet.
fn unpacked_size(bytes: &[u8]) -> Result<usize> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut shared, mut largest_sheet) = (0_u64, 0);
    for at in 0..archive.len() {
        let part = archive.by_index_raw(at).map_err(unreadable)?;
        match part.name_raw() {
            name if name.starts_with(b"xl/worksheets/") => largest_sheet = part.size().max(largest_sheet),
            name if name.starts_with(b"xl/media/") => {}
            _ => shared = shared.saturating_add(part.size()),
        }
    }
    Ok(usize::try_from(shared.saturating_add(largest_sheet)).unwrap_or(usize::MAX))
}

/// The sheet that the options name, or else the first that is shown and has cells.
fn choose_sheet(workbook: &mut Workbook, options: &ImportOptions, warnings: &mut Vec<Message>) -> Result<String> {
    let list = |names: &[String]| Vec::from_iter(names.iter().map(|name| quoted(name))).join(", ");
    let sheets = Vec::from_iter(workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet).cloned());
    if let Some(chosen) = &options.sheet {
        let names = Vec::from_iter(sheets.into_iter().map(|sheet| sheet.name));
        let unknown = || input_error(format!("there is no sheet {}, only {}", quoted(chosen), list(&names)));
        return names.iter().find(|name| name.to_lowercase() == chosen.to_lowercase()).cloned().ok_or_else(unknown);
    }
    let mut filled = Vec::new();
    for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            if *cell.get_value() != DataRef::Empty {
                filled.push(sheet.name);
                break;
            }
        }
    }
    let (first, others) = filled.split_first().ok_or_else(|| input_error("no sheet that is shown has any cells"))?;
    if !others.is_empty() {
        warnings
            .push(hinted(format!("read the sheet {}, and not {}; ", quoted(first), list(others)), "<sheet> picks one"));
    }
    Ok(first.clone())
}

fn as_csv(
    workbook: &mut Workbook,
    sheet: &str,
    options: &ImportOptions,
    (guard, charge): (&Guard, &mut Charge),
    warnings: &mut Vec<Message>,
) -> Result<String> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    // Each row that has cells: its number, its last column, and its text.
    let (mut rows, mut bytes, mut valueless) = (Vec::<(u32, u32, String)>::new(), 0, None);
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)? {
        let (row, column) = cell.pos;
        let Some(text) = text_of(&cell.value, options) else {
            if cell.formula.is_some() || cell.value != DataRef::Empty {
                valueless.get_or_insert(cell.pos);
            }
            continue;
        };
        if rows.last().is_none_or(|last| last.0 < row) {
            rows.push((row, 0, String::new()));
            guard.check(0)?;
        }
        let is_next = |last: &&mut (u32, u32, String)| last.0 == row && (last.1 < column || last.2.is_empty());
        let (_, last, line) =
            rows.last_mut().filter(is_next).ok_or_else(|| unreadable("its cells are out of order"))?;
        let gap = (column - std::mem::replace(last, column)) as usize;
        bytes += 2 * (gap + text.len()) + size_of::<(u32, u32, String)>();
        charge.set(bytes)?;
        line.extend(std::iter::repeat_n(',', gap).chain(text.chars()));
    }
    if let Some((row, column)) = valueless {
        let place = format!("line {}, column {}", u64::from(row) + 1, u64::from(column) + 1);
        warnings.push(
            format!("errors and formulas with no saved result are read as empty cells, the first at {place}").into(),
        );
    }
    let width = rows.iter().map(|row| row.1).max().unwrap_or(0);
    let padding = rows.len().saturating_mul(width as usize).saturating_add(rows.last().map_or(0, |row| row.0 as usize));
    charge.set(bytes.saturating_add(padding))?;
    let (mut csv, mut at) = (String::new(), 0);
    for (row, last, line) in rows {
        csv.extend(std::iter::repeat_n('\n', (row - std::mem::replace(&mut at, row)) as usize));
        csv.push_str(&line);
        csv.extend(std::iter::repeat_n(',', (width - last) as usize));
    }
    charge.set(csv.capacity())?;
    Ok(csv)
}

/// A cell as CSV, unless it has no value.
fn text_of(cell: &DataRef, options: &ImportOptions) -> Option<String> {
    let text = match cell {
        DataRef::Empty | DataRef::Error(_) => return None,
        DataRef::Bool(bool) => return Some(bool.to_string()),
        DataRef::DateTime(time) => return Some(time_text(time, options.time_format.as_deref())),
        DataRef::Int(int) => return Some(int.to_string()),
        DataRef::Float(float) if options.decimal == Some(',') => Value::number(*float)?.to_string().replace('.', ","),
        DataRef::Float(float) => return Some(Value::number(*float)?.to_string()),
        DataRef::SharedString(text) => string_text(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => string_text(text),
    };
    Some(if text.is_empty() { " ".into() } else { format!("\"{}\"", text.replace('"', "\"\"")) })
}

fn string_text(text: &str) -> String {
    let text = text.trim_matches([' ', '\t']);
    match text {
        _ if text.contains(['\n', '\r']) => as_literal(text),
        _ if text.starts_with('\'') => escape(text).into(),
        _ => text.into(),
    }
}

fn time_text(time: &ExcelDateTime, format: Option<&str>) -> String {
    let millis = (time.as_f64() * DAY).round() as i64;
    if time.is_duration() || (-1.0..0.0).contains(&time.as_f64()) {
        return Duration(millis).to_string();
    }
    // Excel shows no date before its first day, but other programs write them, and the library does not read them.
    if millis < 0 {
        let is_1904 = *time == ExcelDateTime::new(time.as_f64(), ExcelDateTimeType::DateTime, true);
        let days_before_1970 = if is_1904 { 24_107.0 } else { 25_569.0 };
        let early = Time::from_millis(millis.saturating_sub((days_before_1970 * DAY) as i64));
        return early.map_or_else(|| time.as_f64().to_string(), |early| early.short().trim_end_matches('Z').into());
    }

    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let mut clock = format!("{hour:02}:{minute:02}:{second:02}");
    if milli > 0 {
        write!(clock, ".{milli:03}").ok();
    }
    let date = format!("{year:04}-{month:02}-{day:02}");
    // A pattern such as `%Y-%d-%m` would swap a date cell's day and month. With its clock, the cell no longer fits it.
    let is_misread = || {
        let read = format.filter(|format| format.contains('%')).and_then(|pattern| time_pattern::read(pattern, &date));
        read.is_some_and(|read| Some(read) != Time::parse(&date))
    };
    match &*clock {
        // Under a day, it is a time of day with no date.
        _ if time.as_f64() < 1.0 => clock,
        "00:00:00" if !is_misread() => date,
        _ => format!("{date}T{clock}"),
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    input_error(format!(
        "the file cannot be read as an .xlsx workbook ({cause}); unpack it, or save it as .xlsx or CSV"
    ))
}
