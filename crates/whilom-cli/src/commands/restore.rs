use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use whilom::{Database, Error, ErrorCode};
use whilom_protocol::options::CopyOptions;

use super::dump::print_carried;
use super::init::Kind;
use crate::arguments::is_store;
use crate::failure::{Done, Failure};
use crate::print::printable;
use crate::session::Session;

/// Make a new store from a dump, with all its history
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom restore hr.whilom hr.jsonl
  gunzip < hr.jsonl.gz | whilom restore hr.sqlite - --backend sqlite")]
pub struct Restore {
    /// The store to make
    db: PathBuf,
    /// What `dump` wrote, or - for standard input
    file: PathBuf,
    /// The kind of file
    #[arg(long, value_enum, default_value = "redb")]
    backend: Kind,
    #[command(flatten)]
    options: CopyOptions,
}

impl Restore {
    pub fn run(self, session: &mut Session) -> Done {
        let is_stdin = self.file == Path::new("-");
        let name = if is_stdin { "stdin".into() } else { printable(&self.file.to_string_lossy()).into_owned() };
        if is_store(&self.file) {
            let message = format!("{name} is a store, where a dump is expected: the new store comes first");
            return Err(Failure::usage(message));
        }
        let unreadable = |error| Error::new(ErrorCode::Io, format!("cannot read {name}: {error}"));
        let dump: Box<dyn BufRead> = match is_stdin {
            true => Box::new(io::stdin().lock()),
            false => Box::new(BufReader::with_capacity(1 << 16, File::open(&self.file).map_err(unreadable)?)),
        };
        let options = session.settings(self.options)?.options.script_name(name);
        let (_, carried) = session.work(|| Database::restore(&self.db, self.backend.into(), dump, &options))?;
        print_carried(session, "restored", &carried, &self.db)
    }
}
