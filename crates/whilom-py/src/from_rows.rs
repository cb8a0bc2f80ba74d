//! An iterable of tuples, lists or mappings to [`Records`].

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyFrozenSet, PyMapping, PySet, PyString, PyTuple};
use whilom::Records;

use crate::calling::{Call, Result, input};
use crate::values::{optional_value, unicode};

/// Reads every row. Without `columns`, the first row's keys or fields name the columns, if it has any.
pub fn records(rows: &Bound<'_, PyAny>, mut columns: Option<Vec<String>>, call: &Call) -> Result<Records> {
    let mut reader = None;
    for (index, row) in rows.try_iter()?.enumerate() {
        let (row, locate) = (row?, |failure: crate::calling::Failure| failure.about(row_at(index)));
        let reader = match &mut reader {
            Some(reader) => reader,
            None => reader.insert(Reader::new(&row, columns.take()).map_err(locate)?),
        };
        reader.push(&row).map_err(locate)?;
        if index % 4096 == 0 {
            call.check(rows.py())?;
        }
    }
    Ok(reader.map_or_else(|| Records::named(columns.unwrap_or_default()), |reader| reader.records))
}

/// What messages call a row.
pub fn row_at(index: usize) -> String {
    format!("the row at index {index}")
}

struct Reader<'py> {
    records: Records,
    /// The key of each column, if the columns have names.
    keys: Vec<Bound<'py, PyString>>,
    /// Whether the caller chose the columns, so that a mapping's other keys are not wanted.
    is_chosen: bool,
}

impl<'py> Reader<'py> {
    fn new(first: &Bound<'py, PyAny>, columns: Option<Vec<String>>) -> Result<Self> {
        let is_chosen = columns.is_some();
        let names = match (columns, first.cast::<PyMapping>()) {
            (None, Ok(mapping)) => Some(mapping.keys()?.extract().map_err(|_| input("its keys must be strings"))?),
            (None, Err(_)) => first.getattr_opt("_fields")?.map(|fields| fields.extract()).transpose()?,
            (columns, _) => columns,
        };
        let keys = names.iter().flatten().map(|name| PyString::new(first.py(), name)).collect();
        let records = match names {
            Some(names) => Records::named(names),
            None => Records::unnamed(first.len().unwrap_or(1)),
        };
        if records.width() == 0 {
            return Err(input("it has no values; assert a fact with no columns in a script"));
        }
        Ok(Self { records, keys, is_chosen })
    }

    fn push(&mut self, row: &Bound<'py, PyAny>) -> Result<()> {
        if let Ok(tuple) = row.cast::<PyTuple>() {
            return self.push_tuple(tuple);
        }
        if let Ok(list) = row.cast::<pyo3::types::PyList>() {
            return self.push_tuple(&list.to_tuple());
        }
        if let Ok(mapping) = row.cast::<PyMapping>() {
            return self.push_mapping(mapping);
        }
        let is_text = row.is_instance_of::<PyString>() || row.is_instance_of::<PyBytes>();
        let is_set = row.is_instance_of::<PySet>() || row.is_instance_of::<PyFrozenSet>();
        if is_text || is_set || row.is_instance_of::<PyByteArray>() || row.len().is_err() {
            let kind = row.get_type().name()?;
            return Err(input(format!("a row is a tuple, a list or a dict, not {kind}; write one value as (value,)")));
        }
        self.push_tuple(&PyTuple::new(row.py(), row.try_iter()?.collect::<PyResult<Vec<_>>>()?)?)
    }

    fn push_tuple(&mut self, row: &Bound<'py, PyTuple>) -> Result<()> {
        let (has, wanted) = (row.len(), self.records.width());
        if has != wanted {
            return Err(input(format!("it has {has} values for {wanted} columns; give None for an open end")));
        }
        row.iter_borrowed().enumerate().try_for_each(|(column, cell)| push_cell(&mut self.records, column, &cell))
    }

    fn push_mapping(&mut self, row: &Bound<'py, PyMapping>) -> Result<()> {
        if self.keys.is_empty() {
            return Err(input("it has keys, and the first row has none; name the columns with columns=[…]"));
        }
        let mut found = 0;
        for (column, key) in self.keys.iter().enumerate() {
            if row.contains(key)? {
                push_cell(&mut self.records, column, &row.get_item(key)?)?;
                found += 1;
            } else {
                self.records.push_missing(column);
            }
        }
        if !self.is_chosen && found < row.len()? {
            return Err(input("it has a key that the first row lacks; name the columns with columns=[…]"));
        }
        Ok(())
    }
}

#[inline]
fn push_cell(records: &mut Records, column: usize, cell: &Bound<'_, PyAny>) -> Result<()> {
    if let Ok(text) = cell.cast_exact::<PyString>() {
        return Ok(records.push_str(column, unicode(text)?)?);
    }
    match optional_value(cell)? {
        Some(value) => records.push(column, &value)?,
        None => records.push_missing(column),
    }
    Ok(())
}
