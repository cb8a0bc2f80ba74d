use std::path::PathBuf;

use whilom::Database;
use whilom_protocol::options::CopyOptions;

use super::dump::print_carried;
use super::init::Kind;
use crate::failure::Done;
use crate::session::Session;

/// Copy a store while others read and write it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom backup hr.whilom monday.whilom
  whilom backup hr.whilom hr.sqlite --backend sqlite")]
pub struct Backup {
    /// The store
    db: PathBuf,
    /// The store to make
    copy: PathBuf,
    /// The kind of file [default: the store's own]
    #[arg(long, value_enum)]
    backend: Option<Kind>,
    #[command(flatten)]
    options: CopyOptions,
}

impl Backup {
    pub fn run(self, session: &mut Session) -> Done {
        let (db, options) = (Database::open(&self.db)?, session.settings(self.options)?.options);
        let carried = session.work(|| db.backup(&self.copy, self.backend.map(Into::into), &options))?;
        print_carried(session, "copied", &carried, &self.copy)
    }
}
