//! Arrow's tables as [`Records`]. A struct gives a column for each of its fields, as a JSON object does.

mod cells;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use whilom_core::{Error, Result};

use crate::spelling::zone::Zone;
use crate::{Records, input_error};
use cells::Cell;

/// The key, in a field's metadata, of a type that Arrow lacks: `statement`, `node`, or `any` for values as JSON text.
pub const TYPE_KEY: &str = "whilom.type";

/// Gathers the batches of one table.
pub struct ArrowReader {
    pub(crate) records: Records,
    /// The zone of timestamps that have none, and of dates. Without one, such timestamps are refused.
    pub(crate) zone: Option<Zone>,
    /// The columns that the relation has no use for, which may be of any type.
    pub(crate) ignored: Vec<usize>,
    rows: usize,
}

impl ArrowReader {
    /// No rows yet. `names` replace those of the schema's columns.
    pub fn new(schema: &Schema, names: Option<Vec<String>>) -> Result<Self> {
        let width = schema.fields().iter().filter(|field| is_data(field)).count();
        if let Some(given) = names.as_ref().map(Vec::len).filter(|&given| given != width) {
            return Err(input_error(format!("columns has {given} names, for a table of {width} columns")));
        }
        let empty = RecordBatch::new_empty(Arc::new(schema.clone()));
        let records = Records::named(columns(&empty, names.as_deref()).into_iter().map(|column| column.name));
        Ok(Self { records, zone: None, ignored: Vec::new(), rows: 0 })
    }

    /// Adds the rows of a batch that has the schema.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = columns(batch, None);
        if columns.is_empty() && batch.num_rows() > 0 {
            return Err(input_error(
                "the table has rows and no columns; a pandas index is a column only if it has a name",
            ));
        }
        for (at, column) in columns.iter().enumerate() {
            if self.ignored.contains(&at) {
                (0..batch.num_rows()).for_each(|_| self.records.push_missing(at));
                continue;
            }
            let name = format!("the column {:?}", column.name);
            let read =
                cells::reader(column.array, column.field, self.zone.as_ref()).map_err(|error| about(&name, error))?;
            for row in 0..batch.num_rows() {
                let cell =
                    if column.structs.iter().any(|outer| outer.is_null(row)) { Ok(Cell::NULL) } else { read(row) };
                let pushed = cell.and_then(|cell| match cell {
                    Cell::Text(text) => self.records.push_str(at, text),
                    Cell::Other(value) => self.records.push(at, &value),
                });
                pushed.map_err(|error| about(&format!("the row at index {}, in {name}", self.rows + row), error))?;
            }
        }
        self.rows += batch.num_rows();
        Ok(())
    }

    /// All the rows.
    pub fn finish(self) -> Records {
        self.records
    }
}

/// An array that is no struct.
pub(crate) struct Column<'a> {
    pub name: String,
    pub array: &'a dyn Array,
    field: &'a Field,
    /// The structs that it is in. Where one is null, its own cell means nothing.
    structs: Vec<&'a dyn Array>,
}

pub(crate) fn columns<'a>(batch: &'a RecordBatch, names: Option<&[String]>) -> Vec<Column<'a>> {
    fn flatten<'a>(column: Column<'a>, all: &mut Vec<Column<'a>>) {
        let (DataType::Struct(fields), None) = (column.field.data_type(), column.field.extension_type_name()) else {
            return all.push(column);
        };
        for (field, array) in fields.iter().zip(column.array.as_struct().columns()) {
            let (name, structs) =
                (format!("{}.{}", column.name, field.name()), [&column.structs[..], &[column.array]].concat());
            flatten(Column { name, array: &**array, field, structs }, all);
        }
    }
    let mut all = Vec::new();
    let data = batch.schema_ref().fields().iter().zip(batch.columns()).filter(|(field, _)| is_data(field));
    for (at, (field, array)) in data.enumerate() {
        let name = names.map_or(field.name(), |names| &names[at]).clone();
        flatten(Column { name, array: &**array, field, structs: Vec::new() }, &mut all);
    }
    all
}

/// pandas adds a column for an index that has no name, such as that of any filtered frame.
fn is_data(field: &Field) -> bool {
    !field.name().starts_with("__index_level_")
}

fn about(subject: &str, mut error: Error) -> Error {
    error.message.insert_str(0, &format!("{subject}: "));
    error
}
