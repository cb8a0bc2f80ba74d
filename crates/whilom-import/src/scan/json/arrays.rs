//! Rows that are JSON arrays, whose cells stand by position.

use std::io::Read;

use serde_json::value::RawValue;
use whilom_core::{Message, Result, hinted};

use super::{SAMPLE_ROWS, Shape, Values, push_row, unquoted, without_nan};
use crate::columns::{Columns, Header, Heading, same_name};
use crate::lines::whole_values;
use crate::scan::batch::Builder;
use crate::scan::chunks::Chunks;
use crate::scan::header::{self, FirstRow};
use crate::scan::{Scanned, Syntax};
use crate::spelling::Dialect;
use crate::{Expected, ImportOptions, at_cell, from_line, input_error};

type Row<'a> = Vec<&'a RawValue>;

pub(super) fn scan(
    mut chunks: Chunks<impl Read + Send>,
    mut start: Values,
    options: &ImportOptions,
    expected: &Expected,
    warnings: &mut Vec<Message>,
) -> Result<Scanned> {
    start.move_to(start.shape.opening(start.text.as_bytes()));
    let mut rest = start.clone();
    let (line, first): (_, Row) = rest.next().map_err(|error| from_line(1, error))?.unwrap_or_default();
    let (mut sample, line) = (rest.clone(), line + 1);
    let below = Vec::from_iter(std::iter::from_fn(|| Some(sample.next::<Row>().ok()??.1)).take(SAMPLE_ROWS));
    if below.is_empty() && !start.shape.is_wrapped && !options.no_header && expected.columns.is_none() {
        let fix = "put each row in an array or an object of its own, or pass <no_header> if this is one row";
        return Err(at_cell(line, 1, input_error("the file is one array of values; ").hint(fix)));
    }
    let names = first.iter().map(|cell| serde_json::from_str::<String>(cell.get()).ok()).collect::<Option<Vec<_>>>();
    let names = names.filter(|names| is_header(names, &below, options, expected, warnings));
    let (headings, data) = match names {
        Some(names) => (names.into_iter().map(Heading::Named).collect(), rest),
        None => (vec![Heading::Unnamed; first.len()], start),
    };
    let columns = Columns::new(&Header { headings, line }, options, expected, warnings)?;
    chunks.skip(data.at);
    let syntax = Arrays { shape: data.shape, columns: &columns, options };
    crate::scan::rows(chunks, data.line + 1, &columns, Dialect::Json, &syntax)
}

/// Whether a first row of strings names the columns. Many such files have no header, so a doubt draws a warning.
fn is_header(
    first: &[String],
    below: &[Row],
    options: &ImportOptions,
    expected: &Expected,
    warnings: &mut Vec<Message>,
) -> bool {
    let mut known = expected.columns.iter().flatten().filter_map(|column| column.name.as_deref());
    if options.no_header || options.skip_lines.is_some() || known.any(|name| first.iter().any(|it| same_name(it, name)))
    {
        return !options.no_header;
    }
    let cells = Vec::from_iter(below.iter().map(|row| Vec::from_iter(row.iter().map(|cell| unquoted(cell.get())))));
    let stands_out = |column: usize| {
        let mut values = below.iter().filter_map(|row| row.get(column)).filter(|cell| cell.get() != "null").peekable();
        values.peek().is_some() && values.all(|cell| !cell.get().starts_with('"'))
    };
    match header::judge(&Vec::from_iter(first.iter().map(String::as_str)), &cells) {
        FirstRow::Data(_) => return false,
        FirstRow::Header if (0..first.len()).any(stands_out) => {}
        _ => warnings.push(hinted("took the first row for the header; ", "pass <no_header> if the file has none")),
    }
    true
}

struct Arrays<'a> {
    shape: Shape,
    columns: &'a Columns,
    options: &'a ImportOptions,
}

impl Syntax for Arrays<'_> {
    fn whole_rows(&self, bytes: &[u8]) -> usize {
        whole_values(bytes, self.shape.brackets())
    }

    fn parse(&self, text: &str, builder: &mut Builder) -> Result<()> {
        let text = without_nan(text);
        let (mut rows, width) = (Values::new(&text, self.shape), self.columns.roles.len());
        while let Some((line, row)) = rows.next::<Row>()? {
            if row.len() > width {
                let message =
                    format!("this row has {} values, and the first has {width}; add null to that one", row.len());
                return Err(at_cell(line, width + 1, input_error(message)));
            }
            let cells = row.iter().map(|cell| cell.get()).chain(std::iter::repeat("null"));
            push_row(builder, line, cells, self.columns, self.options);
        }
        builder.batch.line_count = rows.line;
        Ok(())
    }
}
