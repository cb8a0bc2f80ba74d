use std::path::PathBuf;

use whilom::{Database, Options};
use whilom_protocol::options::AboutOptions;

use crate::failure::Done;
use crate::print;
use crate::session::Session;

/// List the statements and beliefs that have a value, over all time unless narrowed
#[derive(clap::Args)]
#[command(mut_arg("from", |arg| arg.help("Show only what holds at some time from this instant on")))]
#[command(mut_arg("to", |arg| arg.help("Show only what holds at some time before this instant")))]
#[command(after_help = "\
Examples:
  whilom about hr.whilom alice
  whilom about hr.whilom 'Globex Corp' --at now --as-of 3
  whilom about hr.whilom '#42'")]
pub struct About {
    /// The store
    db: PathBuf,
    /// A string, which also stands for any value that it spells, such as 42, 2024-01-31 or '#42'
    #[arg(allow_negative_numbers = true)]
    value: String,
    #[command(flatten)]
    options: AboutOptions,
}

impl About {
    pub fn run(self, session: &mut Session) -> Done {
        let options = Options { loose: true, ..session.settings(self.options)?.options };
        let about = session.work(|| Database::open(&self.db)?.about_with(self.value, &options))?;
        print::about(session, about)
    }
}
