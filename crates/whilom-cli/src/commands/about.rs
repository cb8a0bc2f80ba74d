use std::path::PathBuf;

use whilom::{Database, Value};
use whilom_protocol::options::AboutOptions;
use whilom_protocol::words;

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
    /// A string, or a value such as 42, 2024-01-31 or '#42'. Write '"42"' for a string that looks like another value
    #[arg(allow_negative_numbers = true, value_parser = words::loose_value)]
    value: Value,
    #[command(flatten)]
    options: AboutOptions,
}

impl About {
    pub fn run(self, session: &mut Session) -> Done {
        let options = session.settings(self.options)?.options;
        let about = session.work(|| Database::open(&self.db)?.about_with(self.value, &options))?;
        print::about(session, about)
    }
}
