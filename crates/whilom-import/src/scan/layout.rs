//! Finds the delimiter and the header among the first lines of a file.

use std::borrow::Cow;
use std::cmp::Reverse;

use whilom_core::{Message, Result, hinted};

use super::cells::{After, Cells};
use super::header::{self, FirstRow};
use crate::columns::{Header, Heading, is_validity_name, same_name};
use crate::lines::line_ends;
use crate::spelling::{Cell, Dialect, is_plain_text, is_usual_null};
use crate::{Expected, FileFormat, ImportOptions, at_cell, input_error, quoted};

const SAMPLE_ROWS: usize = 40;

pub(crate) struct Layout {
    pub delimiter: u8,
    pub header: Header,
    /// Where the data starts.
    pub first_byte: usize,
    pub first_line: usize,
}

struct Row<'a> {
    cells: Vec<Cow<'a, str>>,
    /// The cells up to the last that is not empty.
    width: usize,
    /// Counted from 0.
    line: usize,
    follows_blank: bool,
    /// Whether a space follows a delimiter, as in a sentence.
    is_prose: bool,
    /// The byte and the line after it.
    end: (usize, usize),
}

/// The first rows as one delimiter splits them.
struct Sample<'a> {
    delimiter: u8,
    rows: Vec<Row<'a>>,
    /// Which row is the header, or the first of the data if there is none.
    top: usize,
    /// Whether that row has names that were looked for.
    is_named: bool,
    /// What stopped the sample short: the line, the cell and the cause.
    fault: Option<(usize, usize, &'static str)>,
}

pub(crate) fn find(
    start: &str,
    options: &ImportOptions,
    expected: &Expected,
    warnings: &mut Vec<Message>,
) -> Result<Layout> {
    // Excel reads, and some programs write, a first line that names the delimiter.
    let named = match start.as_bytes() {
        [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] if delimiter.is_ascii() => Some(*delimiter),
        _ => None,
    };
    let skipped_lines = options.skip_lines.unwrap_or(named.is_some().into());
    let skipped = [0].into_iter().chain(line_ends(start.as_bytes())).nth(skipped_lines).unwrap_or(start.len());
    let usual = if options.file_format == Some(FileFormat::Tsv) { b"\t,;|" } else { b",;\t|" };
    let given = options.delimiter.map(|c| c as u8).or(named);
    let take = |delimiter| Sample::take(&start[skipped..], delimiter, options, expected);
    let mut sample = take(given.unwrap_or(usual[0]));
    let is_one_column = expected.columns.as_ref().is_some_and(|columns| columns.len() == 1) && options.no_header;
    if given.is_none() && !is_one_column {
        let others = usual[1..].iter().map(|&delimiter| take(delimiter));
        let (split, whole): (Vec<_>, Vec<_>) = others.partition(|other| other.width() > 1);
        sample = split.into_iter().fold(sample, |best, other| if other.score() > best.score() { other } else { best });
        warnings.extend(whole.iter().filter(|_| sample.width() == 1).find_map(Sample::possible_title));
    }
    let first_line = skipped_lines + 1;
    let Some(top) = sample.rows.get(sample.top) else {
        if let Some((line, position, cause)) = sample.fault {
            return Err(at_cell(first_line + line, position, input_error(cause)));
        }
        return Ok(Layout { delimiter: sample.delimiter, header: Header::default(), first_byte: skipped, first_line });
    };
    let line = first_line + top.line;
    if sample.top > 0 {
        let title = sample.rows[0].cells.iter().find(|cell| !cell.is_empty()).map(|cell| quoted(cell));
        let title = title.unwrap_or_default();
        let title = if sample.top > 1 { format!("the {} rows from {title} on", sample.top) } else { title };
        warnings.push(hinted(
            format!("took line {line} for the header, and {title} for a title; "),
            "<skip_lines> overrides that",
        ));
    }
    if !options.no_header && !sample.is_named {
        warnings.extend(sample.check_header(line, options, expected)?);
    }
    let (byte, lines) = if options.no_header { (0, 0) } else { top.end };
    let header = Header { headings: sample.headings(options.no_header, expected), line };
    Ok(Layout { delimiter: sample.delimiter, header, first_byte: skipped + byte, first_line: first_line + lines })
}

