use std::path::PathBuf;

use crate::arguments::{Files, Writing};
use crate::failure::Done;
use crate::print;
use crate::session::Session;

/// Import CSV, TSV, JSON Lines or JSON files as one transaction
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom import hr.whilom job.csv manager.csv
  whilom import hr.whilom export.csv --relation job --valid-from Hired --time-format dmy
  cat jobs.jsonl | whilom import hr.whilom - --relation job")]
pub struct Import {
    /// The store, which is created if there is none
    db: PathBuf,
    /// The files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The relation to import into [default: each file's name without its extension]
    #[arg(long, value_name = "NAME")]
    relation: Option<String>,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    files: Files,
}

impl Import {
    pub fn run(self, session: &mut Session) -> Done {
        let mut options = session.options();
        let db = self.writing.open(&self.db, &mut options)?;
        let report =
            session.work(|| db.import_with(&self.paths, self.relation.as_deref(), &self.files.into(), &options))?;
        session.warn(&report.warnings);
        print::report(session, &report)
    }
}
