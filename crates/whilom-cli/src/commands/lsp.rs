use std::path::PathBuf;

use whilom::Database;

use crate::failure::Done;
use crate::lsp;
use crate::session::Session;

/// Check, complete and format scripts for an editor, over the Language Server Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom lsp hr.whilom
  whilom lsp

It runs no script, and never writes to the store.")]
pub struct Lsp {
    /// A store to check scripts against. Without one, they are checked as `run` checks them
    db: Option<PathBuf>,
    /// Some editors pass this to every server
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self, session: &mut Session) -> Done {
        // A wrong path is reported at once, and not with each script.
        self.db.as_ref().map(Database::open).transpose()?;
        lsp::serve(lsp::Checker { store: self.db, options: session.options() })
    }
}
