use std::path::PathBuf;

use whilom::output::to_json;
use whilom::{Database, Verified};

use crate::failure::Done;
use crate::print::{self, Records, counted};
use crate::session::Session;

/// Check a store's checksums, indexes and beliefs; exit with 1 if it is damaged
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom verify hr.whilom
  whilom verify monday.whilom --format json")]
pub struct Verify {
    /// The store
    db: PathBuf,
}

impl Verify {
    pub fn run(self, session: &mut Session) -> Done {
        let (db, options) = (Database::open(&self.db)?, session.options());
        let verified = session.work(|| db.verify(&options))?;
        let Verified { tx, blocks, statements, versions, beliefs, embeddings, .. } = verified;
        let counts = [(tx, "transaction"), (statements, "live statement"), (versions, "version"), (beliefs, "belief")];
        let counts = counts.into_iter().chain((embeddings > 0).then_some((embeddings, "embedding")));
        let sentence = format!("ok: {}", Vec::from_iter(counts.map(|(count, noun)| counted(count, noun))).join(", "));
        let rows = vec![[tx, blocks, statements, versions, beliefs].map(print::count).into()];
        let record = Records { headings: &["tx", "blocks", "statements", "versions", "beliefs"], rows };
        let mut document = to_json(&verified);
        document["ok"] = true.into();
        print::single(session, &document, &record, &sentence)
    }
}
