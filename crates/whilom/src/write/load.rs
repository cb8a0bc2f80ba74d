//! Asserts rows in bulk, from data files or from memory.

use whilom_core::{Error, Interval, Name, Result, Rows};
use whilom_import::files::Gathered;
use whilom_import::{DataFile, Expected, ExpectedColumn, at_rows, read_records};
use whilom_store::{Load, Loaded};

use super::Writing;
use crate::{Column, ImportOptions, NewRelation, Records};

impl Writing<'_> {
    /// Reads files against what the store knows of their relation, and asserts their rows.
    pub fn import(&mut self, relation: &Name, files: &[DataFile], options: &ImportOptions) -> Result<()> {
        #[cfg(feature = "rdf")]
        if files.iter().any(|file| whilom_import::files::is_rdf(file.path, options.file_format)) {
            return self.import_rdf(relation, files, options);
        }
        let expected = self.expected(relation)?;
        let has_names = expected.names_columns();
        let mut gathered = Gathered::read(files, options, expected, true, &mut self.call.dictionary, self.call.guard)?;
        self.report.warnings.append(&mut gathered.warnings);
        self.report.no_length += gathered.no_length as u64;
        self.check_target(false, relation, gathered.names.len()).map_err(|error| gathered.locate(error, &[]))?;
        // Only a declaration lets a stored column mix types. Its other columns take `null`, as they would without one.
        let is_new = self.writer.relation(relation)?.is_none() && !self.rules.defines(relation);
        if let Some(types) = gathered.mixed_types().filter(|_| is_new) {
            let column = |(name, kind): (&Name, Option<_>)| whilom_store::Column {
                name: Some(name.clone()),
                kind,
                nullable: kind.is_some(),
            };
            self.writer.declare(relation, &Vec::from_iter(gathered.names.iter().zip(types).map(column)), None)?;
        }
        self.load(relation, &gathered, options)?;
        if has_names { Ok(()) } else { self.report_columns(relation) }
    }

    /// The same for rows in memory. It must be the first write, since the call takes over their dictionary.
    pub fn load_records(&mut self, relation: &Name, records: Records, options: &ImportOptions) -> Result<()> {
        let expected = self.expected(relation)?;
        let mut table;
        (table, self.call.dictionary) = read_records(records, options, &expected)?;
        self.report.warnings.append(&mut table.warnings);
        self.report.no_length += table.no_length as u64;
        self.check_target(false, relation, table.names.len())?;
        let locate = |error, rows: &[usize]| at_rows(&Vec::from_iter(rows.iter().map(|&row| table.line(row))), error);
        let load = Load::Import { endless: &table.endless, files: &[], distinct: options.distinct };
        self.assert_rows(relation, &table.names, (&table.rows, &table.periods), load, options, locate)?;
        if expected.names_columns() { Ok(()) } else { self.report_columns(relation) }
    }

    pub(super) fn report_columns(&mut self, name: &Name) -> Result<()> {
        let stored = self.writer.relation(name)?.into_iter().flat_map(|relation| relation.columns);
        let columns = stored.map(|column| Column::from(&column)).collect();
        self.report.relations.push(NewRelation { name: name.clone(), columns });
        Ok(())
    }

    fn expected(&mut self, relation: &Name) -> Result<Expected> {
        let known = self.writer.relation(relation)?;
        let columns = known.as_ref().map(|known| {
            let column = |(at, whilom_store::Column { name, kind, nullable }): (usize, whilom_store::Column)| {
                ExpectedColumn { name, kind, nullable, required: !known.takes_null(at) }
            };
            known.columns.iter().cloned().enumerate().map(column).collect()
        });
        // An alteration can declare a relation whose other columns have no names for a header to match.
        let declared = known.is_some_and(|known| known.declared && known.columns.iter().all(|own| own.name.is_some()));
        Ok(Expected { relation: relation.clone(), columns, declared, may_replay: true })
    }

    pub fn load(&mut self, relation: &str, gathered: &Gathered, options: &ImportOptions) -> Result<()> {
        let locate = |error, rows: &[usize]| gathered.locate(error, rows);
        let load = Load::Import { endless: &gathered.endless, files: &gathered.starts(), distinct: options.distinct };
        self.assert_rows(relation, &gathered.names, (&gathered.rows, &gathered.periods), load, options, locate)
    }

    /// In a replay the rows have `periods` of system time. `locate` tells an error where the rows that it is about came from.
    pub(super) fn assert_rows(
        &mut self,
        relation: &str,
        names: &[Name],
        (rows, periods): (&Rows, &[Interval]),
        load: Load,
        options: &ImportOptions,
        locate: impl Fn(Error, &[usize]) -> Error,
    ) -> Result<()> {
        let _charge = self.call.guard.charge(rows.bytes() + self.call.dictionary.bytes())?;
        self.writer.name_columns(relation, names).map_err(|error| locate(error, &[]))?;
        let written = match self.reload_for(options, rows.spans.is_some()).map_err(|error| locate(error, &[]))? {
            Some(reload) => self.writer.reload(relation, rows, &self.call.dictionary, load, reload),
            None if options.replays() => self.plan_history(relation, rows, periods, load).map(|()| Loaded::default()),
            None => {
                let as_stored = self.as_already_stored(relation, rows)?;
                self.writer.assert_rows(relation, as_stored.as_ref().unwrap_or(rows), &self.call.dictionary, load)
            }
        };
        self.count(written.map_err(|failure| locate(failure.error, &failure.rows))?);
        Ok(())
    }

    pub(super) fn count(&mut self, loaded: Loaded) {
        self.report.asserted += loaded.asserted as u64;
        self.report.retracted += loaded.replaced as u64;
        self.report.closed += loaded.closed as u64;
        self.report.extended += loaded.extended as u64;
        self.report.repeats += loaded.repeats as u64;
    }
}