impl<'a> Sample<'a> {
    fn take(text: &'a str, delimiter: u8, options: &ImportOptions, expected: &Expected) -> Self {
        let mut sample = Self { delimiter, rows: Vec::new(), top: 0, is_named: false, fault: None };
        sample.fault = sample.read(text).err();
        if options.no_header {
            return sample;
        }
        let searched = if options.skip_lines.is_some() { 1 } else { SAMPLE_ROWS };
        let rows = &sample.rows;
        // If the first row fills every column it is the header, and a later `valid_from` is only a cell's text.
        let may_head =
            |at: usize| at == 0 || expected.declared || rows[at].follows_blank || rows[0].filled() < rows[at].width;
        let named = (0..rows.len().min(searched)).find(|&at| may_head(at) && rows[at].has_names(options, expected));
        let named = named.filter(|&at| !sample.has_data_above(at));
        sample.is_named = named.is_some();
        sample.top = named.or_else(|| sample.row_below_title().filter(|&row| row < searched)).unwrap_or(0);
        sample
    }

    fn read(&mut self, text: &'a str) -> Result<(), (usize, usize, &'static str)> {
        let (mut cells, mut next_line) = (Cells::new(text, self.delimiter), 0);
        while self.rows.len() < SAMPLE_ROWS && cells.find_row() {
            let (line, start, mut row, mut after) = (cells.line, cells.at, Vec::new(), After::Delimiter);
            while after == After::Delimiter {
                let (cell, next) = cells.next().map_err(|cause| (line, row.len() + 1, cause))?;
                // Spreadsheets have at most this many columns; a longer row is refused when it is read as data.
                row.extend((row.len() <= 1 << 14).then_some(cell));
                after = next;
            }
            let width = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            let end = (cells.at, cells.line);
            let is_prose = text.as_bytes()[start..cells.at].windows(2).any(|pair| pair == [self.delimiter, b' ']);
            self.rows.push(Row { cells: row, width, line, follows_blank: line > next_line, is_prose, end });
            next_line = cells.line;
        }
        Ok(())
    }

    /// The header, if a title stands above it: the first row of names such that every row above looks like a title, and
    /// no row below is wider. A row that reads like a sentence is taken only if there is no other.
    fn row_below_title(&self) -> Option<usize> {
        let could_head = (1..self.rows.len()).filter(|&at| {
            let (above, row, below) = (&self.rows[..at], &self.rows[at], &self.rows[at + 1..]);
            let has_types = (0..row.width).any(|column| typed_cells(below, column) > 0);
            // Cells of one column may hold semicolons with no quotes, so only commas and tabs show several columns.
            let is_split = matches!(self.delimiter, b',' | b'\t') && !row.is_prose && !below.is_empty();
            let is_apart = row.follows_blank || has_types || (is_split && below.iter().all(|data| data.width > 1));
            let is_title = |title: &Row| match title.filled() {
                _ if title.cells[0].ends_with(':') => true,
                1 => is_apart || title.cells.iter().any(|cell| cell.contains(' ')) || title.cells.len() > 1,
                _ if title.is_prose && !row.is_prose && (has_types || title.width < row.width) => true,
                filled if title.width < row.width && row.follows_blank => filled > 0,
                // A row of group names, each above the first of its columns.
                filled => filled + 1 < title.cells.len().min(row.width + 1) && has_types,
            };
            // A sheet's table often starts in its second column.
            let margin =
                self.rows[at..].iter().map(|row| row.cells.iter().take_while(|cell| cell.is_empty()).count()).min();
            let are_names = row.cells[..row.width].iter().skip(margin.unwrap_or(0)).all(|cell| is_plain_text(cell));
            let is_table = row.width > 1 || (row.follows_blank && has_types);
            is_table && are_names && below.iter().all(|data| data.width <= row.width) && above.iter().all(is_title)
        });
        could_head.filter(|&at| !self.has_data_above(at)).min_by_key(|&at| self.rows[at].is_prose)
    }

