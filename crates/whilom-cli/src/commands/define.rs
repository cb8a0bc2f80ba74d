use std::path::PathBuf;

use whilom::{Database, Options};

use crate::arguments::{Params, Script, Writing};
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
    writing: Writing,
}

impl Define {
    pub fn run(self, session: &mut Session) -> Done {
        let mut options = session.options();
        let text = self.script.read(&mut options)?;
        self.params.apply(&mut options);
        let define = |db: &Database, options: &Options| db.define_with(&self.name, &text, options);
        let report = session.work(|| self.writing.write(&self.db, &mut options, define))?;
        session.warn(&report.warnings);
        print::report(session, &report)
    }
}
