use std::path::PathBuf;

use whilom::{Backend, Database};

use crate::arguments::ModelOption;
use crate::failure::Done;
use crate::print::printable;
use crate::session::Session;

/// Type facts, rules and goals, and see the answers at once
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom shell hr.whilom
  whilom shell

Type .help there for its commands. Its history is kept in $WHILOM_HISTORY, or else in ~/.whilom_history.")]
pub struct Shell {
    /// The store, which is created if there is none [default: one in memory]
    db: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOption,
}

impl Shell {
    pub fn run(self, session: &mut Session) -> Done {
        self.model.load(session)?;
        let (db, place) = match &self.db {
            None => (Database::memory(), "a store in memory, which is gone when you leave".into()),
            Some(path) => {
                let kind = if path.exists() { "store" } else { "new store" };
                let place = format!("the {kind} {}", printable(&path.to_string_lossy()));
                (Database::open_or_create(path, Backend::Redb)?, place)
            }
        };
        crate::shell::run(session, session.with_model(db), &place)
    }
}
