use std::io::{self, Write};
use std::path::{Path, PathBuf};

use whilom::output::to_json;
use whilom::{Carried, Database};
use whilom_protocol::options::DumpOptions;

use crate::failure::Done;
use crate::print::{self, Records, counted};
use crate::session::Session;

/// Write a store's whole history as JSON Lines, for `restore` to read
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom dump hr.whilom hr.jsonl
  whilom dump hr.whilom - | gzip > hr.jsonl.gz")]
pub struct Dump {
    /// The store
    db: PathBuf,
    /// The file to make, or - for standard output
    file: PathBuf,
    #[command(flatten)]
    options: DumpOptions,
}

impl Dump {
    pub fn run(self, session: &mut Session) -> Done {
        let options = session.settings(self.options)?.options;
        let db = Database::open(&self.db)?;
        if self.file == Path::new("-") {
            let mut out = Stdout(None);
            let dumped = session.work(|| db.dump(&mut out, &options));
            out.0.map_or(Ok(()), Err)?;
            return Ok(dumped.map(drop)?);
        }
        let carried = session.work(|| db.dump_to(&self.file, &options))?;
        print_carried(session, "dumped", &carried, &self.file)
    }
}

/// Standard output, and its failure, which ends the command as that of any other output does.
struct Stdout(Option<io::Error>);

impl Stdout {
    fn keep_failure<T>(&mut self, outcome: io::Result<T>) -> io::Result<T> {
        outcome.map_err(|error| self.0.insert(error).kind().into())
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.keep_failure(io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.keep_failure(io::stdout().flush())
    }
}

/// Says how much history went into a new file.
pub fn print_carried(session: &mut Session, verb: &str, carried: &Carried, path: &Path) -> Done {
    let (path, mut document) = (path.to_string_lossy(), to_json(carried));
    document["path"] = (*path).into();
    let sentence = format!("{verb} {} to {}", counted(carried.tx, "transaction"), print::printable(&path));
    let row = vec![print::count(carried.tx), print::count(carried.bytes), (*path).into()];
    print::single(session, &document, &Records { headings: &["tx", "bytes", "path"], rows: vec![row] }, &sentence)
}
