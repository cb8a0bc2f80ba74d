use std::path::PathBuf;

use whilom::{Options, Value};
use whilom_protocol::options::RecallOptions;

use crate::arguments::ModelOption;
use crate::failure::Done;
use crate::print;
use crate::session::Session;

/// List the statements of any relation that match a text best, over all time unless narrowed
#[derive(clap::Args)]
#[command(mut_arg("from", |arg| arg.help("Show only what holds at some time from this instant on")))]
#[command(mut_arg("to", |arg| arg.help("Show only what holds at some time before this instant")))]
#[command(mut_arg("limit", |arg| arg.help("The most statements to show. By default, 10")))]
#[command(after_help = "\
Examples:
  whilom recall notes.whilom 'adoption agency'
  whilom recall notes.whilom 'Where does she live?' --about melanie --at now
  whilom recall notes.whilom pottery --relation said --as-of 3")]
pub struct Recall {
    /// The store
    db: PathBuf,
    /// Some words, or a question
    #[arg(allow_negative_numbers = true)]
    text: String,
    /// Keep only the statements that have this value, written as for `whilom about`
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    about: Option<String>,
    #[command(flatten)]
    options: RecallOptions,
    #[command(flatten)]
    model: ModelOption,
}

impl Recall {
    pub fn run(self, session: &mut Session) -> Done {
        let about = self.about.map(Value::from);
        let options = Options { about, loose: true, ..session.settings(self.options)?.options };
        self.model.load(session)?;
        let db = session.open(&self.db)?;
        let recall = session.work(|| db.recall_with(&self.text, &options))?;
        print::recall(session, recall)
    }
}
