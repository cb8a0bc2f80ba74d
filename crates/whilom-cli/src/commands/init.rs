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
    #[arg(long, value_enum, default_value = "redb")]
    backend: Kind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    Redb,
    Sqlite,
}

impl From<Kind> for Backend {
    fn from(kind: Kind) -> Self {
        [Self::Redb, Self::Sqlite][kind as usize]
    }
}

impl Init {
    pub fn run(self, session: &mut Session) -> Done {
        Database::create(&self.db, self.backend.into())?;
        let (path, backend) = (self.db.to_string_lossy(), ["redb", "sqlite"][self.backend as usize]);
        let sentence = format!("created {}, an empty {backend} store", print::printable(&path));
        let document = serde_json::json!({"tx": 0, "path": path, "backend": backend});
        let records = Records { headings: &["path", "backend"], rows: vec![vec![(*path).into(), backend.into()]] };
        print::single(session, &document, &records, &sentence)
    }
}
