use std::path::PathBuf;

use whilom_protocol::options::{Params, WriteOptions};

use crate::arguments::{Script, write};
use crate::failure::Done;
use crate::print;
use crate::session::Session;

/// Store a file of rules and constraints as a program, or as its next version
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom define hr.whilom org org.dl
  whilom define hr.whilom org -e 'colleague(A, B) :- job(A, C), job(B, C), A != B.'")]
pub struct Define {
    /// The store, which is created if there is none
    db: PathBuf,
    /// The program's name
    name: String,
    #[command(flatten)]
    script: Script,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    options: WriteOptions,
}

impl Define {
    pub fn run(self, session: &mut Session) -> Done {
        let mut options = session.settings((self.params, self.options))?.options;
        let text = self.script.read(&mut options)?;
        let mut report =
            session.work(|| write(&self.db, &options, |db| db.define_with(&self.name, &text, &options)))?;
        session.warn(&mut report.warnings);
        print::report(session, &report)
    }
}
