use std::io::Write;
use std::path::PathBuf;
use whilom::Database;
use whilom_core::SourceText;
use whilom_protocol::options::{ExecuteOptions, Params};

use crate::arguments::{Format, ModelOption, Script, write};
use crate::failure::Done;
use crate::print::{self, Origin};
use crate::session::Session;

/// Run a script against a store as one transaction, then answer its goals
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom exec hr.whilom changes.dl --meta author=alice
  whilom exec hr.whilom -e 'retract job(alice, acme) from 2022-06-01.'
  whilom exec hr.whilom -e 'job($p, acme) from now. ?- job(P, acme).' --param p='\"bob\"' --dry-run")]
pub struct Exec {
    /// The store, which is created if there is none
    db: PathBuf,
    #[command(flatten)]
    script: Script,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    options: ExecuteOptions,
    #[command(flatten)]
    model: ModelOption,
}

impl Exec {
    pub fn run(self, session: &mut Session) -> Done {
        self.model.load(session)?;
        let mut options = session.settings((self.params, self.options))?.options;
        let script = self.script.read(&mut options)?;
        if session.format == Format::Parquet {
            // Once the script has committed, it is too late to refuse.
            let source = SourceText { name: String::new(), text: script.clone() };
            session.format.check_tables(whilom_lang::parse_script(source.into()).goal_count())?;
        }
        let execute = |db: &Database| session.with_model(db.clone()).execute_with(&script, &options);
        let mut outcome = session.work(|| write(&self.db, &options, execute))?;
        session.warn_of(&mut outcome);
        match &outcome.report {
            // The answer is the one table.
            Some(report) if session.format.is_one_table() && !outcome.answers.is_empty() => {
                session.note(print::report_text(report))
            }
            Some(report) => print::report(session, report)?,
            None => {}
        }
        if session.format == Format::Table && outcome.report.is_some() && !outcome.answers.is_empty() {
            writeln!(session.out)?;
        }
        print::answers(session, &outcome.answers, Origin::store(&options))
    }
}
