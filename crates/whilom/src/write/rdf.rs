//! Asserts the triples of RDF files.

use whilom_core::{Error, ErrorCode, Name, Result, Rows};
use whilom_import::DataFile;
use whilom_import::rdf::{COLUMNS, Dataset, quads_of};
use whilom_store::{Column, Load};

use super::Writing;
use crate::ImportOptions;

impl Writing<'_> {
    /// Puts the files' default graph in `relation`, and their named graphs in its relation of quads.
    pub(super) fn import_rdf(&mut self, relation: &Name, files: &[DataFile], options: &ImportOptions) -> Result<()> {
        if options.replays() || options.valid_from.is_some() || options.valid_to.is_some() {
            let error = Error::new(ErrorCode::Input, "RDF has no columns of time; ");
            return Err(error.hint("to date its triples, use <snapshot_at>"));
        }
        let dataset = Dataset::read(files, options.file_format, &mut self.call.dictionary, self.call.guard)?;
        self.assert_terms(relation, &dataset.triples, options)?;
        // A reload ends the quads that the files lack, even if they lack all.
        let quads = Name::from(quads_of(relation));
        if dataset.quads.len > 0 || (dataset.may_have_quads && self.writer.relation(&quads)?.is_some()) {
            self.assert_terms(&quads, &dataset.quads, options)?;
        }
        Ok(())
    }

    fn assert_terms(&mut self, relation: &Name, rows: &Rows, options: &ImportOptions) -> Result<()> {
        let names = Vec::from_iter(COLUMNS[..rows.columns.len()].iter().map(|&name| Name::from(name)));
        self.check_target(false, relation, names.len())?;
        // Only a declaration lets a column mix types.
        let is_new = self.writer.relation(relation)?.is_none();
        if is_new {
            let column = |name: &Name| Column { name: Some(name.clone()), kind: None, nullable: false };
            self.writer.declare(relation, &Vec::from_iter(names.iter().map(column)), None)?;
        }
        let load = Load::Import { endless: &[], files: &[], distinct: true };
        self.assert_rows(relation, &names, (rows, &[]), load, options, |error, _| error)?;
        if is_new { self.report_columns(relation) } else { Ok(()) }
    }
}
