//! Asserts the rows of data files.

use std::path::PathBuf;

use whilom_core::{Name, Result};
use whilom_store::{Load, Loaded};

use super::Writing;
use crate::ImportOptions;
use crate::files::Gathered;
use crate::import::{Expected, ExpectedColumn};

impl Writing<'_> {
    /// Reads files against what the store knows of their relation, and asserts their rows.
    pub fn import(&mut self, relation: &Name, paths: &[PathBuf], options: &ImportOptions) -> Result<()> {
        let known = self.writer.relation(relation)?;
        let column = |column: &whilom_store::Column| ExpectedColumn { name: column.name.clone(), kind: column.kind };
        let columns = known.as_ref().map(|known| known.columns.iter().map(column).collect());
        let expected =
            Expected { relation: relation.clone(), columns, declared: known.is_some_and(|known| known.declared) };
        let mut gathered = Gathered::read(paths, options, expected, true, &mut self.call)?;
        self.report.warnings.append(&mut gathered.warnings);
        self.check_target(false, relation, gathered.names.len()).map_err(|error| gathered.locate(error, &[]))?;
        self.load(relation, &gathered)
    }

    pub fn load(&mut self, relation: &str, gathered: &Gathered) -> Result<()> {
        let _charge = self.call.guard.charge(gathered.rows.bytes() + self.call.dictionary.bytes())?;
        self.writer.name_columns(relation, &gathered.names).map_err(|error| gathered.locate(error, &[]))?;
        let load = Load::Import { endless: &gathered.endless };
        let loaded = self.writer.assert_rows(relation, &gathered.rows, &self.call.dictionary, load);
        self.count(loaded.map_err(|failure| gathered.locate(failure.error, &failure.rows))?);
        Ok(())
    }

    pub(super) fn count(&mut self, loaded: Loaded) {
        self.report.asserted += loaded.asserted as u64;
        self.report.retracted += loaded.replaced as u64;
    }
}
