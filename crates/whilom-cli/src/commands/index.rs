use std::path::PathBuf;

use whilom::Indexed;
use whilom::output::to_json;

use crate::arguments::ModelOption;
use crate::failure::Done;
use crate::print::{self, Records, counted};
use crate::session::Session;

/// Store a model's embeddings of the statements that lack them, so that searches by meaning need not compute them
#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.required(true).help("The model: a folder, or a name on Hugging Face")))]
#[command(after_help = "\
Examples:
  whilom index memory.whilom --model Xenova/all-MiniLM-L6-v2

It takes no transaction, and others may read and write meanwhile. If it is stopped, the next run goes on from there.")]
pub struct Index {
    /// The store
    db: PathBuf,
    #[command(flatten)]
    model: ModelOption,
}

impl Index {
    pub fn run(self, session: &mut Session) -> Done {
        self.model.load(session)?;
        let (db, options) = (session.open(&self.db)?, session.options());
        let indexed = session.work(|| db.index(&options))?;
        let Indexed { texts, added, .. } = indexed;
        let sentence = format!("added {}; the store has {}", counted(added, "embedding"), counted(texts, "text"));
        let record = Records { headings: &["texts", "added"], rows: vec![[texts, added].map(print::count).into()] };
        print::single(session, &to_json(&indexed), &record, &sentence)
    }
}
