use std::path::PathBuf;

use whilom::{Backend, Database};

use crate::failure::Done;
use crate::print::{self, Records};
use crate::session::Session;

/// Create an empty store
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom init hr.whilom
  whilom init hr.sqlite --backend sqlite")]
pub struct Init {
    /// The file to create
    db: PathBuf,
    /// The kind of file
    #[arg(long, default_value = "redb", value_parser = ["redb", "sqlite"])]
    backend: String,
}

impl Init {
    pub fn run(self, session: &mut Session) -> Done {
        Database::create(&self.db, if self.backend == "sqlite" { Backend::Sqlite } else { Backend::Redb })?;
        let path = self.db.to_string_lossy();
        let sentence = format!("created {}, an empty {} store", print::printable(&path), self.backend);
        let document = serde_json::json!({"tx": 0, "path": path, "backend": self.backend});
        let records = Records { headings: &["path", "backend"], rows: vec![vec![(*path).into(), self.backend.into()]] };
        print::single(session, &document, &records, &sentence)
    }
}
