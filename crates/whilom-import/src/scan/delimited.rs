//! Rows of CSV and TSV.

use std::io::Read;

use whilom_core::{Dictionary, Message, Result, Time, hinted};

use super::batch::Builder;
use super::cells::{self, After, Cells};
use super::chunks::Chunks;
use super::layout;
use super::{Scanned, Syntax};
use crate::columns::{Columns, Header, Heading, Role, is_validity_name, names_column};
use crate::spelling::Dialect;
use crate::spelling::dates;
use crate::spelling::escape::EMPTY_STRING;
use crate::{Expected, ImportOptions, at_cell, curly_quotes_in, input_error, quoted};

pub(crate) fn scan(
    mut chunks: Chunks<impl Read + Send>,
    start: &str,
    options: &ImportOptions,
    expected: &Expected,
    warnings: &mut Vec<Message>,
) -> Result<Scanned> {
    let mut layout = layout::find(start, options, expected, warnings)?;
    let width = layout.header.headings.len();
    if width == 0 && !options.no_header && (options.snapshot_at.is_some() || options.replace) {
        let message = "the file is empty, as a failed download is; to end every statement, give it its header";
        return Err(input_error(message));
    }
    warnings.extend(add_absent_columns(&mut layout.header, expected));
    let columns = Columns::new(&layout.header, options, expected, warnings)?;

    chunks.skip(layout.first_byte);
    let syntax = Delimited {
        delimiter: layout.delimiter,
        columns: &columns,
        width,
        options,
        is_timed: columns.is_timed(),
        reads_times: options.has_plain_times(),
        reads_integers: options.null.is_empty(),
    };
    super::rows(chunks, layout.first_line, &columns, Dialect::Delimited(layout.delimiter), &syntax)
}

/// Adds a heading for each `?` column that the header lacks. It adds none if the header has an unknown heading, since
/// that may be the same column renamed.
fn add_absent_columns(header: &mut Header, expected: &Expected) -> Option<Message> {
    let known = expected.columns.as_ref().filter(|_| expected.declared)?;
    let names = || known.iter().filter_map(|column| Some((column.name.as_deref()?, column.nullable)));
    let mut shown = Vec::new();
    for heading in &header.headings {
        match heading {
            Heading::Named(text) if is_validity_name(text) || names().any(|(name, _)| names_column(text, name)) => {
                shown.push(text);
            }
            Heading::Margin => {}
            _ => return None,
        }
    }
    let absent = names().filter(|&(name, nullable)| nullable && !shown.iter().any(|text| names_column(text, name)));
    let absent = Vec::from_iter(absent.filter(|_| !shown.is_empty()).map(|(name, _)| name.to_owned()));
    let warning = format!("the header lacks {}, so each row has null there", absent.join(", "));
    let warning = (!absent.is_empty()).then(|| warning.into());
    header.headings.extend(absent.into_iter().map(Heading::Named));
    warning
}

struct Delimited<'a> {
    delimiter: u8,
    columns: &'a Columns,
    /// How many columns the file's header has. Any later roles are for columns that the file lacks.
    width: usize,
    options: &'a ImportOptions,
    is_timed: bool,
    /// Whether ISO times and epoch milliseconds can be read as they come.
    reads_times: bool,
    /// Whether integers can be too, as no option makes one stand for `null`.
    reads_integers: bool,
}

impl Syntax for Delimited<'_> {
    fn whole_rows(&self, bytes: &[u8]) -> usize {
        cells::whole_rows(bytes, self.delimiter)
    }

    fn parse(&self, text: &str, builder: &mut Builder) -> Result<()> {
        let (mut cells, roles) = (Cells::new(text, self.delimiter), &self.columns.roles[..]);
        while cells.find_row() {
            builder.start_row(cells.line, self.is_timed);
            let (line, start, mut position, mut after) = (cells.line, cells.at, 0, After::Delimiter);
            while after == After::Delimiter {
                let role = roles[..self.width].get(position).copied().unwrap_or(Role::Empty);
                position += 1;
                after = match self.cell(role, &mut cells, builder) {
                    Ok(after) => after,
                    Err(message) => {
                        return Err(at_cell(line, position, input_error(message.and(curly_quotes_in(&text[start..])))));
                    }
                };
            }
            for role in roles.iter().skip(position.min(self.width)) {
                if let Role::Data(column) = *role {
                    builder.push_text(column, "");
                }
            }
        }
        builder.batch.line_count = cells.line;
        Ok(())
    }
}

impl Delimited<'_> {
    #[inline(always)]
    fn cell(&self, role: Role, cells: &mut Cells, builder: &mut Builder) -> Result<After, Message> {
        match role {
            Role::Data(column) => {
                // Nine digits are always a small integer.
                const _: () = assert!(Dictionary::FIRST_ENTRY > 999_999_999);
                if self.reads_integers
                    && let Some((number, after)) = cells.integer(1..=9)
                {
                    builder.batch.columns[column].push(number as u32);
                    return Ok(after);
                }
                let start = cells.at;
                let (text, after) = cells.next()?;
                let text = match &*text {
                    text if self.columns.is_named_null(role, text, self.options) => "",
                    "" if cells.has_quote_since(start) => EMPTY_STRING,
                    text => text,
                };
                builder.push_text(column, text);
                Ok(after)
            }
            Role::Validity { is_end } => {
                if self.reads_times
                    && self.reads_integers
                    && let Some((millis, after)) = cells.integer(dates::EPOCH_DIGITS)
                {
                    builder.set_time(is_end, Time(millis as i64));
                    return Ok(after);
                }
                let (text, after) = cells.next()?;
                match self.reads_times.then(|| dates::plain(&text)).flatten() {
                    _ if text.is_empty() || self.columns.is_named_null(role, &text, self.options) => {}
                    Some(time) => builder.set_time(is_end, time),
                    None => builder.defer_time(is_end, &text),
                }
                Ok(after)
            }
            Role::Ignored => Ok(cells.next()?.1),
            Role::Empty => match cells.next()? {
                (text, after) if text.is_empty() => Ok(after),
                (text, _) => Err(self.stray_cell(&text)),
            },
        }
    }

    #[cold]
    fn stray_cell(&self, text: &str) -> Message {
        hinted(
            format!(
                "{} stands under no column of the header; give its column a name, quote a cell that contains {:?}, ",
                quoted(text),
                char::from(self.delimiter)
            ),
            "remove the line if it is a note, or pass <delimiter> or <skip_lines> if the header was misread",
        )
    }
}