    /// Whether some rows above the one at `at` seem to be data, which would be lost if that one were the header.
    fn has_data_above(&self, at: usize) -> bool {
        let (above, header, below) = (&self.rows[..at], &self.rows[at], &self.rows[at + 1..]);
        let typed: Vec<_> = (0..header.width).filter(|&column| typed_cells(below, column) > 0).collect();
        let is_remark = |row: &Row| row.cells[0].ends_with(':') || row.cells[0].starts_with('#');
        let is_row_of_table = |row: &Row| {
            let fits = |&column: &usize| typed_cells(std::slice::from_ref(row), column) > 0;
            let is_as_wide = row.width == header.width && row.width > 1;
            is_as_wide && !row.is_prose && !is_remark(row) && !typed.is_empty() && typed.iter().all(fits)
        };
        // A header above typed columns outweighs a few lines such as `Units,mm`. A row of words may be a footnote.
        let is_table = |rows: &[Row]| {
            let (width, data) = (rows[0].width, &rows[1..]);
            let most_typed = (0..width).map(|column| typed_cells(data, column)).max().unwrap_or(0);
            match (width, typed.is_empty()) {
                _ if data.is_empty() || rows.iter().all(is_remark) => false,
                _ if most_typed > 1 => true,
                (1, is_untyped) => is_untyped && (header.is_prose || data.len() > below.len()),
                (_, true) => true,
                (_, false) => typed_cells(data, 0) > 0 || (most_typed > 0 && width == header.width),
            }
        };
        let mut blocks = above.chunk_by(|row, next| next.width == row.width && !next.follows_blank);
        above.iter().any(is_row_of_table) || blocks.any(is_table)
    }

    /// Refuses a header that seems to be data, and warns of one that may be data or a title.
    fn check_header(&self, line: usize, options: &ImportOptions, expected: &Expected) -> Result<Option<Message>> {
        let table = &self.rows[self.top..];
        let cells = Vec::from_iter(table.iter().map(|row| Vec::from_iter(row.cells.iter().map(|cell| &**cell))));
        let names = || expected.columns.iter().flatten().filter_map(|column| column.name.as_deref());
        if names().any(|name| cells[0].iter().any(|cell| same_name(cell, name))) {
            return Ok(None);
        }
        let fix = "pass <no_header> if the file has none";
        let doubt = match (header::judge(&cells[0], &cells[1..]), table) {
            (FirstRow::Data(at), _) if options.skip_lines.is_none() => {
                let (cell, above) = (quoted(cells[0][at]), line - 1);
                let message = hinted(format!("{cell} is no column name; "), fix)
                    .hint(", or <skip_lines> ")
                    .and(format!("{above} if this is the header"));
                return Err(at_cell(line, at + 1, input_error(message)));
            }
            (FirstRow::Data(at) | FirstRow::Doubtful(at), _) => {
                hinted(format!("{} looks like data; ", quoted(cells[0][at])), fix)
            }
            _ if names().next().is_some() => hinted(format!("it names no column of {}; ", expected.relation), fix),
            (_, [first, second, _, ..]) if first.width == 1 && second.follows_blank && options.skip_lines.is_none() => {
                let above = line - 1 + second.line - first.line;
                hinted("a blank line follows it; ", "pass <skip_lines> ").and(format!("{above} if it is a title"))
            }
            _ => return Ok(None),
        };
        Ok(Some(doubt.after(&format!("took line {line} for the header, though "))))
    }

