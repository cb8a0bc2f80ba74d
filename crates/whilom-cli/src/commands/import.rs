use std::path::PathBuf;

use whilom::{Backend, Database};
use whilom_protocol::Settings;
use whilom_protocol::options::ImportOptions;

use crate::arguments::{ModelOption, write};
use crate::failure::Done;
use crate::print;
use crate::session::Session;

/// Import CSV, TSV, JSON, Parquet, .xlsx or RDF files as one transaction
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom import hr.whilom job.csv manager.csv
  whilom import hr.whilom export.csv --relation job --valid-from Hired --time-format dmy
  whilom import hr.whilom staff.csv --snapshot-at 2024-06-30
  cat jobs.jsonl | whilom import hr.whilom - --relation job")]
pub struct Import {
    /// The store, which is created if there is none
    db: PathBuf,
    /// The files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The relation to import into [default: each file's name without its extension, or rdf for RDF]
    #[arg(long, value_name = "NAME")]
    relation: Option<String>,
    #[command(flatten)]
    options: ImportOptions,
    #[command(flatten)]
    model: ModelOption,
}

impl Import {
    pub fn run(self, session: &mut Session) -> Done {
        self.model.load(session)?;
        let Settings { options, import } = session.settings(self.options)?;
        // A first write is repeated if another process creates the store meanwhile, and a pipe can be read only once.
        let is_pipe = |path: &PathBuf| path == "-" || (path.exists() && !path.is_file() && !path.is_dir());
        if self.paths.iter().any(is_pipe) && !options.dry_run {
            Database::open_or_create(&self.db, Backend::Redb)?;
        }
        let import = |db: &Database| {
            session.with_model(db.clone()).import_with(&self.paths, self.relation.as_deref(), &import, &options)
        };
        let mut report = session.work(|| write(&self.db, &options, import))?;
        session.warn(&mut report.warnings);
        print::report(session, &report)
    }
}