    /// Warns of a first line with one cell, where every other has the same greater number.
    fn possible_title(&self) -> Option<Message> {
        let [first, second, rest @ ..] = &self.rows[..] else { return None };
        let is_table = second.width > 1 && !rest.is_empty() && rest.iter().all(|row| row.width == second.width);
        let (name, delimiter) = (quoted(&first.cells[0]), char::from(self.delimiter));
        is_table.then(|| {
            hinted(
                format!("read one column, whose cells all hold {delimiter:?}; if {name} is a title, "),
                "pass <skip_lines> 1",
            )
        })
    }

    fn width(&self) -> usize {
        self.rows.get(self.top).map_or(0, |row| row.cells.len())
    }

    /// How likely this delimiter is to be the file's. The earlier parts count for more.
    fn score(&self) -> impl Ord + use<> {
        let (width, table) = (self.width(), &self.rows[self.top..]);
        let fitting = table.iter().filter(|row| row.cells.len() == width).count();
        let share = 100 * fitting / (table.len() + usize::from(self.fault.is_some())).max(1);
        let is_digit = |c: char| c.is_ascii_digit();
        let splits_number = |pair: &[Cow<str>]| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit);
        let may_be_decimal = self.delimiter == b',' && table.iter().all(|row| row.cells.windows(2).all(splits_number));
        (self.is_named, width > 1, share > 50, !may_be_decimal, Reverse(self.top), share, width)
    }

    fn headings(&self, no_header: bool, expected: &Expected) -> Vec<Heading> {
        let table = &self.rows[self.top..];
        if no_header {
            let is_known = expected.columns.as_ref().is_some_and(|columns| columns.len() == table[0].cells.len());
            let is_padded = !is_known && table.iter().all(|row| row.width < row.cells.len());
            let width = table[0].cells.len() - usize::from(is_padded && table[0].width > 0);
            return vec![Heading::Unnamed; width];
        }
        let is_used = |at: usize| table.iter().any(|row| row.cells.get(at).is_some_and(|cell| !cell.is_empty()));
        let heading = |(at, cell): (usize, &Cow<str>)| match cell.trim() {
            "" if is_used(at) => Heading::Unnamed,
            "" => Heading::Margin,
            name => {
                Heading::Named(Cell::new(name, Dialect::Delimited(self.delimiter)).text().unwrap_or(name).to_owned())
            }
        };
        // A blank last heading makes a column, unless a row is longer than the header: that suggests a stray delimiter.
        let is_even = table.iter().all(|row| row.cells.len() <= table[0].cells.len());
        let widest = table.iter().map(|row| row.width).max().filter(|_| is_even);
        table[0].cells[..widest.unwrap_or(table[0].width)].iter().enumerate().map(heading).collect()
    }
}

/// How many cells a column has in `rows`, if all of them are numbers, bools or times, and else 0.
fn typed_cells(rows: &[Row], column: usize) -> usize {
    let cells =
        || rows.iter().filter_map(|row| row.cells.get(column)).filter(|cell| !cell.is_empty() && !is_usual_null(cell));
    if cells().any(|cell| is_plain_text(cell)) { 0 } else { cells().count() }
}

impl Row<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether it names all of the relation's columns, or a validity column beside others.
    fn has_names(&self, options: &ImportOptions, expected: &Expected) -> bool {
        let has = |name: &str| self.cells.iter().any(|cell| same_name(cell, name));
        let known = expected.columns.as_deref().unwrap_or_default();
        let has_known = !known.is_empty() && known.iter().all(|column| column.name.as_deref().is_some_and(has));
        if has_known || (expected.declared && !known.is_empty()) {
            return has_known;
        }
        let is_validity = self.cells.iter().any(|cell| is_validity_name(cell))
            || [&options.valid_from, &options.valid_to].into_iter().flatten().any(|name| has(name));
        is_validity && self.width > 1 && self.cells[..self.width].iter().all(|cell| is_plain_text(cell))
    }
}
